package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// group makes the stages of a statement that groups, and has no window.
func (c *compiler) group(s *pg.SelectStmt) (made *relation, err error) {
	if err := c.checkOrder(s); err != nil {
		return nil, err
	}
	if hasGroupingSets(s) {
		return c.groupBySets(s)
	}
	loose, subqueries := c.outsideGroups(s)
	if subqueries {
		return c.groupThenRows(s)
	}
	keys, ungrouped := cloneAll(s.GroupClause), len(s.GroupClause) == 0
	for _, column := range loose {
		if !c.followsFromKeys(column, keys) {
			return nil, obstacle("an expression that repeats a GROUP BY key in another form")
		}
		if indexOf(s.GroupClause, column) < 0 {
			// A stage's table has no primary key to vouch for the column.
			s.GroupClause = append(s.GroupClause, proto.CloneOf(column))
		}
	}
	single := ungrouped && !calls(s.TargetList, c.catalog.SetReturning)
	if made, err = c.groupRows(s, keys); err == nil {
		made.reduced, made.single = true, single
	}
	return made, err
}

func (c *compiler) groupRows(s *pg.SelectStmt, keys []*pg.Node) (*relation, error) {
	summable, err := c.isSummable(s)
	if err == nil && len(s.FromClause) > 0 {
		err = c.stageFrom(s, s.FromClause[0])
	}
	if err != nil {
		return nil, err
	}
	expands := calls(slices.Concat(s.TargetList, s.GroupClause), c.catalog.SetReturning)
	if summable && !expands && !hasSubquery(s) && c.isLinear(list(s.FromClause...)) {
		return c.addDelta(s, "counts and sums")
	}
	// stageFrom may have renamed the keys' columns.
	keys = cloneAll(s.GroupClause[:len(keys)])
	stage := &Stage{Does: "computes groups", Key: c.spell(keys...)}
	inner := selectOf()
	inner.FromClause, inner.WhereClause, s.FromClause, s.WhereClause = s.FromClause, s.WhereClause, nil, nil
	l := c.newLift(inner)
	l.replace(s, func(node *pg.Node) bool {
		// A key such as unnest(tags) multiplies the rows before they are grouped.
		return node.GetSubLink() != nil || c.asComparison(node) != nil || indexOf(keys, node) >= 0 && calls([]*pg.Node{node}, c.catalog.SetReturning)
	})
	summable = summable && !calls(s.TargetList, c.catalog.SetReturning)
	if !summable && len(keys) > 0 {
		return c.partition(stage, s, l, keys)
	}
	extremes, ordered := c.liftExtremes(s, l, summable)
	rows, err := l.finish()
	if err != nil {
		return nil, err
	}
	switch s.FromClause = []*pg.Node{rows}; {
	case summable:
		return c.addDelta(s, "counts and sums")
	case ordered:
		stage.Strategy, stage.Does = ByKey, "takes the least or greatest value, by an index"
		for _, column := range extremes {
			stage.lookUp(rows.GetRangeVar().Relname, column)
		}
	default:
		stage.Strategy, stage.Reason = InFull, ungroupedAggregate
	}
	return c.add(stage, s)
}

// liftExtremes returns the stage's columns whose min or max a statement takes, and whether that is all that it does.
func (c *compiler) liftExtremes(s *pg.SelectStmt, l *lift, summable bool) (columns []string, only bool) {
	for _, call := range c.aggregatesOf(s) {
		if name := lastName(call.Funcname); summable || name != "min" && name != "max" || call.AggFilter != nil || len(call.AggOrder) > 0 {
			return nil, false
		}
	}
	for _, call := range c.aggregatesOf(s) {
		// The argument was rewritten to read the stage, so it is put back together inside it.
		argument := proto.CloneOf(call.Args[0])
		eachNode(argument, func(node *pg.Node) bool {
			column := node.GetColumnRef()
			if column != nil {
				at := slices.IndexFunc(columnsOf(l.alias, len(l.inner.TargetList)), func(other *pg.Node) bool { return proto.Equal(node, other) })
				node.Node = proto.CloneOf(l.inner.TargetList[at].GetResTarget().Val).Node
			}
			return column == nil
		})
		columns = append(columns, l.column(argument))
		call.Args[0] = columnOf(l.alias, columns[len(columns)-1])
	}
	return columns, true
}

// isSummable reports whether each change can be added to its group, or taken away again, exactly.
func (c *compiler) isSummable(s *pg.SelectStmt) (bool, error) {
	var results []*pg.Node
	for _, call := range c.aggregatesOf(s) {
		if !slices.Contains([]string{"count", "sum", "avg"}, lastName(call.Funcname)) || call.AggDistinct || len(call.AggOrder) > 0 || slices.ContainsFunc(call.Args, isWholeRow) {
			return false, nil
		}
		results = append(results, &pg.Node{Node: &pg.Node_FuncCall{FuncCall: call}})
	}
	if slices.ContainsFunc(s.GroupClause, isWholeRow) {
		return false, nil
	}
	kinds, err := c.kindsOf(s, results)
	return !slices.ContainsFunc(kinds, func(kind ColumnKind) bool { return !kind.Exact }), err
}

// outsideGroups returns the columns that a statement uses outside its keys and aggregates, and
// whether it has a subquery there.
func (c *compiler) outsideGroups(s *pg.SelectStmt) (columns []*pg.Node, subqueries bool) {
	eachNode(list(append(slices.Clone(s.TargetList), s.HavingClause)...), func(node *pg.Node) bool {
		if c.isOfGroup(node, s) {
			return false
		}
		if node.GetColumnRef() != nil {
			columns = append(columns, node)
		}
		subqueries = subqueries || node.GetSubLink() != nil
		return !subqueries
	})
	return columns, subqueries
}

// followsFromKeys reports whether a column's table has its whole primary key among the keys.
func (c *compiler) followsFromKeys(column *pg.Node, keys []*pg.Node) bool {
	alias := names(column.GetColumnRef().Fields)[0]
	table := c.relations[c.items[alias].table]
	return table != nil && len(table.Key) > 0 &&
		!slices.ContainsFunc(table.Key, func(part string) bool { return indexOf(keys, columnOf(alias, part)) < 0 })
}

// groupThenRows keeps the groups in a stage, and applies HAVING and the subqueries to its rows.
func (c *compiler) groupThenRows(s *pg.SelectStmt) (*relation, error) {
	if err := c.stageGroups(s); err != nil {
		return nil, err
	}
	return c.rows(s)
}

// stageGroups leaves a statement that reads its groups from a stage, with HAVING as its WHERE.
func (c *compiler) stageGroups(s *pg.SelectStmt) error {
	having := s.HavingClause
	l := c.liftBelow(s)
	s.WhereClause, l.inner.HavingClause = having, nil
	l.replace(s, func(node *pg.Node) bool { return c.isOfGroup(node, l.inner) })
	if len(l.inner.GroupClause) == 0 {
		l.keepGrouped()
	}
	groups, err := l.finish()
	s.FromClause = []*pg.Node{groups}
	return err
}

// keepGrouped adds an aggregate, so that a stage with no keys is still one group.
func (l *lift) keepGrouped() {
	l.column(expression("count(*)"))
	l.catalog.Aggregates = append(slices.Clip(l.catalog.Aggregates), "count")
}
