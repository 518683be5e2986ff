package postgres

import (
	"context"
	_ "embed"
	"sync"
	"sync/atomic"
	"time"
)

//go:embed sql/scan_blocks.sql
var scanBlocks string

const watchPace = 200 * time.Millisecond

// A watch ends a scan's session when that makes another wait. An ALTER TABLE that queues
// behind our lock stops every later query on the table, and CREATE INDEX CONCURRENTLY waits
// for our snapshot.
type watch struct {
	yielded atomic.Bool
	stop    func()
}

func (s *source) watch(ctx context.Context, pid int) *watch {
	stopping, done := make(chan struct{}), make(chan struct{})
	w := &watch{stop: sync.OnceFunc(func() { close(stopping); <-done })}
	go func() {
		defer close(done)
		// The first sighting is let pass, as a range of keys is often about to end anyway.
		for blocking := false; ; {
			select {
			case <-stopping:
				return
			case <-time.After(watchPace):
			}
			w.yielded.Store(blocking)
			asking, cancel := context.WithTimeout(ctx, 5*time.Second)
			yield := blocking
			err := s.pool.QueryRow(asking, scanBlocks, pid, yield).Scan(&blocking)
			cancel()
			if err == nil && yield && blocking {
				return
			}
		}
	}()
	return w
}
