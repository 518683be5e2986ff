package graph

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// The first byte of a key in the group table. These are a stored format.
const (
	// rowKind, an edge and a ledger key give the row's key and its columns.
	rowKind = 'r'
	// groupKind and a key give the key's state.
	groupKind = 'g'
	// joinedKind, an edge, a key and a ledger key give the columns of a joined or looked-up row.
	joinedKind = 'j'
	// readerKind, an edge, a lookup's key and a key say that this key's output used that lookup.
	readerKind = 'l'
	// pendingKind, an edge and a lookup's key give the reader from which outputs must still be made again.
	pendingKind = 'p'
	// faultKind and the key of a row or group give what is wrong with it.
	faultKind = 'f'
	// stampKind is local, and never in Kafka.
	stampKind = 's'
)

// ErrDamaged marks any failure to read a store: a file that is cut short or gone fails no checksum.
var ErrDamaged = errors.New("the processor's local state is damaged")

// A Store is one partition of a group table, with changes that it can read before they are committed.
type Store struct {
	db     *pebble.DB
	batch  *pebble.Batch
	prefix []byte
	// changed has the values since the last Commit. Nil is a delete.
	changed map[string][]byte
}

// NewStore returns a partition's share of db.
func NewStore(db *pebble.DB, partition int) *Store {
	return &Store{db: db, batch: db.NewIndexedBatch(), prefix: binary.BigEndian.AppendUint16(nil, uint16(partition)), changed: map[string][]byte{}}
}

func (s *Store) local(key []byte) []byte { return slices.Concat(s.prefix, key) }

// get returns nil for none.
func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.batch.Get(s.local(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer closer.Close()
	return append([]byte{}, value...), nil
}

// Set keeps value, which is nil for a delete. Pebble's batches fail only once they are closed or 4 GB in size.
func (s *Store) Set(key, value []byte) {
	if s.changed[string(key)] = value; value == nil {
		_ = s.batch.Delete(s.local(key), nil)
	} else {
		_ = s.batch.Set(s.local(key), value, nil)
	}
}

// An entry is a stored value, under what follows a scan's prefix.
type entry struct{ rest, value []byte }

// scan returns up to limit entries whose keys start with prefix, from the one that goes on with from.
func (s *Store) scan(prefix, from []byte, limit int) ([]entry, error) {
	start := s.local(prefix)
	entries, err := s.batch.NewIter(&pebble.IterOptions{LowerBound: slices.Concat(start, from), UpperBound: successor(start)})
	if err != nil {
		return nil, err
	}
	var found []entry
	for entries.First(); entries.Valid() && len(found) < limit; entries.Next() {
		found = append(found, entry{bytes.Clone(entries.Key()[len(start):]), append([]byte{}, entries.Value()...)})
	}
	if err := entries.Close(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return found, nil
}

// successor is the first key that does not start with prefix, which has a byte below 0xff.
func successor(prefix []byte) []byte {
	last := len(prefix) - 1
	for prefix[last] == 0xff {
		last--
	}
	return append(bytes.Clone(prefix[:last]), prefix[last]+1)
}

// Changed returns the values since the last Commit, by key. Nil is a delete.
func (s *Store) Changed() map[string][]byte { return s.changed }

// Bytes is the size of the uncommitted changes.
func (s *Store) Bytes() int { return s.batch.Len() }

// Stamp returns what the last Commit was given, or nil.
func (s *Store) Stamp() ([]byte, error) { return s.get([]byte{stampKind}) }

// Commit stores the changes on the local disk, with a note of how far they go.
func (s *Store) Commit(stamp []byte) error {
	s.Set([]byte{stampKind}, stamp)
	if err := s.batch.Commit(pebble.NoSync); err != nil {
		return fmt.Errorf("write the processor's state: %w; check the disk of the --data folder", err)
	}
	s.Close()
	s.batch, s.changed = s.db.NewIndexedBatch(), map[string][]byte{}
	return nil
}

// Clear removes all that is committed.
func (s *Store) Clear() error { return s.db.DeleteRange(s.prefix, successor(s.prefix), pebble.NoSync) }

// Close drops the uncommitted changes.
func (s *Store) Close() { _ = s.batch.Close() }
