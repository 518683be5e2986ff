package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Trim removes each partition's records before an offset, from a topic that is not compacted.
func (c *Cluster) Trim(ctx context.Context, topic string, before []int64) error {
	var offsets kadm.Offsets
	for partition, offset := range before {
		offsets.AddOffset(topic, int32(partition), offset, -1)
	}
	trimmed, err := c.Admin.DeleteRecords(ctx, offsets)
	if err == nil {
		err = trimmed.Error()
	}
	if err != nil {
		return fmt.Errorf("trim topic %s: %w", topic, Explain(err))
	}
	return nil
}

// Ends returns each partition's next offset, counting open transactions too.
func (c *Cluster) Ends(ctx context.Context, topic string) ([]int64, error) {
	return offsetsOf(topic)(c.Admin.ListEndOffsets(ctx, topic))
}

// StableEnds returns each partition's first offset that a committed reader cannot see yet.
func (c *Cluster) StableEnds(ctx context.Context, topic string) ([]int64, error) {
	return offsetsOf(topic)(c.Admin.ListCommittedOffsets(ctx, topic))
}

// Starts returns each partition's first offset that has not been deleted.
func (c *Cluster) Starts(ctx context.Context, topic string) ([]int64, error) {
	return offsetsOf(topic)(c.Admin.ListStartOffsets(ctx, topic))
}

func offsetsOf(topic string) func(kadm.ListedOffsets, error) ([]int64, error) {
	return func(listed kadm.ListedOffsets, err error) ([]int64, error) {
		if err == nil {
			err = listed.Error()
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && len(listed[topic]) == 0 {
			err = ErrNoTopic
		}
		if err != nil {
			return nil, fmt.Errorf("ask Kafka for the offsets of %s: %w", topic, Explain(err))
		}
		offsets := make([]int64, len(listed[topic]))
		for partition, found := range listed[topic] {
			offsets[partition] = found.Offset
		}
		return offsets, nil
	}
}
