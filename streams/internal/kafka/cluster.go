// Package kafka holds the few Kafka operations that the lake needs, on franz-go.
package kafka

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// MaxRecordBytes holds an update of the largest row, which carries the row twice.
const MaxRecordBytes = 66 << 20

// requestTimeout turns an absent cluster into an error that status can show.
const requestTimeout = 15 * time.Second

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
