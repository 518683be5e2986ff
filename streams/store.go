package streams

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Store holds the definitions of one kind, such as sources, as JSON in a compacted topic.
type Store[T any] struct {
	lake   *Lake
	prefix string
}

// NewStore returns the store of the named kind.
func NewStore[T any](lake *Lake, kind string) Store[T] { return Store[T]{lake, kind + "/"} }

// Get returns one definition as this node last saw it.
func (s Store[T]) Get(name string) (T, bool) {
	return decodeEntry[T](s.lake.definitions.get(s.prefix + name))
}

// Latest is Get, once this node has seen every change that was made before the call.
func (s Store[T]) Latest(ctx context.Context, name string) (T, bool, error) {
	err := s.lake.definitions.follower.SyncSettled(ctx)
	definition, exists := s.Get(name)
	return definition, exists, err
}

// All returns every definition, in the order of their names.
func (s Store[T]) All() []T {
	entries := s.lake.definitions.under(s.prefix)
	all := make([]T, 0, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if definition, ok := decodeEntry[T](entries[name]); ok {
			all = append(all, definition)
		}
	}
	return all
}

// Update stores what change makes of the present definition. Nil stands for none, both ways.
// It returns once any node would see the result. change is called again if another node has written meanwhile.
func (s Store[T]) Update(ctx context.Context, name string, change func(present *T) (*T, error)) error {
	topic, key := s.lake.definitions, s.prefix+name
	return s.lake.edit(ctx, func() (*kgo.Record, error) {
		stored := topic.get(key)
		var present *T
		if found, exists := decodeEntry[T](stored); exists {
			present = &found
		}
		changed, err := change(present)
		if err != nil || changed == nil && stored.revision == 0 {
			return nil, err
		}
		record := &kgo.Record{Topic: topic.name, Key: []byte(key)}
		if changed == nil {
			return record, nil
		}
		value, err := json.Marshal(changed)
		if err == nil {
			value, err = s.lake.shareSecrets(ctx, stored.Value, value)
		}
		if err != nil || bytes.Equal(value, stored.Value) {
			return nil, err
		}
		record.Value, err = encodeEntry(json.RawMessage(value))
		return record, err
	})
}

func decodeEntry[T any](stored entry) (value T, found bool) {
	found = stored.revision > 0 && json.Unmarshal(stored.Value, &value) == nil
	return value, found
}
