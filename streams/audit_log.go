package streams

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// auditWindow is how many offsets are in memory while the log is read backwards.
const auditWindow = 1000

var keepAudit = kafka.Compaction{Off: true, Segment: 7 * 24 * time.Hour}

// An AuditLog is a topic of one partition that is never compacted or trimmed.
type AuditLog struct {
	lake *Lake
	// epoch is that of the topic which was last written.
	epoch atomic.Value
}

// AuditLog returns the lake's audit log, whose topic is made by the first Append.
func (l *Lake) AuditLog() *AuditLog { return &AuditLog{lake: l} }

// Append returns once Kafka has the record.
func (a *AuditLog) Append(ctx context.Context, key, value []byte) error {
	cluster := a.lake.cluster
	topic, err := cluster.Ensure(ctx, a.lake.names.Audit(), 1, keepAudit)
	if err != nil {
		return err
	}
	if last := a.epoch.Swap(topic.Epoch); last != nil && last != topic.Epoch {
		cluster.Forget(topic.Name)
		a.lake.Logger().Warn("the audit log's topic was deleted, and starts again empty", "topic", topic.Name)
	}
	return cluster.Append(ctx, &kgo.Record{Topic: topic.Name, Key: key, Value: value})
}

// ReadBack visits the records from the newest on, for as long as visit returns true.
func (a *AuditLog) ReadBack(ctx context.Context, visit func(offset int64, key, value []byte) bool) error {
	cluster := a.lake.cluster
	topic, err := cluster.Topic(ctx, a.lake.names.Audit(), "")
	if errors.Is(err, kafka.ErrNoTopic) {
		return nil
	} else if err != nil {
		return err
	}
	starts, err := cluster.Starts(ctx, topic.Name)
	if err != nil {
		return err
	}
	ends, err := cluster.StableEnds(ctx, topic.Name)
	if err != nil {
		return err
	}
	for end := ends[0]; end > starts[0]; end -= auditWindow {
		var window []*kgo.Record
		err := cluster.Read(ctx, topic, 0, max(end-auditWindow, starts[0]), end, func(record *kgo.Record) error {
			window = append(window, record)
			return nil
		})
		if err != nil {
			return err
		}
		for _, record := range slices.Backward(window) {
			if !visit(record.Offset, record.Key, record.Value) {
				return nil
			}
		}
	}
	return nil
}
