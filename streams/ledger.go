package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

type (
	// A Checkpoint is a source's ledger at the end of one Kafka transaction.
	Checkpoint = checkpoint.Checkpoint
	// A TableState is one table's part of a checkpoint.
	TableState = checkpoint.Table
	// A Writer is the only producer of one source's ledger.
	Writer = checkpoint.Writer
	// A Record is one record of a ledger topic. A nil Value is a tombstone.
	Record = consumer.Record
)

// MaxRowBytes is the size of the largest row that the ledger takes, once encoded.
const MaxRowBytes = 32 << 20

// ErrNoTopic means that a topic was deleted, or re-created since its epoch was noted.
var ErrNoTopic = kafka.ErrNoTopic

// SlotName returns the name for a source's replication slot, which no other lake uses.
// A lake that took another's place in a restore keeps that one's names.
func (l *Lake) SlotName(source string) string {
	return names.Slot(cmp.Or(l.restoration().Slots, l.identity.ID), source)
}

// Sources lists the lake's sources by name.
func (l *Lake) Sources() []string {
	return slices.Sorted(maps.Keys(l.definitions.under("source/")))
}

func (l *Lake) ledgerCompaction() kafka.Compaction {
	return kafka.Compaction{Lag: l.identity.CompactionLag, Tombstones: l.identity.TombstoneRetention, Segment: min(l.identity.CompactionLag, 24*time.Hour)}
}

// EnsureTable makes a table's topic unless it exists, and returns the topic as it is now:
// its name, its epoch and its ends.
func (l *Lake) EnsureTable(ctx context.Context, table schemas.Table) (TableState, error) {
	keep := l.ledgerCompaction()
	first, spare := l.names.Table(table.Source, table.Schema, table.Name), l.names.SpareTable(table.Source, table.Schema, table.Name)
	existing, err := l.cluster.Describe(ctx, spare)
	if err != nil {
		return TableState{}, err
	}
	topic, found := existing[spare]
	if !found {
		topic, err = l.cluster.Ensure(ctx, first, int32(l.identity.Partitions), keep)
		if errors.Is(err, kerr.InvalidTopicException) {
			topic, err = l.cluster.Ensure(ctx, spare, int32(l.identity.Partitions), keep)
		}
		if err != nil {
			return TableState{}, err
		}
	}
	if topic.Partitions() != l.identity.Partitions {
		return TableState{}, fmt.Errorf("topic %s has %d partitions and the lake's topics have %d; if it is not the lake's, give the source another name, or else delete it and it is filled again",
			topic.Name, topic.Partitions(), l.identity.Partitions)
	}
	ends, err := l.cluster.Ends(ctx, topic.Name)
	return TableState{Topic: topic.Name, Epoch: topic.Epoch, Ends: ends}, err
}

// DeleteTable deletes a table's topic, for good.
func (l *Lake) DeleteTable(ctx context.Context, table TableState) error {
	return l.cluster.Delete(ctx, table.Topic)
}

// Epochs returns the present epoch of each of the topics that exists.
func (l *Lake) Epochs(ctx context.Context, topics []string) (map[string]string, error) {
	found, err := l.cluster.Describe(ctx, topics...)
	epochs := make(map[string]string, len(found))
	for name, topic := range found {
		epochs[name] = topic.Epoch
	}
	return epochs, err
}

// StableEnds returns, for each partition, the first offset that a committed reader cannot see yet.
func (l *Lake) StableEnds(ctx context.Context, topic string) ([]int64, error) {
	return l.cluster.StableEnds(ctx, topic)
}

// Starts returns, for each partition, the first offset that is left. It is 0 unless someone had Kafka delete records.
func (l *Lake) Starts(ctx context.Context, topic string) ([]int64, error) {
	return l.cluster.Starts(ctx, topic)
}

// ReadableEnds is StableEnds for a table's partitions, once they have reached its checkpoint.
func (l *Lake) ReadableEnds(ctx context.Context, table TableState) ([]int64, error) {
	// A commit reaches each partition a moment after it is acknowledged, or later behind a stranger's open transaction.
	for deadline := time.Now().Add(10 * time.Second); ; {
		ends, err := l.StableEnds(ctx, table.Topic)
		if err != nil {
			return nil, err
		}
		ends = ends[:min(len(ends), len(table.Ends))]
		if slices.EqualFunc(ends, table.Ends, func(end, wanted int64) bool { return end >= wanted }) {
			return ends, nil
		}
		if _, err := l.cluster.Topic(ctx, table.Topic, table.Epoch); err != nil {
			return nil, err
		}
		if time.Now().After(deadline) || !clock.Sleep(ctx, 20*time.Millisecond) {
			return nil, fmt.Errorf("topic %s can be read to offsets %v, and its checkpoint goes to %v; end any other producer's transaction on it, "+
				"or if Kafka has lost records, delete the topic and it is filled again", table.Topic, ends, table.Ends)
		}
	}
}

// PartitionOf returns the partition of a ledger topic in which a key belongs.
func (l *Lake) PartitionOf(key []byte) int32 { return kafka.PartitionOf(key, l.identity.Partitions) }

// ReadPartition visits a partition's committed records, from offset from up to but not including to.
// It fails with ErrNoTopic if the topic's epoch is no longer the table's.
func (l *Lake) ReadPartition(ctx context.Context, table TableState, partition int32, from, to int64, visit func(Record) error) error {
	topic, err := l.cluster.Topic(ctx, table.Topic, table.Epoch)
	if err != nil {
		return err
	}
	return l.cluster.Read(ctx, topic, partition, from, to, func(record *kgo.Record) error {
		return visit(Record{Topic: topic.Name, Partition: partition, Offset: record.Offset, Key: record.Key, Value: record.Value})
	})
}

// Purge deletes a source's ledger topics and checkpoints, for good.
func (l *Lake) Purge(ctx context.Context, source string) error {
	history := l.History(source)
	if err := history.Sync(ctx); err != nil {
		return err
	}
	if err := l.archive.forgetHistories(ctx, source); err != nil {
		return err
	}
	var topics []string
	for _, table := range history.Newest().Tables {
		topics = append(topics, table.Topic)
	}
	// The checkpoints go last, so that a purge that failed can be run again.
	for _, topic := range append(topics, l.names.Checkpoints(source)) {
		if err := l.cluster.Delete(ctx, topic); err != nil {
			return fmt.Errorf("delete topic %s: %w", topic, err)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	history.stop()
	delete(l.histories, source)
	return nil
}

// Codec returns the codec of a record that is no tombstone.
func (l *Lake) Codec(ctx context.Context, record Record) (*schemas.Codec, error) {
	keyID, err := schemas.SchemaID(record.Key)
	if err != nil {
		return nil, err
	}
	valueID, err := schemas.SchemaID(record.Value)
	if err != nil {
		return nil, err
	}
	return l.registry.Codec(ctx, keyID, valueID)
}
