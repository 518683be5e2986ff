package warehouse

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// answerTime is how long the sentry waits for a statement, before it tries a fresh connection.
	answerTime = 3 * time.Second
	// stallLooks is how many looks in a row must find both ends of a session waiting for each other.
	stallLooks = 5
)

// A sentry watches the sessions of one warehouse, over a connection of its own.
//
// No time limit can tell a dead connection from a statement that runs for an hour, and keepalives
// are answered by any proxy in between. The server can tell: if we wait for a backend that is
// gone, or that waits for us, and no byte moves, then what was sent is lost.
type sentry struct {
	node   *Node
	config *pgx.ConnConfig
	// sessions has those that are open, as keys.
	sessions sync.Map
	// onCut is called after a look that cut a session.
	onCut func()

	conn *pgx.Conn
	// stalls has the sessions that seemed stuck at the last look, and absent the nodes that were not in the lake.
	stalls map[*session]stall
	absent map[string]bool
}

// A stall is how far both ends of a session had come, and for how many looks that has not changed.
type stall struct {
	moved    int64
	progress string
	looks    int
}

// A backend is the server's end of a session.
type backend struct {
	Tag string
	// AwaitsClient is true while it reads from its socket or writes to it, and Progress changes when it gets on.
	AwaitsClient bool
	Progress     string
	// Age is the time since it connected, and Quiet that since it began or ended a statement.
	Age, Quiet time.Duration
	Seen       time.Time
}

// enlist makes the connection that config is for one of those that are watched.
func (s *sentry) enlist(_ context.Context, config *pgx.ConnConfig) error {
	watched := &session{tag: s.node.nextTag()}
	watched.attach(&config.Config, func(present bool) {
		if present {
			s.node.open.Store(watched.tag, true)
			s.sessions.Store(watched, true)
		} else {
			s.node.open.Delete(watched.tag)
			s.sessions.Delete(watched)
		}
	})
	config.AfterConnect = func(context.Context, *pgconn.PgConn) error {
		watched.loggedIn.Store(true)
		return nil
	}
	return nil
}

// watched returns how many bytes each session has moved. Logging in has a time limit of its own.
func (s *sentry) watched() map[*session]int64 {
	moved := map[*session]int64{}
	for key := range s.sessions.Range {
		if open := key.(*session); open.loggedIn.Load() {
			moved[open] = open.moved.Load()
		}
	}
	return moved
}

func (s *sentry) run(ctx context.Context) {
	defer s.hangUp()
	ticker := time.NewTicker(s.node.pace)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.look(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (s *sentry) look(ctx context.Context) {
	before := s.watched()
	if len(before) == 0 {
		return
	}
	// One failure may be that connection's alone, or this process may have been frozen.
	backends, err := s.list(ctx)
	if err != nil {
		backends, err = s.list(ctx)
	}
	var dead []*session
	switch {
	case err == nil:
		dead = s.stalled(before, backends)
	// A server that turns us away is there, and the sessions that it has let in may be well.
	case ctx.Err() == nil && !turnedAway(err):
		for open, moved := range before {
			if open.moved.Load() == moved {
				dead = append(dead, open)
			}
		}
	}
	if len(dead) > 0 {
		s.onCut()
	}
	for _, silent := range dead {
		silent.cut()
	}
	if err == nil {
		s.endOrphans(ctx, backends)
	}
}

// stalled returns the sessions that have been stuck for stallLooks.
func (s *sentry) stalled(before map[*session]int64, backends []backend) (dead []*session) {
	byTag := map[string]backend{}
	for _, b := range backends {
		byTag[b.Tag] = b
	}
	stalls := map[*session]stall{}
	for open, moved := range before {
		far, exists := byTag[open.tag]
		if open.waiting.Load() == 0 || open.moved.Load() != moved || exists && !far.AwaitsClient {
			continue
		}
		now := stall{moved, far.Progress, 1}
		if last := s.stalls[open]; last.moved == now.moved && last.progress == now.progress {
			now.looks += last.looks
		}
		if stalls[open] = now; now.looks >= stallLooks {
			dead = append(dead, open)
		}
	}
	s.stalls = stalls
	return dead
}

func (s *sentry) list(ctx context.Context) ([]backend, error) {
	if s.conn == nil {
		config := s.config.Copy()
		_ = s.enlist(ctx, config)
		// Its own statements have a time limit, so it need not watch itself.
		config.AfterConnect = nil
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return nil, err
		}
		s.conn = conn
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	rows, _ := s.conn.Query(ctx, fixed("session_list"), lakePrefix(s.node.lake))
	backends, err := pgx.CollectRows(rows, pgx.RowToStructByPos[backend])
	if err != nil {
		s.hangUp()
	}
	return backends, err
}

func (s *sentry) hangUp() {
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.conn.Close(ctx)
		s.conn = nil
	}
}
