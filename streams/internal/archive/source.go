package archive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/decode"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// RoundChanges is about the most changes of a source that one round takes, so that a kill loses little work.
const RoundChanges = 250_000

// A sourceCopy takes one source from what the archive has to one of its checkpoints.
type sourceCopy struct {
	*round
	source string
	have   Batch
	head   checkpoint.Checkpoint
	fresh  bool
	// copied counts the changes past have.Sequence, of which lowest is the first.
	copied, lowest int64
}

// copySource adds a source's batch to the manifest, if it has changed.
func (r *round) copySource(ctx context.Context, source string) (partial bool, err error) {
	s := &sourceCopy{round: r, source: source}
	if have := r.State.Sources[source]; have != nil {
		s.have = *have
	}
	checkpoints, err := s.findHead(ctx)
	if partial = errors.Is(err, errEnough); errors.Is(err, kafka.ErrNoTopic) {
		return false, nil
	} else if err != nil && !partial {
		return false, err
	}
	if s.head.Number == 0 || !s.fresh && maps.EqualFunc(s.have.Tables, s.head.Tables, func(a Table, b checkpoint.Table) bool { return sameRows(a.Table, b) }) {
		return false, nil
	}
	var namesake Batch
	if s.fresh && !s.goesOn() {
		// Only its changes can tell whether it is another source, so there is no hurry before it has any.
		if len(s.have.Tables) > 0 && !hasBegun(s.head) {
			return false, nil
		}
		namesake, s.have = s.have, Batch{}
	}
	if s.followsRestore() {
		s.have.Sequence = s.origin.Sequences[source]
	}
	kept := len(r.stored)
	batch, err := s.copyTables(ctx, false)
	again := func(afresh bool) {
		if err = r.discard(ctx, kept); err == nil {
			batch, err = s.copyTables(ctx, afresh)
		}
	}
	if err == nil && namesake.Sequence > 0 && s.copied > 0 && s.lowest > namesake.Sequence {
		// Its numbers go on, so it is the same source, which has lost all its topics.
		s.have = namesake
		again(false)
	}
	if err == nil && batch.Gap != nil && batch.Gap.Changes > 0 && len(s.have.Tables) > 0 && time.Since(s.have.Time) >= r.Keep.Tombstones {
		// Deletes may have vanished without a trace, so the rows that the archive has cannot be built on.
		again(true)
	}
	if err != nil {
		return false, err
	}
	if batch.Checkpoints, err = r.keep(ctx, checkpoints); err == nil {
		r.manifest.Sources[source] = batch
	}
	return partial, err
}

// hasBegun reports whether any table has a record, or is known to be empty.
func hasBegun(at checkpoint.Checkpoint) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(at.Tables)), func(table checkpoint.Table) bool { return slices.Max(table.Ends) > 0 || table.Consistent })
}

func sameRows(a, b checkpoint.Table) bool {
	return a.Epoch == b.Epoch && slices.Equal(a.Ends, b.Ends) && a.KeySchema == b.KeySchema && a.ValueSchema == b.ValueSchema &&
		a.Consistent == b.Consistent && a.Dropped == b.Dropped
}

// findHead reads the checkpoints that the archive lacks, up to the one that this round goes to.
func (s *sourceCopy) findHead(ctx context.Context) (*stretch, error) {
	var replay *checkpoint.Replay
	whole := false
	checkpoints, err := s.readStretch(ctx, s.Names.Checkpoints(s.source), "checkpoints/"+s.source, s.have.Checkpoints, func(fresh bool, record *kgo.Record) (err error) {
		if replay == nil {
			if s.fresh, replay = fresh, checkpoint.NewReplay(nil); !fresh {
				replay = checkpoint.NewReplay(statesOf(s.have.Tables))
			}
		}
		whole, err = replay.Apply(record.Key, record.Value)
		// Compaction may have replaced an old checkpoint's records by later ones.
		if whole && replay.Sequence-max(s.have.Sequence, s.origin.Sequences[s.source]) >= RoundChanges && time.Since(replay.Time) < s.Keep.Lag/2 {
			return errEnough
		}
		return err
	})
	if whole {
		s.head = replay.Checkpoint
	}
	return checkpoints, err
}

func statesOf(tables map[string]Table) map[string]checkpoint.Table {
	states := make(map[string]checkpoint.Table, len(tables))
	for name, table := range tables {
		states[name] = table.Table
	}
	return states
}

