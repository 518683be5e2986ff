package plan

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// errCutExpansion is for what takes the first of a function's rows, whose order a stage would lose.
var errCutExpansion = &Obstacle{Construct: "a set-returning function under LIMIT or DISTINCT ON", Rewrite: "call it in FROM, WITH ORDINALITY, and order by that too"}

// limit keeps all rows in a stage with an index in their order, and reads the first ones from that.
func (c *compiler) limit(s *pg.SelectStmt) (*relation, error) {
	top := selectOf()
	top.LimitCount, top.LimitOffset, top.LimitOption, top.SortClause = s.LimitCount, s.LimitOffset, s.LimitOption, cloneAll(s.SortClause)
	if hasSubquery(list(top.LimitCount, top.LimitOffset)) {
		return nil, obstacle("a subquery in LIMIT or OFFSET")
	}
	if calls(s.TargetList, c.catalog.SetReturning) {
		return nil, errCutExpansion
	}
	s.LimitCount, s.LimitOffset, s.LimitOption = nil, nil, pg.LimitOption_LIMIT_OPTION_DEFAULT
	l, width := c.newLift(s), widthOf(s)
	var order []string
	for _, node := range top.SortClause {
		sort := node.GetSortBy()
		if len(sort.UseOp) > 0 || len(s.ValuesLists) > 0 {
			return nil, obstacle("ORDER BY with USING, or of a VALUES list")
		}
		column := position(int(sort.Node.GetAConst().GetIval().GetIval()) - 1)
		if s.Larg == nil {
			column = l.column(sort.Node)
		}
		sort.Node = columnOf(l.alias, column)
		order = append(order, column+map[pg.SortByDir]string{pg.SortByDir_SORTBY_DESC: " DESC"}[sort.SortbyDir]+
			map[pg.SortByNulls]string{pg.SortByNulls_SORTBY_NULLS_FIRST: " NULLS FIRST", pg.SortByNulls_SORTBY_NULLS_LAST: " NULLS LAST"}[sort.SortbyNulls])
	}
	if len(distinctKeys(s)) == 0 && len(s.TargetList) > 0 {
		s.SortClause = nil
	}
	inner, err := c.compile(s)
	if err = cmp.Or(l.err, err); err != nil {
		return nil, err
	}
	top.FromClause, top.TargetList = []*pg.Node{c.use(inner, l.alias)}, selectOf(columnsOf(l.alias, width)...).TargetList
	stage := &Stage{Strategy: ByKey, Does: "takes the first rows, by an index", Key: c.spell(top.SortClause...)}
	if stage.lookUp(inner.Name, order...); top.LimitCount == nil || top.LimitCount.GetAConst().GetIsnull() {
		stage.Strategy, stage.Does, stage.Reason = InFull, "skips rows", unboundedOffset
	}
	made, err := c.add(stage, top)
	if err == nil {
		made.reduced = true
		made.single = top.LimitCount.GetAConst().GetIval().GetIval() == 1 && top.LimitOption == pg.LimitOption_LIMIT_OPTION_COUNT
	}
	return made, err
}

func (c *compiler) setOperation(s *pg.SelectStmt) (*relation, error) {
	if s.SortClause = nil; isUnionAll(s) {
		if err := c.stageBranches(s); err != nil {
			return nil, err
		}
		return c.addDelta(s, "puts rows together")
	}
	// Both sides go into one stage, each row marked with its side and the hash of its values.
	width := widthOf(s)
	columns := positions(width + 1)
	marked := func(side *pg.SelectStmt, mark string) *pg.SelectStmt {
		alias := c.newAlias("", columns[:width])
		return selectFrom(derivedTable(side, alias, columns[:width]), append(columnsOf(alias, width), expression(mark))...)
	}
	both := c.newAlias("", columns)
	sides := setOf(pg.SetOperation_SETOP_UNION, true, marked(s.Larg, "true"), marked(s.Rarg, "false"))
	l := c.newLift(selectFrom(derivedTable(sides, both, columns), columnsOf(both, width+1)...))
	key, err := l.key(columnsOf(both, width))
	if err != nil {
		return nil, err
	}
	driver, err := l.finish()
	if err != nil {
		return nil, err
	}
	side := func(test string) *pg.SelectStmt {
		rows := selectFrom(proto.CloneOf(driver), columnsOf(l.alias, width)...)
		rows.WhereClause = expression(test, columnOf(l.alias, position(width)))
		return rows
	}
	stage := &Stage{Does: "compares two sets of rows", Key: "the whole row"}
	return c.addKeyed(stage, setOf(s.Op, s.All, side("$1"), side("NOT $1")), driver.GetRangeVar(), key)
}

