package streams

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A registryLog keeps the built-in registry in its topic, and a copy from which to fill that again.
// Its offsets are places in the copy, so they outlast the topic.
type registryLog struct {
	lake *Lake

	// turn guards the rest. It is a channel so that a request can give up waiting.
	turn    chan struct{}
	epoch   string
	next    int64
	records []*kgo.Record
	// keys has those of records. No two of the registry's records share one.
	keys map[string]bool
}

func (r *registryLog) Append(ctx context.Context, key, value []byte) error {
	return r.lake.cluster.Append(ctx, &kgo.Record{Topic: r.lake.names.Schemas(), Key: key, Value: value})
}

func (r *registryLog) ReadFrom(ctx context.Context, offset int64, visit func(key, value []byte) error) (int64, error) {
	records, err := r.all(ctx)
	for ; err == nil && offset < int64(len(records)); offset++ {
		if err := visit(records[offset].Key, records[offset].Value); err != nil {
			return offset, err
		}
	}
	return offset, err
}

// all returns every record, once it has made sure that the topic has them too.
func (r *registryLog) all(ctx context.Context) ([]*kgo.Record, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	cluster, name := r.lake.cluster, r.lake.names.Schemas()
	topic, err := cluster.Topic(ctx, name, r.epoch)
	if errors.Is(err, kafka.ErrNoTopic) {
		if topic, err = r.lake.writeBack(ctx, name, r.epoch, r.records); err == nil {
			r.epoch, r.next = topic.Epoch, 0
		}
	}
	if err != nil {
		return nil, err
	}
	ends, err := cluster.StableEnds(ctx, name)
	if err != nil {
		return nil, err
	}
	err = cluster.Read(ctx, topic, 0, r.next, ends[0], func(record *kgo.Record) error {
		if key := string(record.Key); !r.keys[key] {
			r.keys[key], r.records = true, append(r.records, &kgo.Record{Key: slices.Clone(record.Key), Value: slices.Clone(record.Value)})
		}
		return nil
	})
	if err == nil {
		r.next = max(r.next, ends[0])
	}
	return r.records, err
}
