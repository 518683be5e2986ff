package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A mark ends each transaction of a partition. Its key is the partition's number.
type mark struct {
	// Read has the next offset of each input topic and of the loop.
	Read map[string]int64 `json:"read"`
	// Settled is the loop's next offset when every output that followed from it was last made.
	Settled int64 `json:"settled"`
	// Sent has, for each partition of the loop, the offset after this one's last message.
	Sent []int64 `json:"sent"`
	// Table and Output are the ends of this partition in those topics.
	Table  int64     `json:"table"`
	Output int64     `json:"output"`
	Fault  string    `json:"fault,omitempty"`
	Time   time.Time `json:"time"`
}

// marks mirrors the marks topic.
type marks struct {
	moved    kafka.Signal
	stop     context.CancelFunc
	follower *kafka.Follower

	mu     sync.Mutex
	latest []mark
}

// followMarks follows the present generation's marks, in place of any earlier one's.
func (r *run) followMarks(ctx context.Context) error {
	if r.marks != nil {
		r.marks.stop()
	}
	ctx, stop := context.WithCancel(ctx)
	r.marks = &marks{stop: stop, latest: make([]mark, r.Partitions)}
	follower := r.Cluster.NewFollower(r.topic(marksTopic), 0, r.marks, &r.marks.moved)
	r.marks.follower = follower
	r.background.Go(func() { _ = follower.Run(ctx) })
	// A killed worker's open transaction ends only when its partition is taken. Marks that lie after it come then.
	return follower.SyncSettled(ctx)
}

// Reset keeps the marks: a re-created topic ends the generation, and until then they are still true.
func (m *marks) Reset() {}

func (m *marks) Apply(record *kgo.Record) error {
	var found mark
	number, err := strconv.Atoi(string(record.Key))
	if err != nil || number < 0 || number >= len(m.latest) || json.Unmarshal(record.Value, &found) != nil || len(found.Sent) != len(m.latest) {
		return errors.New("it was not written by this processor; run `datasponge view rebuild`")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest[number] = found
	return nil
}

// all returns each partition's last mark. Callers must not change them.
func (m *marks) all() []mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.latest)
}

func (m *marks) of(number int) mark { return m.all()[number] }
