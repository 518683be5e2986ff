package streams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/format"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// keyedFormats upgrade definitions, requests and reports, by keys such as "source/shop".
var keyedFormats = format.Steps{}

// A keyedTopic mirrors the last JSON value of each key in a compacted topic of one partition.
type keyedTopic struct {
	name     string
	cluster  *kafka.Cluster
	follower *kafka.Follower
	// lasting is true if the entries outlive the topic, to be written back.
	lasting bool

	mu      sync.RWMutex
	entries map[string]entry
	// life ends when the topic is re-created, and revisions count from the start again.
	life context.Context
	end  context.CancelFunc
}

type entry struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value"`
	// revision is the record's offset plus one, so that 0 stands for none.
	revision int64
}

func (l *Lake) openKeyed(ctx context.Context, name string, lasting bool) (*keyedTopic, error) {
	if _, err := l.cluster.Ensure(ctx, name, 1, ownTopics); err != nil {
		return nil, err
	}
	topic := &keyedTopic{name: name, cluster: l.cluster, lasting: lasting, entries: map[string]entry{}}
	topic.life, topic.end = context.WithCancel(context.Background())
	topic.follower = l.follow(l.background, name, topic)
	return topic, topic.follower.SyncSettled(ctx)
}

func (t *keyedTopic) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.lasting {
		clear(t.entries)
	}
	t.end()
	t.life, t.end = context.WithCancel(context.Background())
}

// during returns a context that ends with ctx, or with the topic's present life.
func (t *keyedTopic) during(ctx context.Context) (context.Context, context.CancelFunc) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	// Deriving from life ends it before any record of the next life is applied.
	within, cancel := context.WithCancelCause(t.life)
	stop := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	return within, func() { stop(); cancel(nil) }
}

func (t *keyedTopic) Apply(record *kgo.Record) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if record.Value == nil {
		delete(t.entries, string(record.Key))
		return nil
	}
	stored := entry{revision: record.Offset + 1}
	if err := keyedFormats.Read(string(record.Key), record.Value, &stored); errors.Is(err, format.ErrForeign) {
		return fmt.Errorf("%w; write a tombstone for its key, let Kafka compact the topic, and allow no other writer", err)
	} else if err != nil {
		return err
	}
	t.entries[string(record.Key)] = stored
	return nil
}

func (t *keyedTopic) get(key string) entry {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.entries[key]
}

// under returns the entries whose keys start with prefix, keyed by the rest.
func (t *keyedTopic) under(prefix string) map[string]entry {
	t.mu.RLock()
	defer t.mu.RUnlock()
	found := map[string]entry{}
	for key, stored := range t.entries {
		if name, matches := strings.CutPrefix(key, prefix); matches {
			found[name] = stored
		}
	}
	return found
}

// records returns every entry as it is stored.
func (t *keyedTopic) records() (records []*kgo.Record, err error) {
	entries := t.under("")
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value, err := json.Marshal(entries[key])
		if err != nil {
			return nil, err
		}
		records = append(records, &kgo.Record{Key: []byte(key), Value: value})
	}
	return records, nil
}

// put stores value under each key, or deletes them if it is nil. It returns the lowest revision written.
func (t *keyedTopic) put(ctx context.Context, value any, keys ...string) (revision int64, err error) {
	var encoded []byte
	if value != nil {
		if encoded, err = encodeEntry(value); err != nil {
			return 0, err
		}
	}
	records := make([]*kgo.Record, len(keys))
	for i, key := range keys {
		records[i] = &kgo.Record{Topic: t.name, Key: []byte(key), Value: encoded}
	}
	if err := t.cluster.Append(ctx, records...); err != nil {
		return 0, err
	}
	return records[0].Offset + 1, nil
}

func encodeEntry(value any) (encoded []byte, err error) {
	stored := entry{Format: keyedFormats.Current()}
	if stored.Value, err = json.Marshal(value); err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}
