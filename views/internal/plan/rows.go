package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// rows makes the stages of a statement that neither groups nor has a window.
//
// What is linear in it becomes a stage, the driver. Outer joins and subqueries only add to a row
// of the driver, or decide about it, so they are run again for the rows that a change may matter to.
func (c *compiler) rows(s *pg.SelectStmt) (*relation, error) {
	if c.isLinear(s) {
		return c.addDelta(s, "filters and joins")
	}
	if len(s.ValuesLists) > 0 {
		return nil, &Obstacle{Construct: "a subquery in VALUES", Rewrite: "use SELECT and UNION ALL"}
	}
	oneRow := len(s.FromClause) == 0
	if oneRow {
		s.FromClause = []*pg.Node{derivedTable(selectOf(expression("true")), c.newAlias("", nil), nil)}
	}
	from := s.FromClause[0]
	if err := c.stageFrom(s, from); err != nil {
		return nil, err
	}
	if !c.isTail(from) {
		if err := c.flatten(s, from); err != nil {
			return nil, err
		}
	}
	if c.isLinear(s) {
		return c.addDelta(s, "filters and joins")
	}

	base, tails := c.splitTails(s, from)
	inBase := definedIn(base)
	var pushed, kept []*pg.Node
	for _, condition := range conjuncts(s.WhereClause) {
		if !hasSubquery(condition) && refersOnlyTo(condition, inBase...) {
			pushed = append(pushed, condition)
		} else {
			kept = append(kept, condition)
		}
	}
	s.WhereClause = conjunction(kept)
	// As a column, an expression can be indexed even if it depends on the time zone.
	computed := slices.DeleteFunc(c.comparedIn(s), func(value *pg.Node) bool { return value.GetColumnRef() != nil || !refersOnlyTo(value, inBase...) })
	if err := c.extract(s, base, pushed, computed...); err != nil {
		return nil, err
	}
	driver := base.GetRangeVar()
	k := &linker{compiler: c, driver: driver, stage: &Stage{Does: "applies outer joins and subqueries"}}
	k.small = oneRow || c.relations[driver.Relname].single
	for _, tail := range tails {
		if err := k.joined(s, tail); err != nil {
			return nil, err
		}
	}
	if err := k.subqueries(s); err != nil {
		return nil, err
	}
	if k.unlinked {
		reason := unlinkedTable
		if k.byClock {
			reason = clockReading
		}
		return c.add(&Stage{Strategy: InFull, Does: k.stage.Does, Reason: reason, Lookups: k.stage.Lookups}, s)
	}
	k.stage.Key = c.spell(k.keys...)
	return c.addKeyed(k.stage, s, driver, Hash)
}

// stageFrom replaces the subqueries in a FROM item that are not linear, and its FULL joins, by
// stages. It turns RIGHT joins round.
func (c *compiler) stageFrom(s *pg.SelectStmt, item *pg.Node) error {
	if derived := item.GetRangeSubselect(); derived != nil && !c.isLinear(derived) && len(freeIn(derived)) == 0 {
		return c.stageDerived(s, item)
	}
	join := item.GetJoinExpr()
	if join == nil {
		return nil
	}
	if err := c.stageFrom(s, join.Larg); err != nil {
		return err
	}
	if err := c.stageFrom(s, join.Rarg); err != nil {
		return err
	}
	switch join.Jointype {
	case pg.JoinType_JOIN_RIGHT:
		join.Jointype, join.Larg, join.Rarg = pg.JoinType_JOIN_LEFT, join.Rarg, join.Larg
	case pg.JoinType_JOIN_FULL:
		return c.stageFullJoin(s, item)
	}
	return nil
}

// stageFullJoin uses that a FULL JOIN is a LEFT JOIN and then the right side's rows that have no partner.
func (c *compiler) stageFullJoin(s *pg.SelectStmt, item *pg.Node) error {
	join := item.GetJoinExpr()
	var columns []*pg.Node
	for _, side := range []*pg.Node{join.Larg, join.Rarg} {
		if err := c.extract(s, side, nil); err != nil {
			return err
		}
		alias := visibleName(side.GetRangeVar())
		columns = append(columns, columnsOf(alias, len(c.items[alias].columns)-1)...)
	}
	if len(freeIn(join)) > 0 {
		return obstacle("a FULL JOIN that refers to the query around it")
	}
	half := func(kept, other *pg.Node) *pg.SelectStmt {
		return proto.CloneOf(selectFrom(joinOf(pg.JoinType_JOIN_LEFT, kept, other, join.Quals), columns...))
	}
	unmatched := half(join.Rarg, join.Larg)
	unmatched.WhereClause = expression("$1 IS NULL", columnOf(visibleName(join.Larg.GetRangeVar()), Hash))
	made, err := c.compile(setOf(pg.SetOperation_SETOP_UNION, true, half(join.Larg, join.Rarg), unmatched))
	if err != nil {
		return err
	}
	alias := c.newAlias("", nil)
	item.Node = c.use(made, alias).Node
	eachNode(s, func(node *pg.Node) bool {
		if node.GetColumnRef() != nil {
			if at := indexOf(columns, node); at >= 0 {
				node.Node = columnOf(alias, position(at)).Node
			}
		}
		return true
	})
	return nil
}

// isTail reports whether a FROM item is a join whose right side depends on each row of its left.
func (c *compiler) isTail(item *pg.Node) bool {
	join := item.GetJoinExpr()
	return join != nil && (join.Jointype == pg.JoinType_JOIN_LEFT || join.Rarg.GetJoinExpr() == nil && !c.isLinear(join.Rarg))
}

// flatten makes a tree of inner joins linear: conditions with subqueries move to WHERE, and tails to stages.
func (c *compiler) flatten(s *pg.SelectStmt, item *pg.Node) error {
	join := item.GetJoinExpr()
	switch {
	case c.isLinear(item):
		return nil
	case c.isTail(item):
		return c.extract(s, item, nil)
	case join == nil:
		return obstacle("a subquery in the arguments of the first function in FROM")
	case hasSubquery(join.Quals):
		s.WhereClause, join.Quals = conjunction(append(conjuncts(s.WhereClause), conjuncts(join.Quals)...)), nil
	}
	if err := c.flatten(s, join.Larg); err != nil {
		return err
	}
	return c.flatten(s, join.Rarg)
}

// splitTails returns the smallest base for which every tail above it, and every subquery, refers to no other tail.
func (c *compiler) splitTails(s *pg.SelectStmt, from *pg.Node) (base *pg.Node, tails []*pg.JoinExpr) {
	var dependents []proto.Message
	above := list(append(slices.Clone(s.TargetList), s.WhereClause)...)
	for _, link := range all[*pg.SubLink](above) {
		dependents = append(dependents, link)
	}
	for _, value := range c.comparedIn(above) {
		dependents = append(dependents, value)
	}
	for base = from; c.isTail(base); base = base.GetJoinExpr().Larg {
		join := base.GetJoinExpr()
		right := definedIn(join.Rarg)
		if slices.ContainsFunc(dependents, func(dependent proto.Message) bool { return refersTo(dependent, right) }) {
			break
		}
		tails, dependents = append(tails, join), append(dependents, list(join.Rarg, join.Quals))
	}
	return base, tails
}
