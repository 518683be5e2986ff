package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams/internal/clock"
)

const (
	// feedWait is how long a broker holds a fetch that finds nothing. A record ends the wait at once.
	feedWait           = 3 * time.Second
	feedPartitionBytes = 256 << 10
)

// A Cursor is a place in a partition, and what was last fetched from there.
type Cursor struct {
	Topic     string
	Partition int32
	Offset    int64

	answer *kmsg.FetchResponseTopicPartition
	behind bool
}

// Take decodes the committed records that were fetched, and moves past them.
func (c *Cursor) Take() (records []*kgo.Record, err error) {
	answer := c.answer
	if records, c.Offset, err = decodeFetched(c.Topic, c.Partition, c.Offset, answer); err != nil {
		return nil, err
	}
	c.answer, c.behind = nil, c.Offset < answer.LastStableOffset
	return records, nil
}

// A Feed reads many partitions, with one fetch for each broker.
//
// A polling consumer would fetch ahead into memory, and cannot tell a pause in the records from a slow fetch.
type Feed struct {
	Cursors []*Cursor
	// Dial makes the feed's own connections. Kafka serves one request at a time on each, so a long poll cannot share one.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Deliver must have each cursor's records taken before it returns. Brokers call it concurrently.
	Deliver func(ctx context.Context, fetched []*Cursor) error
	// CaughtUp follows a delivery that left none of a broker's records unread.
	CaughtUp func()
}

// Feed runs a feed until ctx ends or something fails. It follows leaders that move.
func (c *Cluster) Feed(ctx context.Context, feed Feed) error {
	client, err := c.NewClient(kgo.Dialer(feed.Dial))
	if err != nil {
		return err
	}
	defer client.Close()
	epochs := map[string]string{}
	for _, cursor := range feed.Cursors {
		epochs[cursor.Topic] = ""
	}
	for settled := time.Now(); ; {
		started := time.Now()
		err := c.feedFromLeaders(ctx, client, feed, epochs)
		if time.Since(started) > time.Second {
			settled = time.Now()
		}
		if !kerr.IsRetriable(err) || time.Since(settled) > requestTimeout || !clock.Sleep(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

func (c *Cluster) feedFromLeaders(ctx context.Context, client *kgo.Client, feed Feed, epochs map[string]string) error {
	topics, err := c.Describe(ctx, slices.Collect(maps.Keys(epochs))...)
	if err != nil {
		return err
	}
	led := map[int32][]*Cursor{}
	for _, cursor := range feed.Cursors {
		topic, found := topics[cursor.Topic]
		if known := epochs[cursor.Topic]; !found || known != "" && known != topic.Epoch || int(cursor.Partition) >= topic.Partitions() {
			return fmt.Errorf("%s: %w", cursor.Topic, ErrNoTopic)
		}
		leader := topic.leaders[cursor.Partition]
		if leader < 0 {
			return fmt.Errorf("read Kafka topic %s, partition %d: %w", topic.Name, cursor.Partition, kerr.LeaderNotAvailable)
		}
		epochs[cursor.Topic], led[leader] = topic.Epoch, append(led[leader], cursor)
	}
	brokers, polling := errgroup.WithContext(ctx)
	for leader, cursors := range led {
		brokers.Go(func() error {
			for {
				fetched, err := poll(polling, client.Broker(int(leader)), topics, cursors)
				if err != nil {
					return err
				}
				// A delivery is not cut short for another broker's sake, since the cursors go on from where it leaves them.
				if err := feed.Deliver(ctx, fetched); err != nil {
					return err
				}
				if !slices.ContainsFunc(cursors, func(c *Cursor) bool { return c.behind }) {
					feed.CaughtUp()
				}
				// A full response leaves out the last partitions, so each gets to be first.
				cursors = append(cursors[1:], cursors[0])
			}
		})
	}
	return brokers.Wait()
}

// poll fetches once, and returns the cursors that got something.
func poll(ctx context.Context, broker *kgo.Broker, topics map[string]Topic, cursors []*Cursor) (fetched []*Cursor, err error) {
	request := newFetch(feedWait)
	for _, cursor := range cursors {
		topic := topics[cursor.Topic]
		// Without the term, a broker that has become a follower would go on answering, however far behind it fell.
		addToFetch(request, topic, cursor.Partition, cursor.Offset, feedPartitionBytes).CurrentLeaderEpoch = topic.terms[cursor.Partition]
	}
	response, err := sendFetch(ctx, broker, request, cursors[0].Topic)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			answer := &topic.Partitions[i]
			at := slices.IndexFunc(cursors, func(c *Cursor) bool {
				return c.Partition == answer.Partition && (c.Topic == topic.Topic || topics[c.Topic].id == topic.TopicID)
			})
			if at < 0 {
				return nil, errors.New("a Kafka broker answered for a partition that was not asked for; check any proxy in between")
			}
			cursor := cursors[at]
			cursor.answer, cursor.behind = answer, cursor.Offset < answer.LastStableOffset
			if answer.ErrorCode != 0 {
				_, _, err := decodeFetched(cursor.Topic, cursor.Partition, cursor.Offset, answer)
				return nil, err
			}
			if len(answer.RecordBatches) > 0 {
				fetched = append(fetched, cursor)
			}
		}
	}
	return fetched, nil
}
