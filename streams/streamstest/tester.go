// Package streamstest runs a Go processor in a test, with no broker and no warehouse.
//
// It is the code that a server runs, on several partitions, and each state is stored and read back
// between two changes.
package streamstest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/streams/internal/graph"
)

// A Tester is a processor, whose output rows have type O, with its tables in memory.
type Tester[O any] struct {
	t          testing.TB
	processor  *streams.Processor
	simulation *graph.Simulation
	rows       map[place]any
}

type place struct{ table, id string }

// New starts a processor on empty tables.
func New[O any](t testing.TB, processor *streams.Processor) *Tester[O] {
	t.Helper()
	simulation, err := graph.Simulate(processor)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = simulation.Close() })
	return &Tester[O]{t, processor, simulation, map[place]any{}}
}

// Put inserts or updates the row of a table, such as "shop.orders", whose primary key is id.
// row is a struct. A column for which it has no field is NULL.
func (t *Tester[O]) Put(table string, id, row any) {
	t.t.Helper()
	at := place{table, fmt.Sprint(id)}
	if t.rows[at] = row; row == nil {
		delete(t.rows, at)
	}
	if err := t.simulation.Put(table, at.id, row); err != nil {
		t.t.Fatal(err)
	}
}

// Delete deletes a row.
func (t *Tester[O]) Delete(table string, id any) {
	t.t.Helper()
	t.Put(table, id, nil)
}

// Fault returns what would hold the view at its last good rows, or nil.
func (t *Tester[O]) Fault() error { return t.simulation.Fault() }

// Rows returns the view's rows, and fails the test if there is a Fault.
// One key's rows are together and in order. The order of keys is fixed, but means nothing.
func (t *Tester[O]) Rows() []O {
	t.t.Helper()
	pointers, err := t.simulation.Rows()
	if err == nil {
		err = t.Fault()
	}
	if err != nil {
		t.t.Fatal(err)
	}
	rows := make([]O, len(pointers))
	for i, pointer := range pointers {
		row, fits := pointer.(*O)
		if !fits {
			t.t.Fatalf("the processor's rows are %T, and the tester was made for %T", pointer, row)
		}
		rows[i] = *row
	}
	return rows
}

// Rebuilt returns the rows that a rebuild could give: from the present rows alone, in another order.
// They differ from Rows if a fold depends on order or on history.
func (t *Tester[O]) Rebuilt() []O {
	t.t.Helper()
	fresh := New[O](t.t, t.processor)
	backwards := func(a, b place) int { return strings.Compare(b.id+b.table, a.id+a.table) }
	for _, at := range slices.SortedFunc(maps.Keys(t.rows), backwards) {
		fresh.Put(at.table, at.id, t.rows[at])
	}
	return fresh.Rows()
}
