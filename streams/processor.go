package streams

import (
	"encoding/json"
	"reflect"

	"github.com/data-sponge/datasponge/streams/internal/graph"
)

type (
	// A Processor is one version of a view whose rows come from Go code. Output makes it, and
	// cmd.WithProcessor puts it in a server.
	Processor = graph.Processor
	// A Scope is one key while its output is being made. It is valid until that function returns.
	Scope = graph.Scope
)

// A Graph declares a processor that keeps a state of type S for each key of type K.
//
// Both are stored as JSON, so their fields must be exported. A key's state starts as the zero
// value with the key's first input row, and is forgotten with its last.
//
// Rows are structs with a field for each column that is used. StudentID stands for student_id,
// unless a tag such as `db:"studentId"` names another. A field for a column that can be NULL is a pointer.
//
// The functions in a graph run side by side for different keys, and may run again after a crash.
// They must have no effect but their result.
type Graph[K comparable, S any] struct{ spec graph.Spec }

// NewGraph starts to declare the processor behind views.<name>_v<version>.
func NewGraph[K comparable, S any](name string, version int) *Graph[K, S] {
	return &Graph[K, S]{graph.Spec{Name: name, Version: version, Key: reflect.TypeFor[K](), State: reflect.TypeFor[S]()}}
}

// Index asks for an index on those columns of the output.
func (g *Graph[K, S]) Index(columns ...string) { g.spec.Indexes = append(g.spec.Indexes, columns) }

// Grant lets a warehouse role read the output.
func (g *Graph[K, S]) Grant(role string) { g.spec.Grants = append(g.spec.Grants, role) }

// PlaceOn keeps the output in a named warehouse. Without it, a new version goes where the promoted one is.
func (g *Graph[K, S]) PlaceOn(warehouse string) { g.spec.Warehouse = warehouse }

// Input groups the rows of a ledger table, named as in SQL, by key, and folds each change into that key's state.
//
// before is nil for a row that comes to the key, and after for one that leaves it. A row whose key
// changes leaves one and comes to another. One row's changes come in order, and other rows' in any order.
func Input[K comparable, S, R any](g *Graph[K, S], table string, key func(R) K, fold func(state *S, before, after *R)) {
	edge := newEdge(graph.Input, table, key)
	edge.Fold = func(state, before, after any) { fold(state.(*S), before.(*R), after.(*R)) }
	g.spec.Edges = append(g.spec.Edges, edge)
}

// Join keeps a table's rows beside the state of their key. In the output function, the result
// returns those of the scope's key. When one changes, that key's output is made again.
func Join[K comparable, S, R any](g *Graph[K, S], table string, key func(R) K) func(*Scope) []R {
	edge := len(g.spec.Edges)
	g.spec.Edges = append(g.spec.Edges, newEdge(graph.Join, table, key))
	return func(scope *Scope) (rows []R) {
		for _, row := range graph.Joined(scope, edge) {
			rows = append(rows, *row.(*R))
		}
		return rows
	}
}

// Lookup keeps a copy of a table in every partition, by a unique key of its own. In the output function,
// the result finds a row. When that row comes, changes or goes, each output that asked for it is made again.
func Lookup[K, L comparable, S, R any](g *Graph[K, S], table string, key func(R) L) func(*Scope, L) (R, bool) {
	edge := len(g.spec.Edges)
	g.spec.Edges = append(g.spec.Edges, newEdge(graph.Lookup, table, key))
	return func(scope *Scope, key L) (row R, found bool) {
		if pointer, found := graph.LookUp(scope, edge, key).(*R); found {
			return *pointer, true
		}
		return row, false
	}
}

func newEdge[R any, K comparable](role graph.Role, name string, key func(R) K) graph.Edge {
	source, table := SplitName(name)
	return graph.Edge{
		Role: role, Source: source, Table: table, Row: reflect.TypeFor[R](), Key: reflect.TypeFor[K](),
		KeyOf: func(row any) any { return key(*row.(*R)) },
	}
}

// Output finishes a graph with the function that turns a key's state into its rows of the view.
// An error from rows holds the view at its last good rows, until the key's next output succeeds.
//
// Output panics, with the cause and the cure, if a name or a type in the graph cannot be used.
func Output[K comparable, S, O any](g *Graph[K, S], rows func(scope *Scope, key K, state S) ([]O, error)) *Processor {
	spec := g.spec
	spec.Row = reflect.TypeFor[O]()
	spec.Output = func(scope *Scope, encoded []byte, state any) ([]any, error) {
		var key K
		if err := json.Unmarshal(encoded, &key); err != nil {
			return nil, err
		}
		typed, err := rows(scope, key, *state.(*S))
		values := make([]any, len(typed))
		for i, row := range typed {
			values[i] = row
		}
		return values, err
	}
	processor, err := graph.New(spec)
	if err == nil {
		err = CheckName("processor", spec.Name)
	}
	if err != nil {
		panic(err)
	}
	return processor
}
