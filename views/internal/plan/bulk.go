package plan

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// Postgres writes a subquery's expression out wherever its column is used, and the left side of BETWEEN or IN
// once for each comparison. Thirty levels of SELECT x + x AS x FROM (...) are a billion additions, and the
// warehouse runs out of memory. So a query is weighed first, in one pass that errs on the heavy side.

// starFields is a guess at how often (value).* repeats its value.
const starFields = 16

func refuseBulk() *Refusal {
	return &Refusal{
		Cause: fmt.Sprintf("with its subqueries and repeated expressions written out, the SQL has over %d parts", MaxParts),
		Cure:  "compute a value that is used many times in a WITH query that is AS MATERIALIZED",
	}
}

// columnWeights say how many parts stand behind each of a subquery's columns.
type columnWeights struct {
	// byName has under "" those whose name only Postgres knows, and inOrder is nil if there is a star.
	byName  map[string]float64
	inOrder []float64
}

func (c *columnWeights) add(name string, weight float64) {
	if c.byName == nil {
		c.byName = map[string]float64{}
	}
	c.byName[name] = max(c.byName[name], weight)
}

func (c *columnWeights) merge(other columnWeights) {
	for name, weight := range other.byName {
		c.add(name, weight)
	}
}

// at returns the weight of a column, or the greatest where positions are unknown.
func (c *columnWeights) at(position int) (weight float64) {
	if position < len(c.inOrder) {
		return c.inOrder[position]
	}
	for _, other := range c.byName {
		weight = max(weight, other)
	}
	return weight
}

func (c *columnWeights) renamed(aliases []*pg.Node) columnWeights {
	result := columnWeights{inOrder: c.inOrder}
	result.merge(*c)
	for i, name := range names(aliases) {
		result.add(name, c.at(i))
	}
	return result
}

// A layer is what one SELECT can name.
type layer struct {
	outer   *layer
	columns columnWeights
	// rows has the weight of a whole row, by its table's alias.
	rows map[string]float64
	// inlined has the WITH queries, of which a materialized one weighs nothing where it is used. uses counts their mentions.
	inlined map[string]weighedQuery
	uses    map[string]int
}

type weighedQuery struct {
	total   float64
	columns columnWeights
}

func cteUses(root *pg.SelectStmt) map[string]int {
	uses := map[string]int{}
	for _, table := range all[*pg.RangeVar](root) {
		if table.Schemaname == "" {
			uses[table.Relname]++
		}
	}
	// Several WITH queries may have one name.
	for _, cte := range all[*pg.CommonTableExpr](root) {
		uses[cte.Ctename]--
	}
	return uses
}

func (l *layer) weighSelect(s *pg.SelectStmt) (total float64, columns columnWeights) {
	l = &layer{outer: l, rows: map[string]float64{}, inlined: map[string]weighedQuery{}, uses: l.uses}
	for _, node := range s.WithClause.GetCtes() {
		cte := node.GetCommonTableExpr()
		weight, columns := l.weighSelect(cte.Ctequery.GetSelectStmt())
		switch mode := cte.Ctematerialized; {
		case mode == pg.CTEMaterialize_CTEMaterializeNever, mode != pg.CTEMaterialize_CTEMaterializeAlways && l.uses[cte.Ctename] <= 0:
			l.inlined[cte.Ctename] = weighedQuery{weight, columns.renamed(cte.Aliascolnames)}
		default:
			l.inlined[cte.Ctename] = weighedQuery{}
		}
		total += weight
	}
	if s.Larg != nil {
		left, first := l.weighSelect(s.Larg)
		right, second := l.weighSelect(s.Rarg)
		total, columns = total+left+right, first
		// The names are the first branch's.
		for name, weight := range second.byName {
			if _, shared := first.byName[name]; !shared {
				name = ""
			}
			columns.add(name, weight)
		}
		columns.inOrder = nil
	}
	for _, item := range s.FromClause {
		total += l.weigh(item)
	}
	starred := false
	for _, node := range s.TargetList {
		target := node.GetResTarget()
		name, weight := target.Name, l.weigh(target.Val)
		if column := target.Val.GetColumnRef(); column != nil && name == "" {
			if name = lastName(column.Fields); name == "" {
				starred, total = true, total+weight
				columns.merge(l.columns)
				continue
			}
		}
		columns.add(name, weight)
		columns.inOrder, total = append(columns.inOrder, weight), total+weight
	}
	if starred {
		columns.inOrder = nil
	}
	total += l.weigh(list(slices.Concat(s.ValuesLists, s.GroupClause, s.DistinctClause, s.SortClause, s.WindowClause,
		[]*pg.Node{s.WhereClause, s.HavingClause, s.LimitCount, s.LimitOffset})...))
	// Nothing is moved into or out of a query with a limit.
	if s.LimitCount != nil || s.LimitOffset != nil {
		return total, columnWeights{}
	}
	return total, columns
}

// weigh also adds the columns of a FROM item to the layer.
func (l *layer) weigh(message proto.Message) (weight float64) {
	switch node := message.(type) {
	case *pg.SelectStmt:
		weight, _ = l.weighSelect(node)
		return weight
	case *pg.RangeSubselect:
		weight, columns := l.weighSelect(node.Subquery.GetSelectStmt())
		l.offer(node.Alias.GetAliasname(), columns.renamed(node.Alias.GetColnames()))
		return weight
	case *pg.RangeVar:
		for at := l; at != nil && node.Schemaname == ""; at = at.outer {
			if cte, found := at.inlined[node.Relname]; found {
				l.offer(visibleName(node), cte.columns.renamed(node.Alias.GetColnames()))
				return 1 + cte.total
			}
		}
		return 1
	case *pg.ColumnRef:
		return l.weighColumn(names(node.Fields))
	case *pg.A_Expr:
		left, right := repeats(node)
		return 1 + left*l.weigh(node.Lexpr) + right*l.weigh(node.Rexpr)
	case *pg.A_Indirection:
		if node.Indirection[len(node.Indirection)-1].GetAStar() != nil {
			return starFields * l.weigh(node.Arg)
		}
	}
	eachChild(message, func(child proto.Message) { weight += l.weigh(child) })
	if _, isNode := message.(*pg.Node); isNode {
		return weight
	}
	return weight + 1
}

func (l *layer) offer(alias string, columns columnWeights) {
	l.columns.merge(columns)
	for _, weight := range columns.byName {
		l.rows[alias] += weight
	}
}

func (l *layer) weighColumn(parts []string) float64 {
	name, weight := parts[len(parts)-1], 1.0
	for at := l; at != nil; at = at.outer {
		weight = max(weight, at.columns.byName[name], at.columns.byName[""], at.rows[name])
		if name == "" && len(parts) > 1 {
			weight = max(weight, at.rows[parts[len(parts)-2]])
		}
	}
	return weight
}

// repeats says how often Postgres writes out each side of an operator.
func repeats(operation *pg.A_Expr) (left, right float64) {
	switch operation.Kind {
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		return 2, 1
	case pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return 4, 2
	case pg.A_Expr_Kind_AEXPR_IN:
		// The constants go into one array.
		constants := 0.0
		for _, item := range operation.Rexpr.GetList().GetItems() {
			if item.GetAConst() != nil || item.GetTypeCast().GetArg().GetAConst() != nil {
				constants = 1
			} else {
				left++
			}
		}
		return left + constants, 1
	}
	return 1, 1
}
