package runner

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/graph"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A share has a worker for each partition that the group has given this node, for one session at a time.
type share struct {
	*run
	disk   *disk
	failed chan error

	workers map[int32]*worker
	stop    context.CancelFunc
	working sync.WaitGroup
}

// Begin fences the partitions' earlier owners first, so that the marks which it then reads are final.
func (s *share) Begin(ctx context.Context, claims []int32, release func(topic string, partition int32, next int64)) (map[string][]int64, error) {
	s.End()
	// This closes the producers too.
	ctx, s.stop = context.WithCancel(ctx)
	producers, err := s.fence(ctx, claims)
	if err == nil {
		err = s.marks.follower.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.workers = map[int32]*worker{}
	for i, number := range claims {
		w := newWorker(s.run, int(number), graph.NewStore(s.disk.db, int(number), memoryBytes/len(claims)), producers[i], release)
		s.workers[number] = w
		w.mu.Lock()
		s.working.Go(func() {
			// The partition's next owner aborts what the end of a session cuts short.
			if err := w.work(ctx); ctx.Err() == nil {
				s.failed <- err
				s.stop()
			}
		})
	}
	offsets := map[string][]int64{}
	for _, committed := range s.marks.all() {
		for _, topic := range append(s.inputTopics(), s.topic(loopTopic)) {
			offsets[topic] = append(offsets[topic], committed.Read[topic])
		}
	}
	return offsets, nil
}

func (s *share) Record(ctx context.Context, record consumer.Record) error {
	s.workers[record.Partition].offer(ctx, record)
	return ctx.Err()
}

func (s *share) CaughtUp() {
	for _, w := range s.workers {
		w.hurry()
	}
}

func (s *share) End() {
	if s.stop != nil {
		s.stop()
	}
	s.working.Wait()
}

// watch returns once a worker has failed, or ctx ends.
func (s *share) watch(ctx context.Context) error {
	select {
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fence returns a producer for each of those partitions. They close when ctx ends.
func (r *run) fence(ctx context.Context, partitions []int32) ([]*kafka.Transactor, error) {
	var fencing errgroup.Group
	producers := make([]*kafka.Transactor, len(partitions))
	for i, number := range partitions {
		fencing.Go(func() (err error) {
			producers[i], err = r.Cluster.NewTransactor(ctx, r.Names.Transaction(int(number)), r.Partitions)
			return err
		})
	}
	return producers, fencing.Wait()
}
