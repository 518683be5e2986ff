package capture

import (
	"context"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// maxStrays bounds the records in a wrong partition that one repair takes back.
const maxStrays = 100_000

// A stray is a live record that a stranger put in a partition where its key does not belong.
type stray struct {
	partition int32
	key       string
}

// beginRepair has the row store filled again from all that the topic holds, strangers' records
// included. The reconcile that follows then emits just what the topic has wrong.
func (l *loop) beginRepair(ctx context.Context, t *table, repairs int) error {
	ends, err := l.Lake.ReadableEnds(ctx, t.state)
	if err != nil {
		return err
	}
	l.markStale(t)
	t.state.Ends, t.progress.Repairs = ends, repairs
	err = l.commit(ctx)
	t.rows = nil
	return err
}

// noteStray reports whether a record is in a wrong partition, and so is no part of the row store.
func (l *loop) noteStray(t *table, record streams.Record) bool {
	if l.Lake.PartitionOf(record.Key) == record.Partition {
		return false
	}
	if t.strays == nil {
		t.strays = map[stray]bool{}
	}
	if found := (stray{record.Partition, string(record.Key)}); record.Value == nil {
		delete(t.strays, found)
	} else if len(t.strays) < maxStrays {
		t.strays[found] = true
	}
	return true
}

// retractStrays puts a tombstone after each stray. Some readers take that for the real row's, so it is stated again.
func (l *loop) retractStrays(ctx context.Context, t *table) error {
	for found := range t.strays {
		key := []byte(found.key)
		// A tombstone whose key cannot be decoded would hold its readers.
		keySchema, err := schemas.SchemaID(key)
		if err == nil && keySchema == t.codec.KeyID() {
			_, err = t.codec.DecodeKey(key)
		}
		if err != nil {
			continue
		}
		t.progress.Stale, t.state.Consistent = true, false
		l.touch(t)
		err = l.writer.AppendTo(ctx, t.state.Topic, found.partition, key, nil)
		if err == nil {
			err = l.restateKey(ctx, t, key)
		}
		if err == nil {
			err = l.commitIfFull(ctx)
		}
		if err != nil {
			return err
		}
	}
	t.strays = nil
	return nil
}
