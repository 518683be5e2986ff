package streams

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// An Outlet is a topic of the user's own that the lake writes to, with Writer.Send.
type Outlet = kafka.Outlet

var topicName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,248}$`)

// CheckOutlet refuses a name that Kafka would, and one that a lake may need for itself.
func (l *Lake) CheckOutlet(ctx context.Context, topic string) error {
	if !topicName.MatchString(topic) {
		return Refuse("%.80q is no name for a topic; use up to 249 letters, digits, dots, hyphens and underscores, starting with a letter or a digit", topic)
	}
	owned, err := l.OwnsSubject(ctx, topic+"-value")
	if owned || strings.Contains(topic, "._datasponge.") {
		return Refuse("the name %q is the lake's own; choose a topic such as order-events", topic)
	}
	return err
}

// OpenOutlet makes the topic unless it exists. A new one has the lake's partitions, and keeps every record.
func (l *Lake) OpenOutlet(ctx context.Context, topic string) (Outlet, error) {
	if err := l.CheckOutlet(ctx, topic); err != nil {
		return Outlet{}, err
	}
	return l.cluster.OpenOutlet(ctx, topic, l.identity.Partitions)
}

// ReadOutlet visits a topic's committed records, each partition's in order, from its start or else its present end.
// Each time that it has reached the end it asks more whether to go on.
func (l *Lake) ReadOutlet(ctx context.Context, name string, fromStart bool, visit func(*kgo.Record) error, more func() bool) error {
	topic, err := l.cluster.Topic(ctx, name, "")
	if err != nil {
		return err
	}
	first := l.cluster.StableEnds
	if fromStart {
		first = l.cluster.Starts
	}
	from, err := first(ctx, name)
	for err == nil {
		var ends []int64
		ends, err = l.cluster.StableEnds(ctx, name)
		if err == nil {
			topic, err = l.cluster.Topic(ctx, name, topic.Epoch)
		}
		from = append(from, make([]int64, max(0, len(ends)-len(from)))...)
		for partition := 0; err == nil && partition < len(ends); partition++ {
			err = l.cluster.Read(ctx, topic, int32(partition), from[partition], ends[partition], visit)
		}
		if from = ends; err != nil || !more() {
			break
		}
		if !clock.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	return err
}
