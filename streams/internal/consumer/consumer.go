// Package consumer reads ledger topics as a Goka group whose true offsets are kept elsewhere.
package consumer

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/codec"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// Mark is the metadata on our commits. A commit without it was made by somebody else.
const Mark = "datasponge"

// A Record is one Kafka record. A nil Value is a tombstone.
type Record struct {
	Topic      string
	Partition  int32
	Offset     int64
	Key, Value []byte
}

// A Handler takes a group's records, and stores its own offsets with their effects.
// If it has a method CaughtUp(), that is called whenever it has been given all that a broker had.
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
	Cluster *kafka.Cluster
	Name    string
	Topics  []string
	// Partitions is how many each topic must have.
	Partitions int
	// Node is this member's lasting name. A killed node that comes back takes its own place
	// at once, where a new member would wait for the old one's session to time out.
	Node   string
	Logger *slog.Logger
	Turns  Turns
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

	us := &member{Group: group, handler: handler, fail: fail}
	deliver := func(message goka.Context, _ any) {
		if err := us.current.Load().take(ctx, place{string(message.Topic()), message.Partition()}); err != nil {
			fail(err)
		}
	}
	var inputs []goka.Edge
	for _, topic := range group.Topics {
		inputs = append(inputs, goka.Input(goka.Stream(topic), new(codec.Bytes), deliver))
	}
	processor, err := goka.NewProcessor(group.Cluster.Brokers, goka.DefineGroup(goka.Group(group.Name), inputs...),
		// Without this, Goka drops a message that has no value.
		goka.WithNilHandling(goka.NilProcess),
		goka.WithPartitionChannelSize(len(inputs)),
		goka.WithLogger(slog.NewLogLogger(group.Logger.Handler(), slog.LevelDebug)),
		goka.WithTopicManagerBuilder(func([]string) (goka.TopicManager, error) { return topicReader{client: client}, nil }),
		goka.WithProducerBuilder(func([]string, string, func() hash.Hash32) (goka.Producer, error) { return noOutputs{}, nil }),
		goka.WithConsumerSaramaBuilder(func([]string, string) (sarama.Consumer, error) { return sarama.NewConsumerFromClient(client) }),
		goka.WithConsumerGroupBuilder(func(_ []string, name, _ string) (sarama.ConsumerGroup, error) {
			members, err := sarama.NewConsumerGroupFromClient(name, client)
			us.ConsumerGroup = members
			return us, err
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

// A member is this node's place in the group, through all its sessions.
type member struct {
	sarama.ConsumerGroup
	Group
	handler Handler
	current atomic.Pointer[session]
	fail    context.CancelCauseFunc
	watch   sync.Once
}

// Errors gives Goka nothing to read: it would only log them, and a partition that had stopped
// would leave the view silently stale.
func (g *member) Errors() <-chan error { return nil }

// Consume loops by itself, because Goka sleeps 5 s after each rebalance.
func (g *member) Consume(ctx context.Context, topics []string, inner sarama.ConsumerGroupHandler) error {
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
		if err := g.ConsumerGroup.Consume(ctx, topics, &session{ConsumerGroupHandler: inner, member: g}); err != nil && !isRebalance(err) {
			// Goka would pass on only its text.
			g.fail(fmt.Errorf("processor group %s: %w", g.Name, err))
			return err
		}
	}
	return nil
}

// isRebalance reports whether an error only says that the session is over, and that the next must be joined.
func isRebalance(err error) bool {
	return errors.Is(err, sarama.ErrRebalanceInProgress) || errors.Is(err, sarama.ErrIllegalGeneration) || errors.Is(err, sarama.ErrUnknownMemberId)
}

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
