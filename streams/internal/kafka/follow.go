package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/clock"
)

// A Signal wakes all who wait for a change. The zero value is ready.
type Signal struct {
	mu      sync.Mutex
	changed chan struct{}
}

// Changed returns a channel that closes at the next Fire. Take it before looking at the state.
func (s *Signal) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// Fire wakes all who wait.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// A Mirror is memory that a Follower keeps in step with a partition.
type Mirror interface {
	// Reset forgets everything, because the topic was re-created.
	Reset()
	// Apply takes the next record. An error stops the mirror at that record.
	Apply(*kgo.Record) error
}

// A Follower feeds one partition to a Mirror for as long as it runs.
type Follower struct {
	cluster   *Cluster
	topic     string
	partition int32
	mirror    Mirror
	applied   *Signal
	moved     Signal

	mu      sync.Mutex
	epoch   string
	next    int64
	refusal error
}

// NewFollower returns a follower that fires applied after each batch of records.
func (c *Cluster) NewFollower(topic string, partition int32, mirror Mirror, applied *Signal) *Follower {
	return &Follower{cluster: c, topic: topic, partition: partition, mirror: mirror, applied: applied}
}

// Run follows until ctx ends, through outages and a re-created topic.
func (f *Follower) Run(ctx context.Context) error {
	// Kafka serves one request at a time on a connection, so a long poll needs its own.
	client, err := f.cluster.NewClient()
	if err != nil {
		return err
	}
	defer client.Close()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		if f.followOnce(ctx, client) {
			pause = 10 * time.Millisecond
		}
		if !clock.Sleep(ctx, pause) {
			return nil
		}
	}
}

// followOnce follows until something fails, and reports whether it got anywhere.
// Sync is what tells callers about a failure.
func (f *Follower) followOnce(ctx context.Context, client *kgo.Client) (progressed bool) {
	topic, err := f.cluster.Topic(ctx, f.topic, "")
	if err != nil {
		return false
	}
	next := f.next
	if topic.Epoch != f.epoch {
		f.mirror.Reset()
		next = 0
		f.moveTo(topic.Epoch, 0, nil)
		f.applied.Fire()
	}
	for {
		var records []*kgo.Record
		if records, next, err = fetch(ctx, client, topic, f.partition, next, 2*time.Second); err != nil {
			if errors.Is(err, ErrDenied) {
				f.moveTo(topic.Epoch, f.next, err)
			}
			return progressed
		}
		for _, record := range records {
			if err := f.mirror.Apply(record); err != nil {
				f.moveTo(topic.Epoch, record.Offset, fmt.Errorf("topic %s, offset %d: %w", f.topic, record.Offset, err))
				return false
			}
		}
		f.moveTo(topic.Epoch, next, nil)
		if len(records) > 0 {
			f.applied.Fire()
		}
		progressed = true
	}
}

func (f *Follower) moveTo(epoch string, next int64, refusal error) {
	f.mu.Lock()
	f.epoch, f.next, f.refusal = epoch, next, refusal
	f.mu.Unlock()
	f.moved.Fire()
}

// Offset returns the next offset that the mirror will be given.
func (f *Follower) Offset() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.next
}

// Epoch is that of the topic which the mirror last followed.
func (f *Follower) Epoch() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.epoch
}

// Refusal says why the mirror is stuck at a record, or is nil.
func (f *Follower) Refusal() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.refusal
}

// ErrRefused means that the mirror cannot take a record, so that trying again is useless.
var ErrRefused = errors.New("unreadable record")

// Sync returns once the mirror has all that was committed when Sync was called.
func (f *Follower) Sync(ctx context.Context) error { return f.reach(ctx, f.cluster.Ends) }

// SyncSettled is Sync, but does not wait for a transaction that is open or just ending.
// It will do where each writer waits to see its own commit.
func (f *Follower) SyncSettled(ctx context.Context) error { return f.reach(ctx, f.cluster.StableEnds) }

// SyncTo returns once the mirror has all that lies before an offset.
func (f *Follower) SyncTo(ctx context.Context, offset int64) error {
	return f.reach(ctx, func(context.Context, string) ([]int64, error) {
		return slices.Repeat([]int64{offset}, int(f.partition)+1), nil
	})
}

func (f *Follower) reach(ctx context.Context, endsOf func(context.Context, string) ([]int64, error)) error {
	topic, err := f.cluster.Topic(ctx, f.topic, "")
	if err != nil {
		return err
	}
	ends, err := endsOf(ctx, f.topic)
	if err != nil {
		return err
	}
	// This outlasts the transaction of a writer that was killed.
	stalled := time.NewTimer(TransactionTimeout + 2*requestTimeout)
	defer stalled.Stop()
	for {
		moved := f.moved.Changed()
		f.mu.Lock()
		epoch, next, refusal := f.epoch, f.next, f.refusal
		f.mu.Unlock()
		switch {
		case epoch == topic.Epoch && next >= ends[f.partition]:
			return nil
		case epoch == topic.Epoch && errors.Is(refusal, ErrDenied):
			return refusal
		case epoch == topic.Epoch && refusal != nil:
			return fmt.Errorf("%w in %w", ErrRefused, refusal)
		}
		select {
		case <-moved:
		case <-stalled.C:
			return fmt.Errorf("reading Kafka topic %s is stuck at offset %d of %d; check the brokers", f.topic, next, ends[f.partition])
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// TransactionTimeout is how long Kafka lets one of our transactions stay open.
const TransactionTimeout = time.Minute
