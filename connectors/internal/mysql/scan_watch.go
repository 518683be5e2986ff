package mysql

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

const watchPace = 200 * time.Millisecond

// A watch ends a scan whose metadata lock makes DDL wait, since every later query on the table
// then waits too. It finds that out by being such a query, which takes no further right.
type watch struct {
	yielded atomic.Bool
	halt    func()
}

func (s *scan) startWatch() *watch {
	// MySQL's shortest timeout is a second.
	probe := "SELECT /*+ SET_VAR(lock_wait_timeout = 1) */ 1 FROM " + s.name + " LIMIT 0"
	if s.source.mariaDB {
		probe = "SET STATEMENT lock_wait_timeout = 0 FOR SELECT 1 FROM " + s.name + " LIMIT 0"
	}
	ctx, cancel := context.WithCancel(s.life)
	done := make(chan struct{})
	w := &watch{halt: sync.OnceFunc(func() { cancel(); <-done })}
	go func() {
		defer close(done)
		for clock.Sleep(ctx, watchPace) {
			if _, err := s.source.catalog.ExecContext(ctx, probe); hasCode(err, wire.ER_LOCK_WAIT_TIMEOUT) {
				w.yielded.Store(true)
				s.end()
				s.killStatement(time.Second)
				return
			}
		}
	}()
	return w
}

// stop may be called on a nil watch.
func (w *watch) stop() {
	if w != nil {
		w.halt()
	}
}

// killStatement ends the scan's statement, as a server that is sorting or filtering would not notice
// that we have left. It goes by the tag: after a restart, our session's id could be another's.
func (s *scan) killStatement(limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	sessions, _ := firstColumn(ctx, s.source.catalog, "SELECT id FROM information_schema.processlist WHERE info LIKE "+literal(s.tag+"%"))
	for _, id := range sessions {
		_, _ = s.source.catalog.ExecContext(ctx, "KILL "+id)
	}
}
