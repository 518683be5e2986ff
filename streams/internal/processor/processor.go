// Package processor runs a Goka processor group whose true offsets are kept elsewhere.
package processor

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/codec"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// Mark is the metadata on our commits. A commit without it was made by somebody else.
const Mark = "datasponge"

// queuedRecords is small because queues count records, not bytes, and one record may have many megabytes.
const queuedRecords = 4

// A Record is one Kafka record. A nil Value is a tombstone.
type Record struct {
	Topic      string
	Partition  int32
	Offset     int64
	Key, Value []byte
}

// A Handler takes a group's records, and stores its own offsets with their effects.
type Handler interface {
	// Begin starts a session in which this node has the claimed partitions of every topic, and ctx ends with it.
	// It returns the next offset for each partition of each topic. Call release once an offset is stored, so that the group mirrors it.
	Begin(ctx context.Context, claims []int32, release func(topic string, partition int32, next int64)) (map[string][]int64, error)
	// End comes after a session's last Record, and before its partitions go to other nodes.
	End()
	// Record takes one record, and may block. Partitions call it concurrently.
	Record(ctx context.Context, record Record) error
}

// A Group describes one processor group.
type Group struct {
	Brokers []string
	Name    string
	Topics  []string
	// Partitions is how many each topic must have.
	Partitions int
	// Node is this member's lasting name. A killed node that comes back takes its own place
	// at once, where a new member would wait for the old one's session to time out.
	Node   string
	Logger *slog.Logger
	Turns  Turns

	Security kafka.Security
}

