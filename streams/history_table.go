package streams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/changelog"
)

const (
	// historyBatchBytes bounds one Kafka transaction.
	historyBatchBytes = 4 << 20
	historyRetry      = 5 * time.Second
)

// A historyKeeper is the one writer of the history tables.
//
// A change's key is its sequence number, so one that is copied again after a crash changes nothing.
type historyKeeper struct {
	*Archive
	writer *Writer
	tables map[string]*historyTable
	// changed has the tables of the open transaction.
	changed map[string]*historyTable
	size    int
}

type historyTable struct {
	keptHistory
	state    TableState
	codec    *schemas.Codec
	mappings map[*schemas.Codec]changelog.Mapping
	progress historyProgress
	fault    error
	// pause is how long after failedAt it is tried again.
	failedAt time.Time
	pause    time.Duration
}

// historyProgress says how far the ledger's table is copied. It is stored in checkpoints.
type historyProgress struct {
	Epoch    string    `json:"epoch"`
	Ends     []int64   `json:"ends"`
	Time     time.Time `json:"time"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A writeError ends the writer, where any other error holds one table.
type writeError struct{ error }

func (k *historyKeeper) retry() <-chan time.Time {
	for _, table := range k.tables {
		if table.fault != nil {
			return time.After(historyRetry)
		}
	}
	return nil
}

// step copies what is new, and makes all tables consistent in one checkpoint.
func (k *historyKeeper) step(ctx context.Context, asked bool) error {
	kept := k.kept().All()
	if err := k.dropForgotten(ctx, kept); err != nil {
		return err
	}
	newest := map[string]map[string]TableState{}
	reached := map[*historyTable]TableState{}
	for _, wanted := range kept {
		table := k.tables[wanted.name()]
		if table == nil {
			table = &historyTable{keptHistory: wanted}
			k.tables[wanted.name()] = table
		}
		if table.fault != nil && !asked && time.Since(table.failedAt) < table.pause {
			continue
		}
		history := k.lake.History(wanted.Source)
		if newest[wanted.Source] == nil {
			if asked || table.codec == nil {
				if err := history.Sync(ctx); err != nil {
					return err
				}
			}
			newest[wanted.Source] = history.Newest().Tables
		}
		at, err := k.catchUp(ctx, table, newest[wanted.Source][wanted.Table], asked)
		if errors.As(err, new(writeError)) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if table.fault, table.failedAt = err, time.Now(); err == nil {
			reached[table], table.pause = at, 0
		} else {
			table.pause = min(max(2*table.pause, historyRetry), 10*time.Minute)
		}
	}
	for table, at := range reached {
		consistent := at.Consistent || at.Dropped
		if table.state.Consistent != consistent || table.progress.Epoch != at.Epoch || !slices.Equal(table.progress.Ends, at.Ends) {
			table.state.Consistent, table.progress.Epoch, table.progress.Ends, table.progress.Time = consistent, at.Epoch, at.Ends, time.Now().UTC()
			k.changed[table.name()] = table
		}
	}
	return k.commit(ctx)
}

// catchUp copies a table's changes up to at least the state, and returns the one that it reached.
func (k *historyKeeper) catchUp(ctx context.Context, t *historyTable, to TableState, inspect bool) (TableState, error) {
	if to.Topic == "" {
		return to, fmt.Errorf("source %s has no table %q; see `datasponge status`", t.Source, t.Table)
	}
	if err := k.open(ctx, t, to, inspect); err != nil {
		return to, err
	}
	if t.progress.Epoch == to.Epoch && slices.EqualFunc(t.progress.Ends, to.Ends, func(have, want int64) bool { return have >= want }) {
		// A fill from the archive can get ahead of the checkpoints that this node has seen.
		if !slices.Equal(t.progress.Ends, to.Ends) {
			to.Consistent, to.Ends = t.state.Consistent, t.progress.Ends
		}
		return to, nil
	}
	if t.progress.Epoch == to.Epoch && !k.mayBeCompacted(t) {
		from := t.progress.Ends
		t.progress.Ends = slices.Clone(from)
		return to, k.lake.readTable(ctx, to, from, func(record Record) error {
			err := k.copy(ctx, t, record)
			if err == nil {
				t.progress.Ends[record.Partition] = record.Offset + 1
			}
			return err
		})
	}
	past, err := k.Everything(ctx, t.Source)
	if err != nil {
		return to, err
	}
	defer past.Close()
	if past.Tables[t.Table].Topic == "" {
		return to, fmt.Errorf("the archive does not have %s yet; see `datasponge status`", t.name())
	}
	// A fill cannot resume, so each try would write all that comes before a damaged file again.
	if err := past.Read(ctx, t.Table, func(Record) error { return nil }); err != nil {
		return to, err
	}
	t.progress.Warnings = past.Warnings
	return past.Tables[t.Table], past.Read(ctx, t.Table, func(record Record) error { return k.copy(ctx, t, record) })
}

// mayBeCompacted reports whether the first change that is not yet copied may be older than half the compaction lag.
func (k *historyKeeper) mayBeCompacted(t *historyTable) bool {
	since := t.progress.Time
	copied, found := k.lake.History(t.Source).Find([]string{t.Table}, func(c Checkpoint) bool { return slices.Equal(c.Tables[t.Table].Ends, t.progress.Ends) })
	if found && copied.Superseded.After(since) {
		since = copied.Superseded
	}
	return time.Since(since) > k.lake.identity.CompactionLag/2
}

// open gives a history table its topic, and a shape that holds the ledger table's present one.
func (k *historyKeeper) open(ctx context.Context, t *historyTable, of TableState, inspect bool) error {
	version, err := k.lake.registry.Codec(ctx, of.KeySchema, of.ValueSchema)
	if err != nil {
		return err
	}
	if t.codec == nil || inspect {
		topic, err := k.lake.EnsureTable(ctx, changelog.Widen(schemas.Table{}, t.Source, t.Table, version.Table()))
		if err != nil {
			return err
		}
		switch stored := k.writer.Last().Tables[t.name()]; {
		case t.codec != nil && t.state.Epoch != topic.Epoch:
			return writeError{fmt.Errorf("topic %s was deleted, and is filled again", topic.Topic)}
		case t.codec == nil && stored.Epoch == topic.Epoch && !stored.Dropped:
			if t.codec, err = k.lake.registry.Codec(ctx, stored.KeySchema, stored.ValueSchema); err != nil {
				return err
			}
			t.state = stored
			_ = json.Unmarshal(stored.Progress, &t.progress)
		case t.codec == nil:
			t.state = topic
		}
	}
	isNew := t.codec == nil
	if _, err := k.mappingOf(ctx, t, version); err != nil || !isNew {
		return err
	}
	// A view can be planned from here on.
	return k.commit(ctx)
}

func (k *historyKeeper) mappingOf(ctx context.Context, t *historyTable, version *schemas.Codec) (changelog.Mapping, error) {
	if mapping, known := t.mappings[version]; known {
		return mapping, nil
	}
	var shape schemas.Table
	if t.codec != nil {
		shape = t.codec.Table()
	}
	wider := changelog.Widen(shape, t.Source, t.Table, version.Table())
	if !wider.Equal(shape) {
		codec, _, err := k.lake.registry.Register(ctx, t.state.Topic, wider)
		if err != nil {
			return changelog.Mapping{}, err
		}
		t.codec, t.mappings, t.state.KeySchema, t.state.ValueSchema = codec, nil, codec.KeyID(), codec.ValueID()
		k.changed[t.name()] = t
	}
	if t.mappings == nil {
		t.mappings = map[*schemas.Codec]changelog.Mapping{}
	}
	t.mappings[version] = changelog.Map(wider, version.Table())
	return t.mappings[version], nil
}

func (k *historyKeeper) copy(ctx context.Context, t *historyTable, record Record) error {
	if record.Value == nil {
		return nil
	}
	version, err := k.lake.Codec(ctx, record)
	if err != nil {
		return err
	}
	change, err := version.DecodeEnvelope(record.Value)
	if err != nil {
		return err
	}
	mapping, err := k.mappingOf(ctx, t, version)
	if err != nil {
		return err
	}
	row := mapping.Row(change)
	key, err := t.codec.AppendKey(nil, row)
	if err != nil {
		return err
	}
	image, err := t.codec.AppendImage(nil, row)
	if err != nil {
		return err
	}
	value := t.codec.AppendEnvelope(nil, 'c', nil, image, change.Origin, change.Time)
	t.state.Consistent, k.changed[t.name()] = false, t
	if err := k.writer.Append(ctx, t.state.Topic, key, value); err != nil {
		return writeError{err}
	}
	if k.size += len(value); k.size < historyBatchBytes {
		return nil
	}
	return k.commit(ctx)
}

func (k *historyKeeper) commit(ctx context.Context) (err error) {
	if len(k.changed) == 0 {
		return nil
	}
	next := Checkpoint{Tables: map[string]TableState{}}
	for name, table := range k.changed {
		if table.state.Progress, err = json.Marshal(table.progress); err != nil {
			return err
		}
		next.Tables[name] = table.state
	}
	if err := k.writer.Commit(ctx, next); err != nil {
		return writeError{err}
	}
	for name, table := range k.changed {
		table.state = k.writer.Last().Tables[name]
	}
	clear(k.changed)
	k.size = 0
	return nil
}
