package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A session is one generation of the group on this node. Sarama keeps its membership and commits its offsets.
// The records are fetched by franz-go, and reach Goka as one message for each fetch of a partition:
// passing each through sarama's and Goka's queues would cost three times as much as decoding it.
type session struct {
	sarama.ConsumerGroupHandler
	member  *member
	claims  map[place]*claim
	cursors []*kafka.Cursor
}

type place struct {
	topic     string
	partition int32
}

// A claim is one partition of one topic. It has at most one message under way.
type claim struct {
	sarama.ConsumerGroupClaim
	cursor   *kafka.Cursor
	messages chan *sarama.ConsumerMessage
	taken    chan struct{}
}

func (c *claim) Topic() string                            { return c.cursor.Topic }
func (c *claim) Partition() int32                         { return c.cursor.Partition }
func (c *claim) InitialOffset() int64                     { return 0 }
func (c *claim) Messages() <-chan *sarama.ConsumerMessage { return c.messages }

// Setup lasts as long as the session, and ends in an error. Otherwise sarama would start to fetch.
func (s *session) Setup(members sarama.ConsumerGroupSession) error {
	ctx := members.Context()
	err := s.begin(members)
	if err == nil {
		s.member.current.Store(s)
		err = s.ConsumerGroupHandler.Setup(unmarkedSession{members})
	}
	if err == nil {
		err = s.feed(members)
	}
	if ctx.Err() != nil {
		return sarama.ErrRebalanceInProgress
	}
	return err
}

// begin starts each claim from the handler's offset.
func (s *session) begin(members sarama.ConsumerGroupSession) error {
	release := func(topic string, partition int32, next int64) { members.MarkOffset(topic, partition, next, Mark) }
	var numbers []int32
	for topic, partitions := range members.Claims() {
		if numbers = partitions; len(numbers) > 0 && int(slices.Max(numbers)) >= s.member.Partitions {
			return fmt.Errorf("topic %s has more partitions than the lake; delete the topic, and it is filled again from its source", topic)
		}
	}
	offsets, err := s.member.handler.Begin(members.Context(), numbers, release)
	if err != nil {
		return err
	}
	s.claims = map[place]*claim{}
	for topic, partitions := range members.Claims() {
		for _, partition := range partitions {
			if offsets[topic] == nil {
				return fmt.Errorf("the group gave this node topic %s, which it no longer reads", topic)
			}
			cursor := &kafka.Cursor{Topic: topic, Partition: partition, Offset: offsets[topic][partition]}
			// ResetOffset only moves back, and MarkOffset only forward.
			members.ResetOffset(topic, partition, cursor.Offset, Mark)
			release(topic, partition, cursor.Offset)
			s.cursors = append(s.cursors, cursor)
			s.claims[place{topic, partition}] = &claim{cursor: cursor, messages: make(chan *sarama.ConsumerMessage, 1), taken: make(chan struct{}, 1)}
		}
	}
	return nil
}

func (s *session) feed(members sarama.ConsumerGroupSession) error {
	ctx, stop := context.WithCancelCause(members.Context())
	var consuming sync.WaitGroup
	defer consuming.Wait()
	defer stop(nil)
	if len(s.claims) == 0 {
		<-ctx.Done()
		return ctx.Err()
	}
	for _, claim := range s.claims {
		defer close(claim.messages)
		consuming.Go(func() { stop(errors.Join(errStopped, s.ConsumeClaim(members, claim))) })
	}
	caughtUp := func() {}
	if eager, is := s.member.handler.(interface{ CaughtUp() }); is {
		caughtUp = eager.CaughtUp
	}
	err := s.member.Cluster.Feed(ctx, kafka.Feed{
		Cursors: s.cursors, Dial: fetchDialer{ctx, s.member.Cluster.Security, s.member.Turns}.Dial, Deliver: s.deliver, CaughtUp: caughtUp,
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

var errStopped = errors.New("a partition has stopped")

func (s *session) deliver(ctx context.Context, fetched []*kafka.Cursor) error {
	for _, cursor := range fetched {
		s.claims[place{cursor.Topic, cursor.Partition}].messages <- &sarama.ConsumerMessage{Topic: cursor.Topic, Partition: cursor.Partition, Offset: cursor.Offset}
	}
	for _, cursor := range fetched {
		select {
		case <-s.claims[place{cursor.Topic, cursor.Partition}].taken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// take gives the handler the records that a message stands for.
func (s *session) take(ctx context.Context, from place) error {
	claim := s.claims[from]
	records, err := claim.cursor.Take()
	if err != nil {
		return err
	}
	for _, record := range records {
		if err := s.member.handler.Record(ctx, Record{from.topic, from.partition, record.Offset, record.Key, record.Value}); err != nil {
			return err
		}
	}
	claim.taken <- struct{}{}
	return nil
}

func (s *session) Cleanup(members sarama.ConsumerGroupSession) error {
	defer s.member.handler.End()
	return s.ConsumerGroupHandler.Cleanup(members)
}

// unmarkedSession keeps Goka from releasing an offset whose record is only in memory.
type unmarkedSession struct{ sarama.ConsumerGroupSession }

func (unmarkedSession) MarkOffset(string, int32, int64, string)     {}
func (unmarkedSession) MarkMessage(*sarama.ConsumerMessage, string) {}
