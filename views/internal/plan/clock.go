package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// ErrClock is the obstacle of a query whose reading of the clock cannot be set apart.
var ErrClock = &Obstacle{Construct: clockReading, Rewrite: rewrites[clockReading]}

// readsClock knows the usual ways to read the clock. It only guides the split: the Builder has the last word.
func readsClock(root proto.Message) bool {
	return readsNow(root) || slices.ContainsFunc(all[*pg.FuncCall](root), isAgeToday)
}

// readsNow reports whether a tree has a call that gives the transaction's start, which is the same in every stage.
func readsNow(root proto.Message) bool {
	return len(all[*pg.SQLValueFunction](root)) > 0 || slices.ContainsFunc(all[*pg.FuncCall](root), func(call *pg.FuncCall) bool {
		return lastName(call.Funcname) == "now" || lastName(call.Funcname) == "transaction_timestamp"
	})
}

func isAgeToday(call *pg.FuncCall) bool {
	return lastName(call.Funcname) == "age" && len(call.Args) == 1
}

// isClockValue reports whether an expression is one value that follows from the clock alone, such as now() - '1 hour'.
func (c *compiler) isClockValue(node *pg.Node) bool {
	switch node.Node.(type) {
	case *pg.Node_FuncCall, *pg.Node_AExpr, *pg.Node_TypeCast, *pg.Node_SqlvalueFunction, *pg.Node_CoalesceExpr, *pg.Node_MinMaxExpr, *pg.Node_CaseExpr:
	default:
		return false
	}
	alone := selectOf(node)
	return readsNow(node) && len(all[*pg.ColumnRef](node)) == 0 && len(all[*pg.CollateClause](node)) == 0 && !hasSubquery(node) &&
		!c.isGrouped(alone) && len(windowsOf(alone)) == 0 && !calls(alone.TargetList, c.catalog.SetReturning)
}

// isClockQuery reports whether a statement selects a clock value and does nothing else.
func (c *compiler) isClockQuery(s *pg.SelectStmt) bool {
	values := valuesOf(s.GetTargetList())
	if len(values) != 1 || !c.isClockValue(values[0]) {
		return false
	}
	bare := selectOf()
	bare.TargetList = s.TargetList
	return proto.Equal(s, bare)
}

// isolateClock puts each clock value into a subquery. From there on the clock is a table of one row,
// so a comparison with it is run again only for the rows between its old value and its new one.
func (c *compiler) isolateClock(root proto.Message) {
	var inFrom []*pg.Node
	for _, item := range all[*pg.RangeFunction](root) {
		for _, function := range item.Functions {
			inFrom = append(inFrom, function.GetList().GetItems()...)
		}
	}
	eachNode(root, func(node *pg.Node) bool {
		if link := node.GetSubLink(); link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK && c.isClockQuery(link.Subselect.GetSelectStmt()) {
			return false
		}
		if slices.Contains(inFrom, node) || !c.isClockValue(node) {
			return true
		}
		node.Node = expression("(SELECT $1)", node).Node
		return false
	})
}

// clock makes the stage of a clock value, or finds it.
func (c *compiler) clock(s *pg.SelectStmt) (*relation, error) {
	value := s.TargetList[0].GetResTarget().Val
	for _, known := range c.relations {
		if proto.Equal(known.clockValue, value) {
			return known, nil
		}
	}
	made, err := c.add(&Stage{Strategy: ByKey, Does: "reads the clock, for each batch and on a timer", ReadsClock: true}, s)
	if err == nil {
		made.single, made.clockValue = true, value
	}
	return made, err
}

// SplitBelowClock is for a query that reads the clock and that Split cannot take. It makes stages of the
// groups, or else the joins, that do not read the clock. The rest of the query is one stage over those.
func (r *Resolved) SplitBelowClock(catalog Catalog, builder Builder) ([]*Stage, error) {
	return r.split(catalog, builder, func(c *compiler, s *pg.SelectStmt) error {
		if len(s.FromClause) == 0 || readsClock(s.FromClause[0]) || c.checkOrder(s) != nil {
			return ErrClock
		}
		var err error
		below := list(slices.Concat(s.GroupClause, []*pg.Node{s.WhereClause})...)
		switch {
		case c.isGrouped(s) && !readsClock(below) && !hasGroupingSets(s) &&
			!slices.ContainsFunc(c.aggregatesOf(s), func(call *pg.FuncCall) bool { return readsClock(call) }):
			err = c.stageGroups(s)
		case s.FromClause[0].GetRangeVar() != nil:
			// A copy of one table is no cheaper to read than the table.
			return ErrClock
		default:
			conditions := conjuncts(s.WhereClause)
			timed := func(condition *pg.Node) bool { return readsClock(condition) }
			s.WhereClause = conjunction(slices.DeleteFunc(slices.Clone(conditions), func(condition *pg.Node) bool { return !timed(condition) }))
			err = c.extract(s, s.FromClause[0], slices.DeleteFunc(conditions, timed))
		}
		if err == nil {
			_, err = c.add(&Stage{Strategy: InFull, Does: "applies what reads the clock, for each batch and on a timer", Reason: clockReading, ReadsClock: true}, s)
		}
		return err
	})
}
