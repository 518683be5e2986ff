package streams

import (
	"context"
	"errors"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A History holds a source's recent checkpoints.
type History struct {
	mirror   *checkpoint.History
	follower *kafka.Follower
	stop     context.CancelFunc
}

// History returns a source's checkpoints, which stay current from now on.
func (l *Lake) History(source string) *History {
	l.mu.Lock()
	defer l.mu.Unlock()
	history := l.histories[source]
	if history == nil {
		ctx, stop := context.WithCancel(l.background)
		history = &History{mirror: checkpoint.NewHistory(), stop: stop}
		history.follower = l.follow(ctx, l.names.Checkpoints(source), history.mirror)
		l.histories[source] = history
	}
	return history
}

// Sync returns once the history has every checkpoint that was committed when it was called.
func (h *History) Sync(ctx context.Context) error {
	err := h.follower.Sync(ctx)
	if errors.Is(err, kafka.ErrNoTopic) {
		h.mirror.Reset()
		return nil
	}
	return err
}

// Revision changes whenever the history does.
func (h *History) Revision() int64 { return h.mirror.Revision() }

// Newest returns the last checkpoint, with every table. Its Number is 0 if there is none.
func (h *History) Newest() Checkpoint { return h.mirror.Newest() }

// Find returns the newest remembered checkpoint that accept takes. Checkpoints are cut down to
// the named tables, and have the Number and Time of the last change to one of them.
func (h *History) Find(tables []string, accept func(Checkpoint) bool) (Checkpoint, bool) {
	return h.mirror.Find(tables, accept)
}

// NewWriter fences the source's earlier writers and returns the new one. It closes when ctx ends.
func (l *Lake) NewWriter(ctx context.Context, source string) (*Writer, error) {
	topic, err := l.cluster.Ensure(ctx, l.names.Checkpoints(source), 1, ownTopics)
	if err != nil {
		return nil, err
	}
	return checkpoint.NewWriter(ctx, l.cluster, l.names.Transaction(source), topic, l.identity.Partitions, func() (Checkpoint, error) {
		history := l.History(source)
		err := history.follower.Sync(ctx)
		return history.Newest(), err
	})
}
