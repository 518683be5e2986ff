package streams

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/decode"
)

type decoded struct {
	codec  *schemas.Codec
	change schemas.Change
}

// Changes visits a table's changes from the offsets from up to table.Ends, in the order in which
// they were captured. It leaves out tombstones, and records that were set aside.
func (l *Lake) Changes(ctx context.Context, table TableState, from []int64, visit func(*schemas.Codec, schemas.Change) error) error {
	type head struct {
		decoded
		next func() (decoded, error, bool)
	}
	var heads []*head
	advance := func(h *head) (err error) {
		var more bool
		if h.decoded, err, more = h.next(); !more {
			heads = slices.DeleteFunc(heads, func(other *head) bool { return other == h })
		}
		return err
	}
	for partition, end := range table.Ends {
		if from[partition] >= end {
			continue
		}
		next, stop := iter.Pull2(l.partitionChanges(ctx, table, int32(partition), from[partition]))
		defer stop()
		heads = append(heads, &head{next: next})
		if err := advance(heads[len(heads)-1]); err != nil {
			return err
		}
	}
	for len(heads) > 0 {
		first := slices.MinFunc(heads, func(a, b *head) int { return cmp.Compare(a.change.Origin.Sequence, b.change.Origin.Sequence) })
		if err := visit(first.codec, first.change); err != nil {
			return err
		}
		if err := advance(first); err != nil {
			return err
		}
	}
	return nil
}

// readTable visits a table's records from the offsets from up to table.Ends, a partition at a time,
// without those that were set aside. Each can be decoded.
func (l *Lake) readTable(ctx context.Context, table TableState, from []int64, visit func(Record) error) error {
	records := decode.NewReader(l.registry, nil)
	for partition, end := range table.Ends {
		if from[partition] >= end {
			continue
		}
		err := l.ReadPartition(ctx, table, int32(partition), from[partition], end, func(record Record) error {
			if _, _, err := records.Decode(ctx, record.Key, record.Value); err != nil {
				return l.Undecodable(table.Epoch, record, err)
			}
			return visit(record)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var errStopped = errors.New("the reader has stopped")

func (l *Lake) partitionChanges(ctx context.Context, table TableState, partition int32, from int64) iter.Seq2[decoded, error] {
	return func(yield func(decoded, error) bool) {
		err := l.ReadPartition(ctx, table, partition, from, table.Ends[partition], func(record Record) (err error) {
			if record.Value == nil {
				return nil
			}
			var next decoded
			if next.codec, err = l.Codec(ctx, record); err == nil {
				next.change, err = next.codec.DecodeEnvelope(record.Value)
			}
			if err != nil {
				return l.Undecodable(table.Epoch, record, err)
			}
			if !yield(next, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(decoded{}, err)
		}
	}
}