// Run feeds the handler until ctx ends or anything fails.
func Run(ctx context.Context, group Group, handler Handler) (err error) {
	defer func() { err = explain(err) }()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	client, err := connect(ctx, group)
	if err != nil {
		return fmt.Errorf("connect group %s to Kafka: %w", group.Name, err)
	}
	defer client.Close()

	deliver := func(message goka.Context, value any) {
		if ctx.Err() != nil {
			return
		}
		record := Record{Topic: string(message.Topic()), Partition: message.Partition(), Offset: message.Offset(), Key: []byte(message.Key())}
		record.Value, _ = value.([]byte)
		if err := handler.Record(ctx, record); err != nil {
			fail(err)
		}
	}
	var inputs []goka.Edge
	for _, topic := range group.Topics {
		inputs = append(inputs, goka.Input(goka.Stream(topic), new(codec.Bytes), deliver))
	}
	processor, err := goka.NewProcessor(group.Brokers, goka.DefineGroup(goka.Group(group.Name), inputs...),
		// Without this, Goka drops tombstones.
		goka.WithNilHandling(goka.NilProcess),
		goka.WithPartitionChannelSize(queuedRecords),
		goka.WithLogger(slog.NewLogLogger(group.Logger.Handler(), slog.LevelDebug)),
		goka.WithTopicManagerBuilder(func([]string) (goka.TopicManager, error) { return topicReader{client: client}, nil }),
		goka.WithProducerBuilder(func([]string, string, func() hash.Hash32) (goka.Producer, error) { return noOutputs{}, nil }),
		goka.WithConsumerSaramaBuilder(func([]string, string) (sarama.Consumer, error) { return sarama.NewConsumerFromClient(client) }),
		goka.WithConsumerGroupBuilder(func(_ []string, name, _ string) (sarama.ConsumerGroup, error) {
			members, err := sarama.NewConsumerGroupFromClient(name, client)
			return &seekingGroup{ConsumerGroup: members, handler: handler, partitions: group.Partitions, fail: fail}, err
		}),
	)
	if err == nil {
		err = processor.Run(ctx)
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return fmt.Errorf("processor group %s: %w", group.Name, err)
}

func settings(node string) *sarama.Config {
	config := sarama.NewConfig()
	config.ClientID = "datasponge"
	config.Version = sarama.V3_1_0_0
	config.Net.DialTimeout = 5 * time.Second
	// This ends the wait on a connection that has gone silent. A join, which waits for the other members, must take less.
	config.Net.ReadTimeout, config.Net.WriteTimeout = 20*time.Second, 20*time.Second
	config.Metadata.Full = false
	// A broker that auto-creates would bring a deleted ledger topic back with the wrong settings.
	config.Metadata.AllowAutoTopicCreation = false
	config.Consumer.Return.Errors = true
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	// Sarama would silently restart from offset 0.
	config.Consumer.Group.ResetInvalidOffsets = false
	config.Consumer.Group.InstanceId = node
	config.Consumer.Group.Session.Timeout, config.Consumer.Group.Rebalance.Timeout = 10*time.Second, 12*time.Second
	// The others hear at their next heartbeat that a node has come or gone.
	config.Consumer.Group.Heartbeat.Interval = 2 * time.Second
	config.Consumer.Group.Rebalance.Retry.Backoff = 100 * time.Millisecond
	config.Consumer.Group.Rebalance.Retry.Max = 30
	config.Consumer.Fetch.Default = 256 << 10
	config.Consumer.Retry.Backoff = 250 * time.Millisecond
	config.ChannelBufferSize = queuedRecords
	return config
}

// seekingGroup starts each session from the handler's offsets.
type seekingGroup struct {
	sarama.ConsumerGroup
	handler    Handler
	partitions int
	fail       context.CancelCauseFunc
	watch      sync.Once
}

// Errors gives Goka nothing to read: it would only log them, and a partition that had stopped
// would leave the view silently stale.
func (g *seekingGroup) Errors() <-chan error { return nil }

// Consume loops by itself, because Goka sleeps 5 s after each rebalance.
func (g *seekingGroup) Consume(ctx context.Context, topics []string, inner sarama.ConsumerGroupHandler) error {
	g.watch.Do(func() {
		go func() {
			for err := range g.ConsumerGroup.Errors() {
				if !isRebalance(err) {
					g.fail(fmt.Errorf("read from Kafka: %w", err))
				}
			}
		}()
	})
	for ctx.Err() == nil {
		if err := g.ConsumerGroup.Consume(ctx, topics, &seekingSession{ConsumerGroupHandler: inner, group: g}); err != nil && !isRebalance(err) {
			return err
		}
	}
	return nil
}

// isRebalance reports whether an error only says that the session is over, and that the next must be joined.
func isRebalance(err error) bool {
	return errors.Is(err, sarama.ErrRebalanceInProgress) || errors.Is(err, sarama.ErrIllegalGeneration) || errors.Is(err, sarama.ErrUnknownMemberId)
}

type seekingSession struct {
	sarama.ConsumerGroupHandler
	group *seekingGroup
	// allClaimed closes when unclaimed reaches 0.
	unclaimed  atomic.Int32
	allClaimed chan struct{}
}

func (s *seekingSession) Setup(session sarama.ConsumerGroupSession) error {
	release := func(topic string, partition int32, next int64) { session.MarkOffset(topic, partition, next, Mark) }
	var claims []int32
	for topic, partitions := range session.Claims() {
		if claims = partitions; len(claims) > 0 && int(slices.Max(claims)) >= s.group.partitions {
			return fmt.Errorf("topic %s has more partitions than the lake; delete the topic, and it is filled again from its source", topic)
		}
	}
	offsets, err := s.group.handler.Begin(session.Context(), claims, release)
	if session.Context().Err() != nil {
		return sarama.ErrRebalanceInProgress
	} else if err != nil {
		return err
	}
	s.allClaimed = make(chan struct{})
	for topic, partitions := range session.Claims() {
		s.unclaimed.Add(int32(len(partitions)))
		for _, partition := range partitions {
			if offsets[topic] == nil {
				return fmt.Errorf("the group gave this node topic %s, which it no longer reads", topic)
			}
			// ResetOffset only moves back, and MarkOffset only forward.
			session.ResetOffset(topic, partition, offsets[topic][partition], Mark)
			release(topic, partition, offsets[topic][partition])
		}
	}
	return s.ConsumerGroupHandler.Setup(unmarkedSession{session})
}

func (s *seekingSession) Cleanup(session sarama.ConsumerGroupSession) error {
	defer s.group.handler.End()
	return s.ConsumerGroupHandler.Cleanup(session)
}

// ConsumeClaim holds the first fetch back until it can name every partition. One that joined
// later would have to sit out that fetch's wait.
func (s *seekingSession) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	s.group.Pause(map[string][]int32{claim.Topic(): {claim.Partition()}})
	if s.unclaimed.Add(-1) == 0 {
		close(s.allClaimed)
	}
	select {
	case <-s.allClaimed:
	case <-time.After(fetchWait):
	case <-session.Context().Done():
	}
	s.group.ResumeAll()
	return s.ConsumerGroupHandler.ConsumeClaim(session, claim)
}

// unmarkedSession keeps Goka from releasing an offset whose record is only in memory.
type unmarkedSession struct{ sarama.ConsumerGroupSession }

func (unmarkedSession) MarkOffset(string, int32, int64, string)     {}
func (unmarkedSession) MarkMessage(*sarama.ConsumerMessage, string) {}

// topicReader answers the one question that Goka asks for a graph with no table and no loop,
// on the group's own connection.
type topicReader struct {
	goka.TopicManager
	client sarama.Client
}

func (r topicReader) Partitions(topic string) ([]int32, error) { return r.client.Partitions(topic) }
func (topicReader) Close() error                               { return nil }

// noOutputs saves a connection for a graph that declares no output, and so cannot emit.
type noOutputs struct{ goka.Producer }

func (noOutputs) Close() error { return nil }
