package spool

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

func TestChangesComeBackAsTheyWentInWhileMoreArrive(t *testing.T) {
	queue := New(t.TempDir())
	defer queue.Close()
	first, second := &contract.Layout{Table: "1"}, &contract.Layout{Table: "1", Columns: []string{"a"}}
	tx := &contract.Transaction{ID: "7"}
	entries := []Entry{
		{Change: contract.Change{Kind: contract.Insert, Tx: tx, Layout: first, New: schemas.Row{nil, {}, []byte("x")}}},
		{Change: contract.Change{Kind: contract.Update, Tx: tx, Layout: second, Old: schemas.Row{}, New: schemas.Row{nil}, Unchanged: []int{0}, Underived: true}, Doubtful: true},
		{Change: contract.Change{Kind: contract.Delete, Tx: tx, Layout: first, Old: schemas.Row{bytes.Repeat([]byte("y"), 1<<20)}}},
	}
	for round := range 3 {
		for _, entry := range entries[round:] {
			require.NoError(t, queue.Push(entry))
		}
		for _, want := range entries[round:] {
			got, err := queue.Pop()
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
		require.Zero(t, queue.Len())
	}
}
