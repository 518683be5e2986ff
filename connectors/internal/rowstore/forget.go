package rowstore

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Forget removes all that is stored for a source, unless one of that name is being captured again.
func (s *Store) Forget(ctx context.Context, source string) error {
	return s.Use(ctx, func(ctx context.Context) error { return s.forget(ctx, hashed(source)) })
}

// ForgetAllBut is Forget for every other source, such as one that was removed while this node was down.
func (s *Store) ForgetAllBut(ctx context.Context, sources []string) error {
	return s.Use(ctx, func(ctx context.Context) error {
		stored, err := s.prefixes()
		for _, prefix := range stored {
			if !slices.ContainsFunc(sources, func(name string) bool { return bytes.Equal(hashed(name), prefix) }) {
				err = errors.Join(err, s.forget(ctx, prefix))
			}
		}
		return err
	})
}

func (s *Store) prefixes() (found [][]byte, err error) {
	entries, err := s.db.NewIter(nil)
	if err != nil {
		return nil, err
	}
	for valid := entries.First(); valid; valid = entries.SeekGE(after(found[len(found)-1])) {
		found = append(found, bytes.Clone(entries.Key()[:prefixBytes]))
	}
	return found, entries.Close()
}

func (s *Store) forget(ctx context.Context, prefix []byte) error {
	s.opening.Lock()
	if s.sessions[string(prefix)] > 0 {
		s.opening.Unlock()
		return nil
	}
	err := s.db.DeleteRange(prefix, after(prefix), pebble.NoSync)
	s.opening.Unlock()
	if err != nil {
		return err
	}
	return s.db.Compact(ctx, prefix, after(prefix), false)
}

func (s *Store) countSession(prefix []byte, change int) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.sessions[string(prefix)] += change; s.sessions[string(prefix)] == 0 {
		delete(s.sessions, string(prefix))
	}
}
