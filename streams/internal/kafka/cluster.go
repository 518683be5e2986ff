// Package kafka holds the few Kafka operations that the lake needs, on franz-go.
package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/data-sponge/datasponge/streams/internal/clock"
)

// MaxRecordBytes holds an update of the largest row, which carries the row twice.
const MaxRecordBytes = 66 << 20

// requestTimeout turns an absent cluster into an error that status can show.
const requestTimeout = 15 * time.Second

// ErrNoTopic means that a topic is gone, or is not the one that was known by this name.
var ErrNoTopic = errors.New("the topic was deleted")

// A Cluster is a connection to Kafka.
type Cluster struct {
	Brokers  []string
	Security Security
	Admin    *kadm.Client
	client   *kgo.Client
	// ensured has a Shape for each topic that Ensure was asked for.
	ensured sync.Map
	// batchLimits has the size of the largest batch that each outlet takes.
	batchLimits sync.Map
}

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

// Connect makes a client. It dials nothing yet.
func Connect(brokers []string, security Security) (*Cluster, error) {
	cluster := &Cluster{Brokers: brokers, Security: security}
	client, err := cluster.NewClient(kgo.RecordDeliveryTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	cluster.client, cluster.Admin = client, kadm.NewClient(client)
	return cluster, nil
}

// NewClient makes one more client, for work that needs connections of its own.
func (c *Cluster) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	// Later versions answer with topic ids, which franz-go names from a cache whose entries last
	// for MetadataMinAge. On a busy node they are gone too soon, and it reports UNKNOWN_TOPIC_ID.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	if mechanism := c.Security.SASL(); mechanism != nil {
		options = append([]kgo.Opt{kgo.SASL(mechanism)}, options...)
	}
	// franz-go applies DialTimeout only to its own dialer. It may dial before NewClient returns.
	var timeout atomic.Int64
	timeout.Store(int64(dialTimeout))
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			return c.Security.dialWithin(ctx, time.Duration(timeout.Load()), network, address)
		}),
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("datasponge"),
		kgo.MaxVersions(versions),
		kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(c.batchLimit),
		kgo.RetryTimeout(requestTimeout / 3),
		// A topic that was just made is found only at the next metadata request.
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(10*time.Millisecond<<min(tries, 7), time.Second) }),
	}, options...)...)
	if err == nil {
		timeout.Store(int64(client.OptValue(kgo.DialTimeout).(time.Duration)))
	}
	return client, err
}

// Close ends the connection.
func (c *Cluster) Close() { c.client.Close() }

// Append writes records outside any transaction, and returns once Kafka has them.
func (c *Cluster) Append(ctx context.Context, records ...*kgo.Record) error {
	// A record in flight cannot be cancelled, so ProduceSync alone could outlast ctx.
	written := make(chan error, 1)
	go func() { written <- c.client.ProduceSync(ctx, records...).FirstErr() }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-written:
		if err != nil {
			c.Forget(records[0].Topic)
			return fmt.Errorf("write to Kafka topic %s: %w", records[0].Topic, Explain(err))
		}
		return nil
	}
}

// Forget lets Append write to a topic that was re-created.
func (c *Cluster) Forget(topic string) { c.client.PurgeTopicsFromProducing(topic) }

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

// A nil hasher is Kafka's own murmur2. For a record with a key, it keeps no state.
var partitioner = kgo.StickyKeyPartitioner(nil).ForTopic("")

// PartitionOf returns where a key belongs among so many partitions.
func PartitionOf(key []byte, partitions int) int32 {
	return Place(&kgo.Record{Key: key}, partitions).Partition
}

// Place gives a record its key's partition.
func Place(record *kgo.Record, partitions int) *kgo.Record {
	key := record.Key
	if key == nil {
		record.Key = []byte{}
	}
	record.Partition = int32(partitioner.Partition(record, partitions))
	record.Key = key
	return record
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
