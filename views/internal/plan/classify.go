package plan

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// ownCalls returns the function calls in a statement's results and ordering, but not those of its subqueries.
func ownCalls(s *pg.SelectStmt) []*pg.FuncCall {
	var found []*pg.FuncCall
	eachNode(list(slices.Concat(s.TargetList, s.DistinctClause, s.SortClause, []*pg.Node{s.HavingClause})...), func(node *pg.Node) bool {
		if call := node.GetFuncCall(); call != nil {
			found = append(found, call)
		}
		return node.GetSelectStmt() == nil
	})
	return found
}

func windowsOf(s *pg.SelectStmt) []*pg.FuncCall {
	return slices.DeleteFunc(ownCalls(s), func(call *pg.FuncCall) bool { return call.Over == nil })
}

func (c *compiler) isAggregate(call *pg.FuncCall) bool {
	return call != nil && call.Over == nil && slices.Contains(c.catalog.Aggregates, lastName(call.Funcname))
}

func (c *compiler) aggregatesOf(s *pg.SelectStmt) []*pg.FuncCall {
	return slices.DeleteFunc(ownCalls(s), func(call *pg.FuncCall) bool { return !c.isAggregate(call) })
}

func (c *compiler) isGrouped(s *pg.SelectStmt) bool {
	return len(s.GroupClause) > 0 || s.HavingClause != nil || len(c.aggregatesOf(s)) > 0
}

// checkAggregates refuses the aggregates that would not be known for what they are.
func (c *compiler) checkAggregates(root *pg.SelectStmt) error {
	if len(all[*pg.JsonAggConstructor](root)) > 0 {
		return &Obstacle{Construct: "JSON_ARRAYAGG or JSON_OBJECTAGG", Rewrite: "use json_agg or json_object_agg"}
	}
	for _, s := range all[*pg.SelectStmt](root) {
		own := definedIn(list(s.FromClause...))
		for _, call := range c.aggregatesOf(s) {
			// SQL gives an aggregate of outer columns alone to the outer query.
			if len(freeIn(call)) > 0 && !refersTo(list(slices.Concat(call.Args, call.AggOrder, []*pg.Node{call.AggFilter})...), own) {
				return obstacle("an aggregate in a subquery that belongs to the query around it")
			}
		}
	}
	return nil
}

// dependsOnOrder reports whether the query has something that takes rows in the order that they come.
// Postgres promises no such order, but keeps a subquery's, and people rely on that.
func (c *compiler) dependsOnOrder(root *pg.SelectStmt) bool {
	unordered := func(s *pg.SelectStmt) bool { return len(s.SortClause) == 0 }
	return slices.ContainsFunc(all[*pg.FuncCall](root), func(call *pg.FuncCall) bool {
		collects := strings.HasSuffix(lastName(call.Funcname), "agg") || lastName(call.Funcname) == "any_value"
		if call.Over != nil {
			return len(call.Over.OrderClause) == 0 && (collects || !slices.Contains(c.catalog.Aggregates, lastName(call.Funcname)))
		}
		return collects && len(call.AggOrder) == 0
	}) || slices.ContainsFunc(all[*pg.SubLink](root), func(link *pg.SubLink) bool {
		return link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK && unordered(link.Subselect.GetSelectStmt())
	}) || slices.ContainsFunc(all[*pg.SelectStmt](root), func(s *pg.SelectStmt) bool {
		takesFirst := s.LimitCount != nil && unordered(s) || len(distinctKeys(s)) >= max(len(s.SortClause), 1)
		return takesFirst && isSorted(list(s.FromClause...))
	})
}

func isSorted(root proto.Message) bool {
	return slices.ContainsFunc(all[*pg.SelectStmt](root), func(s *pg.SelectStmt) bool { return len(s.SortClause) > 0 })
}

var errOrderMatters = &Obstacle{
	Construct: "rows whose order, from a subquery or a function, may decide an aggregate, a window or a LIMIT",
	Rewrite:   "give that an ORDER BY of its own; WITH ORDINALITY numbers a function's rows",
}

// checkOrder refuses to put between stages the rows that a statement may take in the order that they come.
func (c *compiler) checkOrder(s *pg.SelectStmt) error {
	if c.needsOrder && (isSorted(list(s.FromClause...)) || calls(s.FromClause, c.catalog.SetReturning)) {
		return errOrderMatters
	}
	return nil
}

// distinctKeys returns the expressions of DISTINCT ON. Plain DISTINCT has none.
func distinctKeys(s *pg.SelectStmt) []*pg.Node {
	return slices.DeleteFunc(slices.Clone(s.DistinctClause), func(node *pg.Node) bool { return node.GetNode() == nil })
}

// isLinear reports whether a part of a query treats each row of each table by itself.
func (c *compiler) isLinear(root proto.Message) bool {
	linear := true
	walk(root, func(message proto.Message) bool {
		switch node := message.(type) {
		case *pg.SubLink:
			linear = false
		case *pg.JoinExpr:
			linear = linear && node.Jointype == pg.JoinType_JOIN_INNER
		case *pg.SelectStmt:
			linear = linear && node.LimitCount == nil && node.LimitOffset == nil && len(node.DistinctClause) == 0 &&
				(node.Larg == nil || isUnionAll(node)) && !c.isGrouped(node) && len(windowsOf(node)) == 0 &&
				(len(node.SortClause) == 0 || !c.needsOrder && !hasSubquery(list(node.SortClause...)))
		}
		return linear
	})
	return linear
}

func isUnionAll(s *pg.SelectStmt) bool { return s.Op == pg.SetOperation_SETOP_UNION && s.All }

// spell names the columns in some expressions as the query's author would know them.
func (c *compiler) spell(nodes ...*pg.Node) string {
	var spelled []string
	for _, column := range all[*pg.ColumnRef](list(nodes...)) {
		parts := names(column.Fields)
		name := parts[len(parts)-1]
		if table := c.relations[c.items[parts[0]].table]; table != nil && table.staged {
			if i := slices.Index(table.Columns, name); i > 0 {
				name = table.spelled[i-1]
			}
		}
		if name != "" && !slices.Contains(spelled, name) {
			spelled = append(spelled, name)
		}
	}
	return strings.Join(spelled, ", ")
}
