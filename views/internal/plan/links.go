package plan

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// A linker finds, for each table that a keyed stage reads beside its driver, the driver's rows
// that a change to it may matter to.
//
// A row that fails a condition of its own ON or WHERE has no part in the result. So it is enough
// to join the changed rows to the driver by those conditions that name no third table. Leaving
// a condition out only finds more rows than need be.
type linker struct {
	*compiler
	stage  *Stage
	driver *pg.RangeVar
	// small is true if the driver has one row, so that touching all of it costs nothing.
	small bool
	// unlinked is true once a table is found whose every change matters to every row, and byClock if the clock is one.
	unlinked, byClock bool
	// keys are the driver's expressions that link it to the tables.
	keys []*pg.Node
}

// joined links the right side of an outer or lateral join.
func (k *linker) joined(s *pg.SelectStmt, join *pg.JoinExpr) error {
	// A condition with a subquery that is about the right side alone is applied to that side first.
	var own, shared []*pg.Node
	for _, condition := range conjuncts(join.Quals) {
		if hasSubquery(condition) && len(freeIn(condition)) > 0 && refersOnlyTo(condition, definedIn(join.Rarg)...) {
			own = append(own, condition)
		} else {
			shared = append(shared, condition)
		}
	}
	switch right := join.Rarg; {
	case right.GetRangeFunction() != nil || !readsTables(right):
		return nil
	case right.GetRangeSubselect() != nil && len(freeIn(right)) > 0:
		return k.correlated(right.GetRangeSubselect().Subquery.GetSelectStmt())
	case right.GetRangeVar() == nil || len(own) > 0:
		if len(own) > 0 {
			join.Quals = cmp.Or(conjunction(shared), expression("true"))
		}
		if err := k.extract(s, right, own); err != nil {
			return err
		}
	}
	return k.link(join.Rarg.GetRangeVar(), conjuncts(join.Quals), false)
}

// link notes how changes to a table reach the driver. rare says that few rows meet the conditions anyway.
func (k *linker) link(table *pg.RangeVar, conditions []*pg.Node, rare bool) error {
	alias, driver := visibleName(table), visibleName(k.driver)
	conditions = slices.DeleteFunc(cloneAll(conditions), func(condition *pg.Node) bool {
		return hasSubquery(condition) || !refersOnlyTo(condition, alias, driver)
	})
	var ours, theirs []string
	for _, condition := range conditions {
		test := condition.GetAExpr()
		if test.GetKind() != pg.A_Expr_Kind_AEXPR_OP || lastName(test.Name) != "=" {
			continue
		}
		for _, sides := range [][2]*pg.Node{{test.Lexpr, test.Rexpr}, {test.Rexpr, test.Lexpr}} {
			if slices.Equal(freeIn(sides[0]), []string{driver}) && slices.Equal(freeIn(sides[1]), []string{alias}) {
				ours, theirs, k.keys = k.indexOn(ours, k.driver, sides[0]), k.indexOn(theirs, table, sides[1]), append(k.keys, sides[0])
			}
		}
	}
	k.stage.lookUp(k.driver.Relname, ours...)
	k.stage.lookUp(table.Relname, theirs...)
	// A table that is read without an index is read whole for each row, unless it is a stage's summary.
	if read := k.relations[table.Relname]; len(ours) == 0 && !rare && (!k.small || !read.reduced) {
		k.unlinked, k.byClock = true, k.byClock || read.clockValue != nil
	}
	moved := &pg.Node{Node: &pg.Node_RangeVar{RangeVar: &pg.RangeVar{Relname: Moved, Inh: true, Relpersistence: "p", Alias: table.Alias}}}
	return k.touch(table.Relname, conditions, moved)
}

func (k *linker) touch(table string, conditions []*pg.Node, beside ...*pg.Node) error {
	touched := selectFrom(&pg.Node{Node: &pg.Node_RangeVar{RangeVar: k.driver}}, columnOf(visibleName(k.driver), Hash))
	touched.FromClause, touched.WhereClause = append(beside, touched.FromClause...), conjunction(conditions)
	sql, err := deparse(touched)
	k.stage.touch(table, sql)
	return err
}

// indexOn adds an expression over one table to the elements of an index.
func (k *linker) indexOn(elements []string, table *pg.RangeVar, value *pg.Node) []string {
	stored := k.relations[table.Relname].Relation
	value = proto.CloneOf(value)
	eachNode(value, func(node *pg.Node) bool {
		column := node.GetColumnRef()
		if column != nil {
			if at := slices.Index(stored.Columns, lastName(column.Fields)); at >= 0 {
				node.Node = columnNamed(stored.Stored[at]).Node
			}
		}
		return column == nil
	})
	element := (&joins{catalog: Catalog{Inputs: []Relation{stored}}}).indexable(origin{&use{}, value})
	if element == "" || slices.Contains(elements, element) {
		return elements
	}
	return append(elements, element)
}

