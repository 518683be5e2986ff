package plan

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// A lift moves the inner part of a query into a stage. The parts that stay outside then read its table.
type lift struct {
	*compiler
	inner *pg.SelectStmt
	// alias is the outer part's name for the stage, and moved the aliases that are now inside it.
	alias string
	moved []string
	err   error
}

// newLift takes an inner query whose results are still to be chosen.
func (c *compiler) newLift(inner *pg.SelectStmt) *lift {
	return &lift{compiler: c, inner: inner, alias: c.newAlias("", nil), moved: definedIn(list(inner.FromClause...))}
}

// liftBelow moves all of a statement but its results, DISTINCT and ordering.
func (c *compiler) liftBelow(s *pg.SelectStmt) *lift {
	inner := selectOf()
	inner.FromClause, inner.WhereClause, inner.GroupClause, inner.GroupDistinct, inner.HavingClause = s.FromClause, s.WhereClause, s.GroupClause, s.GroupDistinct, s.HavingClause
	s.FromClause, s.WhereClause, s.GroupClause, s.GroupDistinct, s.HavingClause = nil, nil, nil, false, nil
	return c.newLift(inner)
}

// column makes an expression a result of the stage, and returns the name of its column.
func (l *lift) column(value *pg.Node) string {
	value = proto.CloneOf(value)
	if isWholeRow(value) {
		if l.items[names(value.GetColumnRef().Fields)[0]].table == "" {
			l.err = errWholeRow
		}
		// By itself, a star would be expanded.
		value = expression("COALESCE($1)", value)
	}
	at := indexOf(valuesOf(l.inner.TargetList), value)
	if at < 0 {
		at, l.inner.TargetList = len(l.inner.TargetList), append(l.inner.TargetList, targetOf(value))
	}
	return position(at)
}

var errWholeRow = &Obstacle{Construct: "a whole row of a subquery that must be kept between stages", Rewrite: "name its columns, as in jsonb_build_object('id', x.id)"}

// replace makes the outer part read the stage in place of each column that has moved, and of
// each expression that takes accepts. It offers takes nothing from inside a subquery.
func (l *lift) replace(outer proto.Message, takes func(*pg.Node) bool) {
	eachNode(outer, func(node *pg.Node) bool {
		column := node.GetColumnRef()
		if column != nil && slices.Contains(l.moved, names(column.Fields)[0]) || takes != nil && takes(node) {
			node.Node = columnOf(l.alias, l.column(node)).Node
			return false
		}
		if subquery := node.GetSelectStmt(); subquery != nil && takes != nil {
			l.replace(subquery, nil)
			return false
		}
		return true
	})
}

// key adds a result that is the same for equal keys, and returns its column. Keys that cannot be
// hashed are left out of it, which only makes more of them share one.
func (l *lift) key(keys []*pg.Node) (string, error) {
	for i := 0; i < len(keys); i++ {
		if row := keys[i].GetRowExpr(); row != nil {
			keys = slices.Concat(keys, row.Args)
		}
	}
	kinds, err := l.kindsOf(l.inner, keys)
	if err != nil {
		return "", err
	}
	parts := []string{"0"}
	for i, kind := range kinds {
		switch {
		case isWholeRow(keys[i]):
		case kind.OneSpelling:
			parts = append(parts, fmt.Sprintf("($%d)::text", i+1))
		case kind.Hashable:
			parts = append(parts, fmt.Sprintf("$%d", i+1))
		}
	}
	return l.column(expression("hash_record_extended(ROW("+strings.Join(parts, ", ")+"), 0)", keys...)), nil
}

// kindsOf asks what kinds some expressions would be as results of a statement.
func (c *compiler) kindsOf(s *pg.SelectStmt, values []*pg.Node) ([]ColumnKind, error) {
	probe := proto.CloneOf(s)
	for _, value := range values {
		if isWholeRow(value) {
			value = expression("COALESCE($1)", value)
		}
		probe.TargetList = append(probe.TargetList, targetOf(value))
	}
	sql, err := deparse(probe)
	if err != nil {
		return nil, err
	}
	kinds, err := c.builder.Describe(sql)
	if err != nil {
		return nil, err
	}
	return kinds[len(kinds)-len(values):], nil
}

// finish makes the stage, and returns the FROM item by which the outer part reads it.
func (l *lift) finish() (*pg.Node, error) {
	if l.err != nil {
		return nil, l.err
	}
	if len(l.inner.TargetList) == 0 {
		l.column(expression("true"))
	}
	made, err := l.compile(l.inner)
	if err != nil {
		return nil, err
	}
	return l.use(made, l.alias), nil
}

func (c *compiler) use(made *relation, alias string) *pg.Node {
	c.items[alias] = &fromItem{made.Columns, made.Name}
	table := &pg.RangeVar{Schemaname: made.schema, Relname: made.Name, Inh: true, Relpersistence: "p", Alias: &pg.Alias{Aliasname: alias}}
	return &pg.Node{Node: &pg.Node_RangeVar{RangeVar: table}}
}

// extract replaces one of a statement's FROM items by a stage of its rows that meet the conditions.
// The stage also computes the given parts of the statement.
func (c *compiler) extract(s *pg.SelectStmt, item *pg.Node, conditions []*pg.Node, computed ...*pg.Node) error {
	if table := item.GetRangeVar(); table != nil && c.relations[table.Relname].staged && len(conditions)+len(computed) == 0 {
		return nil
	}
	inner := selectFrom(&pg.Node{Node: item.Node})
	if inner.WhereClause = conjunction(conditions); len(freeIn(inner)) > 0 {
		return obstacle("an outer join or a grouping that a LATERAL reference reaches out of")
	}
	item.Node = nil
	l := c.newLift(inner)
	l.replace(s, func(node *pg.Node) bool { return slices.Contains(computed, node) })
	staged, err := l.finish()
	item.Node = staged.GetNode()
	return err
}

// stageSubquery makes a stage of a subquery that has no outer reference.
func (c *compiler) stageSubquery(subquery *pg.SelectStmt) (made *relation, err error) {
	original := c.writtenOut[subquery]
	if made = c.shared[original]; made != nil {
		return made, nil
	}
	if made, err = c.compile(subquery); err == nil && original != nil {
		c.shared[original] = made
	}
	return made, err
}

// stageDerived replaces a subquery in a statement's FROM clause by a stage.
func (c *compiler) stageDerived(s *pg.SelectStmt, item *pg.Node) error {
	subquery, alias := item.GetRangeSubselect().Subquery.GetSelectStmt(), item.GetRangeSubselect().Alias.Aliasname
	if c.needsOrder && isSorted(subquery) {
		return errOrderMatters
	}
	columns := c.items[alias].columns
	made, err := c.stageSubquery(subquery)
	if err != nil {
		return err
	}
	item.Node = c.use(made, alias).Node
	for _, column := range all[*pg.ColumnRef](s) {
		if parts := names(column.Fields); parts[0] == alias {
			at := slices.Index(columns, parts[1])
			if at < 0 {
				return errWholeRow
			}
			column.Fields[1] = pg.MakeStrNode(position(at))
		}
	}
	return nil
}

// stageBranch replaces a subquery by one that reads a stage of it.
func (c *compiler) stageBranch(subquery *pg.SelectStmt) (*relation, error) {
	width := widthOf(subquery)
	made, err := c.stageSubquery(subquery)
	if err == nil {
		alias := c.newAlias("", nil)
		become(subquery, selectFrom(c.use(made, alias), columnsOf(alias, width)...))
		delete(c.writtenOut, subquery)
	}
	return made, err
}
