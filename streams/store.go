package streams

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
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
	err := s.lake.definitions.follower.Sync(ctx)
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
// It returns once this node sees the result.
func (s Store[T]) Update(ctx context.Context, name string, change func(present *T) (*T, error)) error {
	s.lake.editing.Lock()
	defer s.lake.editing.Unlock()
	topic := s.lake.definitions
	if err := topic.follower.Sync(ctx); err != nil {
		return err
	}
	var present *T
	if found, exists := s.Get(name); exists {
		present = &found
	}
	changed, err := change(present)
	if err != nil {
		return err
	}
	var value any
	if changed != nil {
		value = changed
	}
	if _, err := topic.put(ctx, value, s.prefix+name); err != nil {
		return err
	}
	return topic.follower.Sync(ctx)
}

func decodeEntry[T any](stored entry) (value T, found bool) {
	found = stored.revision > 0 && json.Unmarshal(stored.Value, &value) == nil
	return value, found
}