// subqueries links the subqueries in a statement's expressions.
func (k *linker) subqueries(s *pg.SelectStmt) (err error) {
	filters := conjuncts(s.WhereClause)
	eachNode(s, func(node *pg.Node) bool {
		if err != nil || node.GetRangeSubselect() != nil {
			return false
		}
		var done bool
		if done, err = k.comparison(node); done || err != nil {
			return false
		}
		link := node.GetSubLink()
		if link == nil {
			return true
		}
		if link.Testexpr != nil {
			err = k.subqueries(selectOf(link.Testexpr))
		}
		if err == nil {
			err = k.subquery(node, slices.Contains(filters, node))
		}
		return false
	})
	return err
}

// subquery links one subquery. filters is true if it stands directly in WHERE, where NULL is as false.
func (k *linker) subquery(node *pg.Node, filters bool) error {
	link := node.GetSubLink()
	subquery := link.Subselect.GetSelectStmt()
	// An array keeps its subquery's order, which a stage would lose.
	if len(freeIn(subquery)) > 0 || link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK || !readsTables(subquery) {
		return k.correlated(subquery)
	}
	if _, err := k.stageBranch(subquery); err != nil {
		return err
	}
	if k.isPlainIn(link) {
		return k.membership(node, subquery, filters)
	}
	return k.link(subquery.FromClause[0].GetRangeVar(), nil, false)
}

// correlated links the tables of a subquery that stays in the stage.
func (k *linker) correlated(s *pg.SelectStmt) error {
	if s.Larg != nil {
		if hasSubquery(list(s.LimitCount, s.LimitOffset)) {
			return obstacle("a subquery in LIMIT or OFFSET")
		}
		if err := k.correlated(s.Larg); err != nil {
			return err
		}
		return k.correlated(s.Rarg)
	}
	if len(s.FromClause) > 0 && readsTables(s.FromClause[0]) {
		if err := k.correlatedFrom(s, s.FromClause[0]); err != nil {
			return err
		}
	}
	return k.subqueries(s)
}

func (k *linker) correlatedFrom(s *pg.SelectStmt, from *pg.Node) error {
	switch {
	case from.GetRangeFunction() != nil:
		return nil
	case from.GetRangeSubselect() != nil && len(freeIn(from)) > 0:
		return k.correlated(from.GetRangeSubselect().Subquery.GetSelectStmt())
	case len(freeIn(from)) > 0:
		return &Obstacle{Construct: "a subquery whose joins refer to the query around it", Rewrite: "move those conditions to its WHERE"}
	}
	var own, outer []*pg.Node
	for _, condition := range conjuncts(s.WhereClause) {
		if refersOnlyTo(condition, definedIn(from)...) {
			own = append(own, condition)
		} else {
			outer = append(outer, condition)
		}
	}
	if from.GetRangeVar() == nil || hasSubquery(list(own...)) {
		s.WhereClause = conjunction(outer)
		if err := k.extract(s, from, own); err != nil {
			return err
		}
	}
	return k.link(from.GetRangeVar(), conjuncts(s.WhereClause), false)
}

// isPlainIn reports whether a subquery is an IN whose left side can be moved into it.
func (k *linker) isPlainIn(link *pg.SubLink) bool {
	tested := selectOf(link.Testexpr)
	return link.SubLinkType == pg.SubLinkType_ANY_SUBLINK && (len(link.OperName) == 0 || lastName(link.OperName) == "=") &&
		link.Testexpr.GetRowExpr() == nil && !isWholeRow(link.Testexpr) && !hasSubquery(tested) &&
		!k.isGrouped(tested) && len(windowsOf(tested)) == 0 && !calls(tested.TargetList, k.catalog.SetReturning)
}

// membership spells out x IN (SELECT c FROM stage) as lookups. Where no value equals x, the answer
// is NULL if c is ever NULL, or if x is and the stage has any row.
func (k *linker) membership(node *pg.Node, values *pg.SelectStmt, filters bool) error {
	table, tested, value := values.FromClause[0], node.GetSubLink().Testexpr, values.TargetList[0].GetResTarget().Val
	tests := []*pg.Node{expression("$1 = $2", tested, value)}
	if !filters {
		tests = append(tests, expression("$1 IS NULL", value), expression("$1 IS NULL", tested))
	}
	for i, test := range tests {
		if err := k.link(table.GetRangeVar(), []*pg.Node{test}, i > 0); err != nil {
			return err
		}
		tests[i] = expression("EXISTS (SELECT)")
		rows := tests[i].GetSubLink().Subselect.GetSelectStmt()
		rows.FromClause, rows.WhereClause = []*pg.Node{proto.CloneOf(table)}, test
	}
	if node.Node = tests[0].Node; !filters {
		node.Node = expression("CASE WHEN $1 THEN true WHEN $2 OR $3 THEN NULL ELSE false END", tests...).Node
	}
	return nil
}
