package checkpoint

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Whatever the topic holds, both of its readers refuse the same records and agree on each whole checkpoint, and a search ends.
func FuzzTopic(f *testing.F) {
	f.Add([]byte(`table/a {"format":1,"number":1,"ends":[1,2],"consistent":true}
head {"format":1,"number":1,"table_numbers":1,"sequence":3}
table/b {"format":1,"number":2,"ends":[4],"progress":{}}
head {"format":1,"number":2,"table_numbers":3}
head {"format":2}`))
	f.Fuzz(func(t *testing.T, topic []byte) {
		history, replay := NewHistory(), NewReplay(nil)
		for line := range bytes.Lines(topic) {
			key, value, _ := bytes.Cut(line, []byte(" "))
			whole, err := replay.Apply(key, value)
			require.Equal(t, err, history.Apply(&kgo.Record{Key: key, Value: value}))
			if whole {
				require.Equal(t, replay.Checkpoint, history.Newest())
			}
		}
		offered := 0
		history.Find([]string{"a"}, func(Checkpoint) bool {
			offered++
			require.LessOrEqual(t, offered, len(topic), "the search goes round")
			return false
		})
	})
}
