package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

const (
	// surveyEvery is how often a reader looks for new partitions, and so learns whether the brokers still answer.
	surveyEvery = 5 * time.Second
	// settling gives the brokers time to agree on a topic that changed.
	settling = 250 * time.Millisecond

	maxFetchBytes        = 8 << 20
	maxDecompressedBytes = 64 << 20
	maxPolledRecords     = 1000
)

// errMoved says that the topic is no longer as the position has it.
var errMoved = errors.New("the topic changed while it was read")

type reader struct {
	client        *kgo.Client
	inbox         channel.Inbox
	topic, source string
	fromStart     bool
	// position has a nil Next until the first survey of an inlet.
	position position
}

func (c connector) receive(ctx context.Context, config channel.Config, inbox channel.Inbox) error {
	r := reader{
		inbox: inbox, topic: topicOf(config.URL), fromStart: config.URL.Query().Get("from") == "start",
		source: (&url.URL{Scheme: config.URL.Scheme, Host: config.URL.Host, Path: config.URL.Path}).String(),
	}
	if stored := inbox.Position(); stored != "" {
		if err := json.Unmarshal([]byte(stored), &r.position); err != nil {
			return fmt.Errorf("the stored position is not a topic's: %w; remove the inlet and add it again", err)
		}
	}
	for {
		// Markers are kept so that the position passes them. Otherwise their expiry would look like a loss.
		client, err := c.connect(ctx, config,
			kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
			kgo.FetchMaxBytes(maxFetchBytes), kgo.MaxDecompressBatchBytes(maxDecompressedBytes))
		if err != nil {
			return err
		}
		r.client = client
		err = r.read(ctx)
		if client.Close(); !errors.Is(err, errMoved) {
			return err
		}
		if !clock.Sleep(ctx, settling) {
			return ctx.Err()
		}
	}
}

// read fits the position to the topic, and follows it until that must be done again.
func (r *reader) read(ctx context.Context) error {
	topicID, spans, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if r.position.Next == nil {
		r.position = position{TopicID: topicID, Next: map[int32]int64{}}
		for partition, span := range spans {
			if !r.fromStart {
				r.position.Next[partition] = span.stable
			}
		}
	}
	losses := r.position.fit(r.topic, topicID, spans)
	if err := r.inbox.Take(ctx, losses, r.position.String()); err != nil {
		return err
	}
	offsets := map[int32]kgo.Offset{}
	for partition, next := range r.position.Next {
		offsets[partition] = kgo.NoResetOffset().At(next)
	}
	r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.topic: offsets})
	r.inbox.Ready()
	for {
		if err := r.pollUntil(ctx, time.Now().Add(surveyEvery)); err != nil {
			return err
		}
		if topicID, spans, err = r.survey(ctx); err != nil {
			return err
		} else if topicID != r.position.TopicID || len(spans) > len(offsets) {
			return errMoved
		}
	}
}

// survey asks every partition's leader.
func (r *reader) survey(ctx context.Context) (topicID string, spans map[int32]span, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	detail, err := describe(ctx, r.client, r.topic)
	if err != nil {
		return "", nil, err
	}
	admin := kadm.NewClient(r.client)
	var listed [3]map[int32]kadm.ListedOffset
	for i, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){admin.ListStartOffsets, admin.ListCommittedOffsets, admin.ListEndOffsets} {
		offsets, err := list(ctx, r.topic)
		if err = cmp.Or(err, offsets.Error()); err == nil && len(offsets[r.topic]) < len(detail.Partitions) {
			err = kerr.LeaderNotAvailable
		}
		if err != nil {
			return "", nil, explain(r.topic, err)
		}
		listed[i] = offsets[r.topic]
	}
	spans = map[int32]span{}
	for partition := range detail.Partitions {
		spans[partition] = span{start: listed[0][partition].Offset, stable: listed[1][partition].Offset, end: listed[2][partition].Offset}
	}
	return hex.EncodeToString(detail.ID[:]), spans, nil
}

func (r *reader) pollUntil(ctx context.Context, deadline time.Time) error {
	polling, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for polling.Err() == nil {
		if err := r.take(ctx, r.client.PollRecords(polling, maxPolledRecords)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take gives the inbox what was fetched, and then returns the error of any partition.
func (r *reader) take(ctx context.Context, fetches kgo.Fetches) (failure error) {
	var messages []channel.Inbound
	for record := range fetches.RecordsAll() {
		if r.position.Next[record.Partition] = record.Offset + 1; !record.Attrs.IsControl() {
			messages = append(messages, decode(record, r.source, fmt.Sprintf("%s-%d-%d", r.position.TopicID, record.Partition, record.Offset))...)
		}
	}
	fetches.EachError(func(_ string, partition int32, err error) {
		if large, is := errors.AsType[*kgo.ErrDecompressTooLarge](err); is {
			messages = append(messages, loss("offsets %d to %d of partition %d of topic %s are one batch of over %d bytes; send them in smaller ones",
				large.Offset, large.NextOffset-1, partition, r.topic, maxDecompressedBytes))
			r.position.Next[partition], failure = large.NextOffset, errMoved
		} else if cut, is := errors.AsType[*kgo.ErrDataLoss](err); is {
			messages = append(messages, cutBack(r.topic, partition, cut.ConsumedTo, cut.ResetTo))
			r.position.Next[partition], failure = cut.ResetTo, errMoved
		} else if errors.Is(err, kerr.OffsetOutOfRange) || errors.Is(err, kerr.UnknownTopicID) {
			failure = errMoved
		} else if !errors.Is(err, context.DeadlineExceeded) {
			failure = explain(r.topic, err)
		}
	})
	if len(messages) == 0 && fetches.Empty() {
		return failure
	}
	return cmp.Or(r.inbox.Take(ctx, messages, r.position.String()), failure)
}
