package plan

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// maxGroupingSets allows a CUBE of four keys.
const maxGroupingSets = 16

var errTooManySets = &Obstacle{Construct: fmt.Sprintf("more than %d grouping sets", maxGroupingSets), Rewrite: "split it into several views"}

func hasGroupingSets(s *pg.SelectStmt) bool {
	return slices.ContainsFunc(s.GroupClause, func(node *pg.Node) bool { return node.GetGroupingSet() != nil })
}

// keysIn returns the expressions in a GROUP BY, once each, with its sets and lists taken apart.
func keysIn(items ...*pg.Node) (keys []*pg.Node) {
	for _, item := range items {
		found := []*pg.Node{item}
		if set := item.GetGroupingSet(); set != nil {
			found = keysIn(set.Content...)
		} else if row := item.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			found = keysIn(row.Args...)
		}
		for _, key := range found {
			if indexOf(keys, key) < 0 {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// setsOf spells out one item of a GROUP BY. It may stop once it has more than maxGroupingSets.
func setsOf(item *pg.Node) (sets [][]*pg.Node) {
	switch set := item.GetGroupingSet(); set.GetKind() {
	case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
		for length := range len(set.Content) + 1 {
			sets = append(sets, keysIn(set.Content[:length]...))
		}
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		sets = [][]*pg.Node{nil}
		for _, part := range set.Content {
			sets = crossSets(sets, [][]*pg.Node{nil, keysIn(part)})
		}
	case pg.GroupingSetKind_GROUPING_SET_SETS:
		for _, part := range set.Content {
			sets = append(sets, setsOf(part)...)
		}
	default:
		sets = [][]*pg.Node{keysIn(item)}
	}
	return sets
}

func crossSets(left, right [][]*pg.Node) (sets [][]*pg.Node) {
	for _, one := range left {
		for _, other := range right {
			if sets = append(sets, keysIn(slices.Concat(one, other)...)); len(sets) > maxGroupingSets {
				return sets
			}
		}
	}
	return sets
}

// groupingSets returns the keys of each GROUP BY that a statement stands for.
func groupingSets(s *pg.SelectStmt) ([][]*pg.Node, error) {
	sets := [][]*pg.Node{nil}
	for _, item := range s.GroupClause {
		if sets = crossSets(sets, setsOf(item)); len(sets) > maxGroupingSets {
			return nil, errTooManySets
		}
	}
	var kept [][]*pg.Node
	for _, set := range sets {
		same := func(other []*pg.Node) bool {
			return len(other) == len(set) && len(keysIn(slices.Concat(set, other)...)) == len(set)
		}
		if !s.GroupDistinct || !slices.ContainsFunc(kept, same) {
			kept = append(kept, set)
		}
	}
	return kept, nil
}

// groupBySets keeps the groups of each set in a stage, and applies the rest of the statement to their UNION ALL.
func (c *compiler) groupBySets(s *pg.SelectStmt) (*relation, error) {
	keys := list(keysIn(s.GroupClause...)...)
	if hasSubquery(keys) || calls(keys.Items, c.catalog.SetReturning) ||
		slices.ContainsFunc(keys.Items, func(key *pg.Node) bool { return len(freeIn(key)) == 0 || isWholeRow(key) }) ||
		slices.ContainsFunc(c.aggregatesOf(s), func(call *pg.FuncCall) bool { return hasSubquery(call) }) {
		return nil, &Obstacle{Construct: "grouping sets over a constant, a whole row, a subquery or a set-returning function", Rewrite: "compute that in a subquery in FROM"}
	}
	if !c.isLinear(list(append(slices.Clone(s.FromClause), s.WhereClause)...)) {
		// Each set reads the rows, and this part is to be planned only once.
		conditions := conjuncts(s.WhereClause)
		s.WhereClause = nil
		if err := c.extract(s, s.FromClause[0], conditions); err != nil {
			return nil, err
		}
	}
	sets, err := groupingSets(s)
	if err != nil {
		return nil, err
	}
	having := s.HavingClause
	l := c.liftBelow(s)
	s.WhereClause, l.inner.HavingClause = having, nil
	l.replace(s, func(node *pg.Node) bool { return c.isOfGroup(node, l.inner) || node.GetGroupingFunc() != nil })
	if len(c.aggregatesOf(l.inner)) == 0 {
		l.keepGrouped()
	}

	// The set that has every key comes first, to give the NULLs of the others their types.
	every := keysIn(l.inner.GroupClause...)
	slices.SortStableFunc(sets, func(a, b []*pg.Node) int { return len(b) - len(a) })
	var union *pg.SelectStmt
	if len(sets[0]) < len(every) {
		none := proto.CloneOf(l.inner)
		none.WhereClause = expression("false")
		if union, err = c.groupBySet(none, every); err != nil {
			return nil, err
		}
	}
	for _, set := range sets {
		branch, err := c.groupBySet(proto.CloneOf(l.inner), set)
		if err != nil {
			return nil, err
		}
		if union != nil {
			branch = setOf(pg.SetOperation_SETOP_UNION, true, union, branch)
		}
		union = branch
	}
	columns := positions(len(l.inner.TargetList))
	c.items[l.alias].columns, s.FromClause = columns, []*pg.Node{derivedTable(union, l.alias, columns)}
	return c.rows(s)
}

// groupBySet takes a statement whose results are keys, aggregates and calls of GROUPING. It makes a stage of
// one set's groups, and returns the query that gives those results from it.
func (c *compiler) groupBySet(s *pg.SelectStmt, set []*pg.Node) (*pg.SelectStmt, error) {
	every, results := keysIn(s.GroupClause...), valuesOf(s.TargetList)
	s.TargetList, s.GroupClause, s.GroupDistinct = nil, cloneAll(set), false
	l := c.newLift(s)
	for i, result := range results {
		switch {
		case result.GetGroupingFunc() != nil:
			var absent int64
			for _, key := range result.GetGroupingFunc().Args {
				if absent <<= 1; indexOf(set, key) < 0 {
					absent++
				}
			}
			results[i] = expression(fmt.Sprint(absent))
		case indexOf(every, result) >= 0 && indexOf(set, result) < 0:
			results[i] = expression("NULL")
		default:
			results[i] = columnOf(l.alias, l.column(result))
		}
	}
	groups, err := l.finish()
	return selectFrom(groups, results...), err
}
