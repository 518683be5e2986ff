package eventstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// A note is stored in checkpoints, and outlasts a restore.
type note struct {
	// Owner is the id of the stream's definition.
	Owner string `json:"owner"`
	// Expired has, for each partition, the sequence number of the last event that has expired.
	Expired []int64 `json:"expired,omitempty"`
	// Lost is when its topic was last found to have been deleted.
	Lost time.Time `json:"lost,omitzero"`
}

func noteIn(state streams.TableState) (noted note) {
	_ = json.Unmarshal(state.Note, &noted)
	return noted
}

// A table is one stream's.
type table struct {
	definition
	codec *schemas.Codec
	state streams.TableState
	note  note
	// unexpired has, for each partition, an offset before which no event is left.
	unexpired []int64
	// seen has the partitions of each key that is there.
	seen    *rowstore.Table
	place   rowstore.Place
	repeats prometheus.Counter
}

// partitions is a set, of two bytes each. An event that has expired may come again with another order key,
// and a key's records are in order only within one partition.
type partitions []byte

func (p partitions) with(partition int32) []byte {
	return binary.BigEndian.AppendUint16(p.without(partition), uint16(partition))
}

func (p partitions) without(partition int32) (rest []byte) {
	for member := range slices.Chunk(p, 2) {
		if binary.BigEndian.Uint16(member) != uint16(partition) {
			rest = append(rest, member...)
		}
	}
	return rest
}

// placeOf is valid until the next call.
func (t *table) placeOf(key []byte) rowstore.Place {
	digest := sha256.Sum256(key)
	t.place = t.seen.AppendPlace(t.place[:0], 0, schemas.Row{digest[:16]})
	return t.place
}

// remember notes a ledger record in seen.
func (t *table) remember(record streams.Record) error {
	place := t.placeOf(record.Key)
	row, found, err := t.seen.Get(place)
	if record.Value != nil {
		row.Image = partitions(row.Image).with(record.Partition)
	} else {
		row.Image = partitions(row.Image).without(record.Partition)
	}
	switch {
	case err != nil || !found && len(row.Image) == 0:
		return err
	case !found:
		return t.seen.Insert(place, row)
	case len(row.Image) == 0:
		return t.seen.Delete(place)
	}
	return t.seen.Replace(place, row)
}

// takeUp gives each stream its table, and deletes those of the streams that are gone.
func (k *keeper) takeUp(ctx context.Context) error {
	if _, _, err := k.defined.Latest(ctx, ""); err != nil {
		return err
	}
	if err := k.commit(ctx); err != nil {
		return err
	}
	if err := k.dropRemoved(ctx); err != nil {
		return err
	}
	for _, stored := range k.defined.All() {
		if t := k.tables[stored.Name]; t != nil {
			t.definition = stored
		} else if err := k.open(ctx, stored); err != nil {
			return err
		}
	}
	return k.commit(ctx)
}

func (k *keeper) dropRemoved(ctx context.Context) error {
	if k.lake.Restoring() {
		// Its definitions may be yet to come.
		return nil
	}
	for name, state := range k.writer.Last().Tables {
		if stored, _ := k.defined.Get(name); state.Dropped || stored.ID == noteIn(state).Owner {
			continue
		}
		if err := k.lake.DeleteTable(ctx, state); err != nil {
			return err
		}
		if t := k.tables[name]; t != nil {
			if err := t.seen.Clear(); err != nil {
				return err
			}
		}
		state.Dropped, state.Consistent = true, false
		k.changed[name] = &table{state: state}
		delete(k.tables, name)
	}
	if len(k.changed) == 0 {
		return nil
	}
	// The producer would go on writing to a deleted topic of that name.
	return cmp.Or(k.commit(ctx), errStartOver)
}

func (k *keeper) open(ctx context.Context, stored definition) error {
	shape := Shape(stored.Name)
	topic, err := k.lake.EnsureTable(ctx, shape)
	if err != nil {
		return err
	}
	t := &table{definition: stored, state: k.writer.Last().Tables[stored.Name], repeats: k.repeats.WithLabelValues(stored.Name)}
	if t.codec, _, err = k.lake.Registry().Register(ctx, topic.Topic, shape); err != nil {
		return err
	}
	isNew, isOwn := t.state.Epoch != topic.Epoch, noteIn(t.state).Owner == stored.ID
	if isNew {
		t.state = topic
		t.state.KeySchema, t.state.ValueSchema, t.state.Consistent = t.codec.KeyID(), t.codec.ValueID(), true
	}
	t.note, t.unexpired = note{Owner: stored.ID, Expired: make([]int64, len(topic.Ends))}, make([]int64, len(topic.Ends))
	_ = json.Unmarshal(t.state.Note, &t.note)
	_ = json.Unmarshal(t.state.Progress, &t.unexpired)
	if isNew && isOwn {
		t.note.Lost = time.Now().UTC()
	}
	if err := k.catchUp(ctx, t); err != nil {
		return err
	}
	if k.tables[stored.Name] = t; isNew {
		k.changed[stored.Name] = t
	}
	return k.commit(ctx)
}

// catchUp brings a table's seen keys up to its checkpoint, from the ledger. Nothing may be pending.
func (k *keeper) catchUp(ctx context.Context, t *table) (err error) {
	if t.seen, err = k.session.Table(t.state.Topic); err != nil {
		return err
	}
	if !t.seen.CanReach(t.state.Epoch, t.state.Ends, k.lake.Settings().TombstoneRetention) {
		if err := t.seen.Clear(); err != nil {
			return err
		}
		t.seen.Epoch, t.seen.Ends, t.seen.Time = t.state.Epoch, make([]int64, len(t.state.Ends)), time.Now()
	}
	t.seen.Ends = slices.Clone(t.seen.Ends)
	save := func() error { return errors.Join(t.seen.Save(), k.session.Commit()) }
	for partition, end := range t.state.Ends {
		err := k.lake.ReadPartition(ctx, t.state, int32(partition), t.seen.Ends[partition], end, func(record streams.Record) error {
			if err := t.remember(record); err != nil {
				return err
			}
			if t.seen.Ends[partition] = record.Offset + 1; k.session.Bytes() < transactionBytes {
				return nil
			}
			return save()
		})
		if t.seen.Ends[partition] = end; err != nil {
			return err
		}
	}
	return save()
}
