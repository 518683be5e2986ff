package deploytest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// CreateTopic returns once the topic's leaders answer, which is later than Kafka says that it is made.
func CreateTopic(t testing.TB, client *kgo.Client, topic string, partitions int32, settings map[string]*string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopic(ctx, partitions, 1, settings, topic); err != nil {
		t.Fatalf("create topic %s: %v", topic, err)
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		ends, err := admin.ListEndOffsets(ctx, topic)
		if err = errors.Join(err, ends.Error()); err == nil && len(ends[topic]) == int(partitions) {
			return
		} else if ctx.Err() != nil {
			t.Fatalf("wait for new topic %s: %v", topic, err)
		}
	}
}
