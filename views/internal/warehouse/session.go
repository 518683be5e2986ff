package warehouse

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// writeChunk splits a long write, so that one which is slow can be told from one which is stuck.
const writeChunk = 64 << 10

// A silenceError is what a session's user gets once the sentry has cut it.
type silenceError struct{}

func (silenceError) Error() string {
	return "the connection to the warehouse went silent; check the network and any proxy in between"
}

// Unwrap has it retried like any other connection that was cut.
func (silenceError) Unwrap() error { return syscall.ECONNRESET }

// A session is our end of one connection. It shows whether its user waits, and can be cut from outside.
type session struct {
	tag string
	// waiting counts the reads and writes under way, and moved the bytes that they have passed.
	waiting, moved atomic.Int64
	loggedIn       atomic.Bool

	mu sync.Mutex
	// sockets has a second one while pgx sends a request to cancel.
	sockets map[*socket]bool
	wasCut  bool
}

// attach makes config connect as this session. present is told when it gains its first socket and loses its last.
func (s *session) attach(config *pgconn.Config, present func(bool)) {
	s.sockets = map[*socket]bool{}
	config.RuntimeParams["application_name"] = s.tag
	dial, build := config.DialFunc, config.BuildFrontend
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		// pgx would spend 15 s on a request to cancel, and keep the session's place in its pool meanwhile.
		if err := s.blame(nil); err != nil {
			return nil, err
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		opened := &socket{Conn: conn}
		opened.closed = func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.sockets, opened)
			present(len(s.sockets) > 0)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sockets[opened] = true
		present(true)
		return opened, nil
	}
	// The socket itself will not do: pgx may leave a read on it while nobody waits for an answer.
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		metered := meter{s, r, w}
		return build(metered, metered)
	}
}

func (s *session) cut() {
	s.mu.Lock()
	s.wasCut = true
	var sockets []*socket
	for open := range s.sockets {
		sockets = append(sockets, open)
	}
	s.mu.Unlock()
	for _, open := range sockets {
		_ = open.Close()
	}
}

// blame returns err, or the reason if the session was cut.
func (s *session) blame(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wasCut {
		return silenceError{}
	}
	return err
}

func (s *session) transfer(move func([]byte) (int, error), data []byte) (int, error) {
	s.waiting.Add(1)
	n, err := move(data)
	s.moved.Add(int64(n))
	s.waiting.Add(-1)
	if err != nil {
		err = s.blame(err)
	}
	return n, err
}

type socket struct {
	net.Conn
	closed func()
}

func (s *socket) Close() error {
	defer s.closed()
	return s.Conn.Close()
}

type meter struct {
	session *session
	r       io.Reader
	w       io.Writer
}

func (m meter) Read(data []byte) (int, error) { return m.session.transfer(m.r.Read, data) }

func (m meter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = m.session.transfer(m.w.Write, data[written:min(written+writeChunk, len(data))])
		written += n
	}
	return written, err
}
