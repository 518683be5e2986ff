package checkpoint

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func record(t *testing.T, key string, value any) *kgo.Record {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return &kgo.Record{Key: []byte(key), Value: encoded}
}

func table(t *testing.T, name string, number, end int64) *kgo.Record {
	return record(t, tableKeys+name, storedTable{formats.Current(), Table{Number: number, Ends: []int64{end}}})
}

func head(t *testing.T, number, tableNumbers int64) *kgo.Record {
	return record(t, headKey, storedHead{formats.Current(), Checkpoint{Number: number}, tableNumbers})
}

func historyOf(t *testing.T, records ...*kgo.Record) *History {
	history := NewHistory()
	for _, next := range records {
		require.NoError(t, history.Apply(next))
	}
	return history
}

// seen lists the ends of tables a and b in each checkpoint that Find offers.
func seen(history *History) (ends [][2]int64) {
	history.Find([]string{"a", "b"}, func(c Checkpoint) bool {
		ends = append(ends, [2]int64{c.Tables["a"].Ends[0], c.Tables["b"].Ends[0]})
		return false
	})
	return ends
}

func TestFindGoesBackThroughWholeCheckpointsOfItsOwnTables(t *testing.T) {
	history := historyOf(t,
		table(t, "a", 1, 10), table(t, "b", 1, 5), table(t, "c", 1, 0), head(t, 1, 3),
		table(t, "a", 2, 20), head(t, 2, 4),
		table(t, "c", 3, 9), head(t, 3, 6),
		table(t, "b", 4, 7), head(t, 4, 9),
		table(t, "a", 5, 30))
	require.Equal(t, [][2]int64{{20, 7}, {20, 5}, {10, 5}}, seen(history))
	require.Equal(t, int64(4), history.Newest().Number)
}

func TestHeadThatLostATableToCompactionIsNotOffered(t *testing.T) {
	history := historyOf(t,
		table(t, "a", 1, 10), table(t, "b", 1, 5), head(t, 1, 2),
		// Checkpoint 2 moved both tables, and b's record is gone.
		table(t, "a", 2, 20), head(t, 2, 4),
		table(t, "b", 3, 7), head(t, 3, 5))
	require.Equal(t, [][2]int64{{20, 7}}, seen(history))
}

func TestNewerFormatIsRefused(t *testing.T) {
	require.ErrorContains(t, NewHistory().Apply(record(t, headKey, storedHead{Format: formats.Current() + 1})), "upgrade")
}
