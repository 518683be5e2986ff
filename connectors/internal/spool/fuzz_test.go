package spool

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("a,,N;N;;b"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, script []byte) {
		queue := New(dir)
		defer queue.Close()
		var waiting []Entry
		pop := func() {
			entry, err := queue.Pop()
			require.NoError(t, err)
			require.Equal(t, waiting[0], entry)
			waiting = waiting[1:]
		}
		for line := range bytes.SplitSeq(script, []byte(";")) {
			row := schemas.Row{}
			for value := range bytes.SplitSeq(line, []byte(",")) {
				if row = append(row, append([]byte{}, value...)); string(value) == "N" {
					row[len(row)-1] = nil
				}
			}
			entry := Entry{Doubtful: len(line)%2 == 0, Change: contract.Change{Kind: contract.Insert, Layout: &contract.Layout{Table: string(line)}, New: row}}
			require.NoError(t, queue.Push(entry))
			if waiting = append(waiting, entry); len(line)%3 == 0 {
				pop()
			}
		}
		for queue.Len() > 0 {
			pop()
		}
		require.Empty(t, waiting)
	})
}