// stageBranches makes a UNION ALL linear.
func (c *compiler) stageBranches(union *pg.SelectStmt) (err error) {
	for _, branch := range []*pg.SelectStmt{union.Larg, union.Rarg} {
		switch {
		case err != nil || c.isLinear(branch):
		case isUnionAll(branch) && branch.LimitCount == nil && branch.LimitOffset == nil:
			branch.SortClause = nil
			err = c.stageBranches(branch)
		default:
			_, err = c.stageBranch(branch)
		}
	}
	return err
}

func (c *compiler) distinct(s *pg.SelectStmt) (*relation, error) {
	keys := distinctKeys(s)
	if len(keys) > 0 && calls(s.TargetList, c.catalog.SetReturning) {
		return nil, errCutExpansion
	}
	l := c.liftBelow(s)
	if len(keys) == 0 {
		keys, s.SortClause = valuesOf(s.TargetList), nil
	}
	stage, original := &Stage{Does: "drops duplicates", Key: c.spell(keys...)}, cloneAll(keys)
	values := slices.Concat(valuesOf(s.TargetList), distinctKeys(s))
	for _, sort := range s.SortClause {
		values = append(values, sort.GetSortBy().Node)
	}
	for _, value := range values {
		value.Node = columnOf(l.alias, l.column(value)).Node
	}
	return c.partition(stage, s, l, original)
}

// partition finishes a lift, and makes a keyed stage of the statement that is left outside it.
func (c *compiler) partition(stage *Stage, s *pg.SelectStmt, l *lift, keys []*pg.Node) (*relation, error) {
	key, err := l.key(keys)
	if err != nil {
		return nil, err
	}
	driver, err := l.finish()
	if err != nil {
		return nil, err
	}
	if s.FromClause = []*pg.Node{driver}; len(s.GroupClause) > 0 {
		s.GroupClause = append(s.GroupClause, columnOf(l.alias, key))
	}
	return c.addKeyed(stage, s, driver.GetRangeVar(), key)
}

func (c *compiler) window(s *pg.SelectStmt) (*relation, error) {
	windows := windowsOf(s)
	if err := c.checkOrder(s); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(windows, func(call *pg.FuncCall) bool {
		return calls(slices.Concat(call.Over.PartitionClause, call.Over.OrderClause), c.catalog.SetReturning)
	}) {
		return nil, &Obstacle{Construct: "a set-returning function in a window's definition", Rewrite: "call it in FROM"}
	}
	keys := slices.DeleteFunc(cloneAll(windows[0].Over.PartitionClause), func(key *pg.Node) bool {
		return len(freeIn(key)) == 0 && !c.isGrouped(selectOf(key)) || slices.ContainsFunc(windows, func(call *pg.FuncCall) bool { return indexOf(call.Over.PartitionClause, key) < 0 })
	})
	stage := &Stage{Does: "computes windows", Key: c.spell(keys...)}
	l := c.liftBelow(s)
	l.replace(s, func(node *pg.Node) bool {
		link := node.GetSubLink()
		return c.isOfGroup(node, l.inner) || node.GetGroupingFunc() != nil ||
			link != nil && !slices.ContainsFunc(all[*pg.FuncCall](link.Testexpr), func(call *pg.FuncCall) bool { return call.Over != nil })
	})
	if hasSubquery(s) {
		return nil, &Obstacle{Construct: "a window function that is compared with a subquery", Rewrite: "compute the window in a subquery of its own"}
	}
	if len(keys) > 0 {
		return c.partition(stage, s, l, keys)
	}
	rows, err := l.finish()
	if err != nil {
		return nil, err
	}
	s.FromClause, stage.Strategy, stage.Reason = []*pg.Node{rows}, InFull, unpartitionedWindow
	return c.add(stage, s)
}

// isOfGroup reports whether an expression is an aggregate or a key of a statement's groups.
func (c *compiler) isOfGroup(node *pg.Node, s *pg.SelectStmt) bool {
	return c.isAggregate(node.GetFuncCall()) || indexOf(keysIn(s.GroupClause...), node) >= 0 && len(freeIn(node)) > 0
}
