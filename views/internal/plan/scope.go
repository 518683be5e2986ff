package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// An item is one table or subquery in a FROM clause.
type item struct {
	name    string
	columns []itemColumn
	key     []string // a table's primary key, under the names that the query uses
	uses    []*use   // the tables in it
}

type itemColumn struct {
	name    string
	origins []origin // one for each branch of a UNION ALL that computes it from a single table
}

// A use is one mention of an input.
type use struct {
	input  int
	joined bool
}

// An origin is an expression over the stored columns of one table.
type origin struct {
	use        *use
	expression *pg.Node
}

// A scope is the items that an expression can see, innermost last.
type scope []*item

func (it *item) column(name string) *itemColumn {
	for i := range it.columns {
		if it.columns[i].name == name {
			return &it.columns[i]
		}
	}
	return nil
}

// owner returns the item that a column belongs to, or nil if that is not certain.
func (s scope) owner(column *pg.ColumnRef) *item {
	parts := names(column.Fields)
	var owner *item
	for _, candidate := range slices.Backward(s) {
		switch {
		case len(parts) == 2 && candidate.name == parts[0]:
			return candidate
		case len(parts) == 1 && candidate.column(parts[0]) != nil:
			if owner != nil {
				return nil
			}
			owner = candidate
		}
	}
	return owner
}

func (s scope) columnOrigins(column *pg.ColumnRef) []origin {
	if owner := s.owner(column); owner != nil {
		if found := owner.column(lastName(column.Fields)); found != nil {
			return found.origins
		}
	}
	return nil
}

// origins restates an expression over each single table that it can be computed from.
func (s scope) origins(expression *pg.Node) []origin {
	columns := all[*pg.ColumnRef](expression)
	if len(columns) == 0 {
		return nil
	}
	var origins []origin
	for _, candidate := range s.columnOrigins(columns[0]) {
		if restated := s.restate(expression, candidate.use); restated != nil {
			origins = append(origins, origin{candidate.use, restated})
		}
	}
	return origins
}

// maxRestated stops subqueries that each use a column twice from doubling an expression without end. It would only have been an index.
const maxRestated = 2000

// restate returns nil if the expression also reads something other than the table.
func (s scope) restate(expression *pg.Node, table *use) *pg.Node {
	restated, complete, parts := proto.CloneOf(expression), true, 0
	walk(restated, func(message proto.Message) bool {
		node, ok := message.(*pg.Node)
		if !ok || node.GetColumnRef() == nil {
			return true
		}
		origins := s.columnOrigins(node.GetColumnRef())
		if i := slices.IndexFunc(origins, func(o origin) bool { return o.use == table }); i >= 0 && parts <= maxRestated {
			parts += len(all[*pg.Node](origins[i].expression))
			node.Node = proto.CloneOf(origins[i].expression).Node
		} else {
			complete = false
		}
		return false
	})
	if !complete {
		return nil
	}
	return restated
}
