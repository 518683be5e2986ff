package access

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPagesShowOutcomesWhoseFirstRecordIsGone(t *testing.T) {
	// a and d have lost their first records, b outlasts c, and f is still running.
	log := strings.Fields("a:done b:unknown c:unknown c:refused d:denied e:unknown b:done e:done f:unknown")
	for limit := 1; limit <= 7; limit++ {
		var shown []string
		for filter := (Filter{Limit: limit}); ; {
			found := page{filter: filter, ended: map[string]Entry{}}
			for offset, record := range slices.Backward(log) {
				key, outcome, _ := strings.Cut(record, ":")
				value, err := json.Marshal(storedEntry{auditFormat, Entry{Change: Change{Subject: key}, Outcome: outcome}})
				require.NoError(t, err)
				if !found.visit(int64(offset), []byte(key), value) {
					break
				}
			}
			entries := found.finish()
			require.LessOrEqual(t, len(entries), limit)
			if len(entries) == 0 {
				break
			}
			for _, entry := range entries {
				shown, filter.Before = append(shown, fmt.Sprint(entry.Number, entry.Subject, ":", entry.Outcome)), entry.Number
			}
		}
		require.Equal(t, strings.Fields("9f:unknown 6e:done 5d:denied 3c:refused 2b:done 1a:done"), shown, "in pages of %d", limit)
	}
}
