package plan

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// joins finds the equalities by which a query's tables reach each other, through subqueries too.
type joins struct {
	catalog Catalog
	top     scope
	uses    []*use
	paths   []*path
}

// A path is the expressions by which rows of one table are found from one other item.
type path struct {
	to          *use
	from        *item
	expressions []string
}

func findJoins(root *pg.SelectStmt, catalog Catalog) *joins {
	j := &joins{catalog: catalog}
	_, j.top = j.readSelect(root, nil)
	return j
}

// readSelect returns the statement as an item, and the items of its FROM clause.
func (j *joins) readSelect(statement *pg.SelectStmt, outer scope) (*item, scope) {
	if statement.Larg != nil {
		left, _ := j.readSelect(statement.Larg, outer)
		right, _ := j.readSelect(statement.Rarg, outer)
		for i := range min(len(left.columns), len(right.columns)) {
			left.columns[i].origins = append(left.columns[i].origins, right.columns[i].origins...)
		}
		left.uses = append(left.uses, right.uses...)
		return left, nil
	}
	var from scope
	for _, node := range statement.FromClause {
		from = append(from, j.readFrom(node, slices.Concat(outer, from))...)
	}
	visible := slices.Concat(outer, from)
	j.readCondition(statement.WhereClause, visible)
	result := &item{}
	for _, member := range from {
		result.uses = append(result.uses, member.uses...)
	}
	for _, member := range from {
		for _, table := range member.uses {
			table.joined = table.joined || len(member.uses) < len(result.uses)
		}
	}
	for _, node := range statement.TargetList {
		target := node.GetResTarget()
		column := itemColumn{name: target.Name, origins: visible.origins(target.Val)}
		if column.name == "" {
			column.name = lastName(target.Val.GetColumnRef().GetFields())
		}
		result.columns = append(result.columns, column)
	}
	return result, from
}

func (j *joins) readFrom(node *pg.Node, outer scope) scope {
	if table := node.GetRangeVar(); table != nil {
		return scope{j.readTable(table)}
	}
	if subquery := node.GetRangeSubselect(); subquery != nil {
		result, _ := j.readSelect(subquery.Subquery.GetSelectStmt(), outer)
		result.rename(subquery.Alias)
		return scope{result}
	}
	join := node.GetJoinExpr()
	if join == nil {
		return nil
	}
	left := j.readFrom(join.Larg, outer)
	right := j.readFrom(join.Rarg, slices.Concat(outer, left))
	j.readCondition(join.Quals, slices.Concat(outer, left, right))
	for _, name := range names(join.UsingClause) {
		has := func(member *item) bool { return member.column(name) != nil }
		if l, r := slices.IndexFunc(left, has), slices.IndexFunc(right, has); l >= 0 && r >= 0 {
			j.addPaths(left[l].column(name).origins, right[r])
			j.addPaths(right[r].column(name).origins, left[l])
		}
	}
	return slices.Concat(left, right)
}

func (j *joins) readTable(table *pg.RangeVar) *item {
	input := slices.IndexFunc(j.catalog.Inputs, func(r Relation) bool { return r.Name == table.Relname })
	relation, mention := j.catalog.Inputs[input], &use{input: input}
	j.uses = append(j.uses, mention)
	result := &item{name: table.Relname, uses: []*use{mention}}
	for i, name := range relation.Columns {
		result.columns = append(result.columns, itemColumn{name, []origin{{mention, columnNamed(relation.Stored[i])}}})
	}
	result.rename(table.Alias)
	for _, name := range relation.Key {
		result.key = append(result.key, result.columns[slices.Index(relation.Columns, name)].name)
	}
	return result
}

func (it *item) rename(alias *pg.Alias) {
	if alias == nil {
		return
	}
	it.name = alias.Aliasname
	for i, name := range names(alias.Colnames) {
		if i < len(it.columns) {
			it.columns[i].name = name
		}
	}
}

// readCondition looks under OR as well, because Postgres factors out an equality that all its arms share.
func (j *joins) readCondition(condition *pg.Node, visible scope) {
	if logic := condition.GetBoolExpr(); logic != nil && logic.Boolop != pg.BoolExprType_NOT_EXPR {
		for _, arg := range logic.Args {
			j.readCondition(arg, visible)
		}
	}
	equality := condition.GetAExpr()
	if equality.GetKind() != pg.A_Expr_Kind_AEXPR_OP || lastName(equality.Name) != "=" {
		return
	}
	left, right := all[*pg.ColumnRef](equality.Lexpr), all[*pg.ColumnRef](equality.Rexpr)
	if len(left) == 0 || len(right) == 0 || visible.owner(left[0]) == visible.owner(right[0]) {
		return
	}
	j.addPaths(visible.origins(equality.Lexpr), visible.owner(right[0]))
	j.addPaths(visible.origins(equality.Rexpr), visible.owner(left[0]))
}

func (j *joins) addPaths(origins []origin, from *item) {
	for _, o := range origins {
		expression := j.indexable(o)
		if expression == "" {
			continue
		}
		i := slices.IndexFunc(j.paths, func(p *path) bool { return p.to == o.use && p.from == from })
		if i < 0 {
			i, j.paths = len(j.paths), append(j.paths, &path{to: o.use, from: from})
		}
		if !slices.Contains(j.paths[i].expressions, expression) {
			j.paths[i].expressions = append(j.paths[i].expressions, expression)
		}
	}
}

// indexable spells an origin as an element of CREATE INDEX, or returns "".
func (j *joins) indexable(o origin) string {
	expression := o.expression
	if cast := expression.GetTypeCast(); cast != nil && lastName(cast.TypeName.Names) == "text" &&
		slices.Contains(j.catalog.Inputs[o.use.input].Varchar, lastName(cast.Arg.GetColumnRef().GetFields())) {
		expression = cast.Arg
	}
	if column := expression.GetColumnRef(); column != nil {
		return Quote(lastName(column.Fields))
	}
	sql, err := deparse(selectOf(expression))
	if err != nil {
		return ""
	}
	return "(" + strings.TrimPrefix(sql, "SELECT ") + ")"
}

func (j *joins) lookups() [][][]string {
	lookups := make([][][]string, len(j.catalog.Inputs))
	for _, p := range j.paths {
		known := lookups[p.to.input]
		if !slices.ContainsFunc(known, func(other []string) bool { return slices.Equal(other, p.expressions) }) {
			lookups[p.to.input] = append(known, p.expressions)
		}
	}
	return lookups
}

func (j *joins) scanned() []int {
	var inputs []int
	for _, table := range j.uses {
		reached := slices.ContainsFunc(j.paths, func(p *path) bool { return p.to == table })
		if table.joined && !reached && !slices.Contains(inputs, table.input) {
			inputs = append(inputs, table.input)
		}
	}
	return inputs
}