// goesOn tells new checkpoints for the same ledger from those of another source with the same name.
func (s *sourceCopy) goesOn() bool {
	for name, table := range s.head.Tables {
		if _, restored := s.restored(name, table); restored || table.Epoch == s.have.Tables[name].Epoch {
			return true
		}
	}
	return false
}

// followsRestore reports whether this is the source's first batch since the lake was restored, from any archive.
func (s *sourceCopy) followsRestore() bool {
	for name, table := range s.head.Tables {
		if s.origin.Tables[s.source][name].Epoch == table.Epoch && s.have.Tables[name].Epoch != table.Epoch {
			return true
		}
	}
	return false
}

// restored returns what a restore from this archive put in a table's topic.
func (s *sourceCopy) restored(name string, table checkpoint.Table) (Restored, bool) {
	found := s.origin.Tables[s.source][name]
	return found, found.Epoch == table.Epoch && (s.origin.Checksum == s.State.Checksum || s.origin.Checksum == s.State.Inherited)
}

// copyTables copies each table that has changed: from its start if afresh is true.
func (s *sourceCopy) copyTables(ctx context.Context, afresh bool) (*Batch, error) {
	batch := &Batch{Time: s.head.Time, Sequence: s.head.Sequence, Tables: map[string]Table{}}
	s.copied, s.lowest = 0, s.head.Sequence
	for name, state := range s.head.Tables {
		have, known := s.have.Tables[name]
		if known && !s.fresh && have.Number == state.Number {
			continue
		}
		state.Progress = nil
		table, from := Table{Table: state, Life: have.Life}, have.Ends
		continues := have.Epoch == state.Epoch && slices.EqualFunc(from, state.Ends, func(a, b int64) bool { return a <= b })
		if !continues || afresh && !slices.Equal(from, state.Ends) {
			if table.Life, from = s.manifest.Number, make([]int64, len(state.Ends)); known {
				table.From = &Link{Life: have.Life}
			}
			if restored, found := s.restored(name, state); found && !afresh && have.Epoch != state.Epoch {
				table.From, from = &restored.From, restored.Ends
			}
		}
		var err error
		if table.Files, err = s.copyRecords(ctx, name, state, from); errors.Is(err, kafka.ErrNoTopic) {
			table.Consistent = false
		} else if err != nil {
			return nil, err
		}
		batch.Tables[name] = table
	}
	// A source numbers its changes without a break, so this count is exact.
	if missing := s.head.Sequence - s.have.Sequence - s.copied; missing > 0 {
		batch.Gap = &Gap{Source: s.source, Changes: missing, From: s.have.Time, To: s.head.Time}
	} else if s.followsRestore() {
		batch.Gap = &Gap{Source: s.source, From: s.origin.Reached[s.source], To: s.origin.Time, Restored: true}
	}
	return batch, nil
}

func (s *sourceCopy) copyRecords(ctx context.Context, name string, state checkpoint.Table, from []int64) ([]File, error) {
	if slices.Equal(from, state.Ends) {
		return nil, nil
	}
	files := &tableWriter{round: s.round, source: s.source, table: name, open: map[fileKind]*container{}}
	decoders := decode.NewReader(s.Lake.Registry(), nil)
	take := func(found *kgo.Record) error {
		record := consumer.Record{Topic: state.Topic, Partition: found.Partition, Offset: found.Offset, Key: found.Key, Value: found.Value}
		codec, change, err := decoders.Decode(ctx, record.Key, record.Value)
		if err != nil {
			return s.Lake.Undecodable(state.Epoch, record, err)
		}
		if sequence := change.Origin.Sequence; sequence > s.have.Sequence && sequence <= s.head.Sequence {
			s.copied, s.lowest = s.copied+1, min(s.lowest, sequence)
		}
		return files.add(ctx, record, codec, change.Time)
	}
	topic, err := s.Cluster.Topic(ctx, state.Topic, state.Epoch)
	for partition := 0; err == nil && partition < len(from); partition++ {
		err = s.Cluster.Read(ctx, topic, int32(partition), from[partition], state.Ends[partition], take)
	}
	if err == nil || errors.Is(err, kafka.ErrNoTopic) {
		if failure := files.flush(ctx); failure != nil {
			return nil, failure
		}
	}
	return files.files, err
}
