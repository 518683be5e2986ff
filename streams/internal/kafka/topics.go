package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/data-sponge/datasponge/streams/internal/clock"
)

// ErrNoTopic means that a topic is gone, or is not the one that was known by this name.
var ErrNoTopic = errors.New("the topic was deleted")

// A Topic is one life of a topic. Offsets mean nothing in another.
type Topic struct {
	Name string
	// Epoch is Kafka's id for the topic, which a restore or a re-creation changes.
	Epoch   string
	id      [16]byte
	leaders []int32
	// terms are the leaders' epochs, as Kafka calls them.
	terms []int32
	// Replicas and InSync are the counts of the partition that has fewest.
	Replicas, InSync int
}

// Partitions returns how many partitions the topic has.
func (t Topic) Partitions() int { return len(t.leaders) }

// Describe asks a broker for the named topics. Those that do not exist are left out.
func (c *Cluster) Describe(ctx context.Context, names ...string) (map[string]Topic, error) {
	if len(names) == 0 {
		return map[string]Topic{}, nil
	}
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return c.describe(ctx, request, func(string) bool { return true })
}

// Find describes every topic whose name is wanted.
func (c *Cluster) Find(ctx context.Context, wanted func(name string) bool) (map[string]Topic, error) {
	return c.describe(ctx, kmsg.NewPtrMetadataRequest(), wanted)
}

func (c *Cluster) describe(ctx context.Context, request *kmsg.MetadataRequest, wanted func(name string) bool) (map[string]Topic, error) {
	topics := map[string]Topic{}
	// kadm would answer from a cache, and hide a re-created topic.
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, fmt.Errorf("ask Kafka for topics: %w", Explain(err))
	}
	for _, found := range response.Topics {
		switch err := kerr.ErrorForCode(found.ErrorCode); {
		case errors.Is(err, kerr.UnknownTopicOrPartition) || !wanted(*found.Topic):
			continue
		case err != nil:
			return nil, fmt.Errorf("ask Kafka for topic %s: %w", *found.Topic, Explain(err))
		case found.TopicID == [16]byte{}:
			return nil, errors.New("this Kafka gives its topics no ids, so a re-created topic would go unnoticed; use Kafka 3.1 or later")
		}
		topic := Topic{Name: *found.Topic, Epoch: hex.EncodeToString(found.TopicID[:]), id: found.TopicID}
		topic.leaders, topic.terms = make([]int32, len(found.Partitions)), make([]int32, len(found.Partitions))
		for i, partition := range found.Partitions {
			topic.leaders[partition.Partition], topic.terms[partition.Partition] = partition.Leader, partition.LeaderEpoch
			if i == 0 {
				topic.Replicas, topic.InSync = len(partition.Replicas), len(partition.ISR)
			}
			topic.Replicas, topic.InSync = min(topic.Replicas, len(partition.Replicas)), min(topic.InSync, len(partition.ISR))
		}
		topics[topic.Name] = topic
	}
	return topics, nil
}

// Topic describes one topic, or fails with ErrNoTopic. A non-empty epoch must match.
func (c *Cluster) Topic(ctx context.Context, name, epoch string) (Topic, error) {
	topics, err := c.Describe(ctx, name)
	if err != nil {
		return Topic{}, err
	}
	topic, found := topics[name]
	if !found || epoch != "" && topic.Epoch != epoch {
		return Topic{}, fmt.Errorf("%s: %w", name, ErrNoTopic)
	}
	return topic, nil
}

// Ensure makes a topic unless it exists, and returns it once its leaders answer.
func (c *Cluster) Ensure(ctx context.Context, name string, partitions int32, keep Compaction) (Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	c.ensured.Store(name, Shape{Partitions: int(partitions), Keep: keep, Precious: partitions == 1})
	topic, err := c.Topic(ctx, name, "")
	if !errors.Is(err, ErrNoTopic) {
		return topic, err
	}
	if err := c.create(ctx, name, partitions, keep); err != nil {
		return Topic{}, fmt.Errorf("create topic %s: %w", name, Explain(err))
	}
	for {
		topic, err := c.Topic(ctx, name, "")
		if err == nil {
			if _, err = c.Ends(ctx, name); err == nil {
				return topic, nil
			}
		}
		if !clock.Sleep(ctx, 10*time.Millisecond) {
			return Topic{}, fmt.Errorf("wait for new topic %s: %w", name, err)
		}
	}
}

// Delete deletes a topic if it exists, and returns once it is no longer listed. Brokers hear of
// it after the controller has answered, and until then Ensure would take the doomed topic for good.
func (c *Cluster) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	c.ensured.Delete(name)
	if _, err := c.Admin.DeleteTopic(ctx, name); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return Explain(err)
	}
	for {
		if _, err := c.Topic(ctx, name, ""); errors.Is(err, ErrNoTopic) {
			return nil
		}
		if !clock.Sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("wait for the brokers to drop it: %w", ctx.Err())
		}
	}
}
