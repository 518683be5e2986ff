package relay

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

// savePace bounds what is done again after a kill.
const savePace = time.Second

// bookmarks gathers those of all a node's jobs, so that a thousand cost one write.
type bookmarks struct {
	mu      sync.Mutex
	unsaved map[string]any
	// saving keeps writes in order.
	saving sync.Mutex
}

// Mark has a job's bookmark saved soon. The value must not change afterwards, and nil deletes it.
func (l *Links) Mark(id string, value any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unsaved == nil {
		l.unsaved = map[string]any{}
	}
	l.unsaved[id] = value
}

// Save returns once Kafka has all that was marked.
func (l *Links) Save(ctx context.Context) error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	values := l.unsaved
	l.unsaved = nil
	l.mu.Unlock()
	if len(values) == 0 {
		return nil
	}
	err := l.Lake.SaveBookmarks(ctx, values)
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		maps.Copy(values, l.unsaved)
		l.unsaved = values
	}
	return err
}

// SaveAtEnd is Save for a job that has been stopped. A failure only makes its successor repeat a little.
func (l *Links) SaveAtEnd(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), savePace)
	defer cancel()
	// Save may be waiting for another call, which ctx does not end.
	go func() {
		defer cancel()
		_ = l.Save(ctx)
	}()
	<-ctx.Done()
}

// KeepSaving saves until ctx ends.
func (l *Links) KeepSaving(ctx context.Context) {
	for clock.Sleep(ctx, savePace) {
		// What fails is tried again, and the jobs report that Kafka is away.
		_ = l.Save(ctx)
	}
}
