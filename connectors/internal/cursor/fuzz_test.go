package cursor

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

func FuzzStoredCursor(f *testing.F) {
	f.Add([]byte(`{"from":{"stamp":5,"count":1},"highest":{"stamp":9,"count":2},"open":{"1/2":{"stamp":1}}}`), []byte("2024-02-29 10:00:00.5+00"), []byte("7"))
	f.Fuzz(func(t *testing.T, stored, stamp, count []byte) {
		var previous *Cursor
		if json.Unmarshal(stored, &previous) != nil {
			return
		}
		columns := Columns{stamp: "at", counter: "id", counterAt: 1, zoned: true, overlap: time.Minute}
		moment := contract.Moment{Now: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), Open: map[string]bool{"3/4": true}}
		next := columns.Advance(previous, moment, columns.Raise(previous.Reached(), []schemas.Row{{stamp, count}}))
		require.Equal(t, next.Highest, next.Highest.latest(previous.Reached()), "the highest mark went back")
		encoded, err := json.Marshal(next)
		require.NoError(t, err)
		var again *Cursor
		require.NoError(t, json.Unmarshal(encoded, &again))
		require.Equal(t, columns.Window(next, moment), columns.Window(again, moment))
	})
}
