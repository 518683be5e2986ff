package sockets

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A Socket is a connection that knows how long it has waited for the server.
type Socket struct {
	net.Conn
	set     *Set
	session atomic.Int64
	cut     atomic.Bool

	mu               sync.Mutex
	reading, resting bool
	since            time.Time
}

// Under returns the socket of a connection that a set dialled, with or without TLS.
func Under(conn net.Conn) *Socket {
	if secured, is := conn.(*tls.Conn); is {
		conn = secured.NetConn()
	}
	return conn.(*Socket)
}

// SetSession gives the server's id for the socket's session.
func (s *Socket) SetSession(id int64) { s.session.Store(id) }

// Rest says that no reply is due until the next write, though a driver may be reading ahead.
func (s *Socket) Rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resting = true
}

func (s *Socket) Read(into []byte) (int, error) {
	s.setReading(true)
	defer s.setReading(false)
	count, err := s.Conn.Read(into)
	return count, s.explain(err)
}

func (s *Socket) Write(data []byte) (int, error) {
	s.mu.Lock()
	if s.resting {
		s.resting, s.since = false, time.Now()
	}
	s.mu.Unlock()
	count, err := s.Conn.Write(data)
	return count, s.explain(err)
}

// Close never waits.
func (s *Socket) Close() error {
	s.set.mu.Lock()
	delete(s.set.sockets, s)
	s.set.mu.Unlock()
	return s.Conn.Close()
}

// Cut closes the socket, whose reads and writes then fail with ErrSilent.
func (s *Socket) Cut() {
	s.cut.Store(true)
	_ = s.Close()
}

// SyscallConn lets a driver see that the server has closed an idle connection.
func (s *Socket) SyscallConn() (syscall.RawConn, error) { return s.Conn.(syscall.Conn).SyscallConn() }

func (s *Socket) explain(err error) error {
	if err != nil && s.cut.Load() {
		return ErrSilent
	}
	return err
}

func (s *Socket) setReading(reading bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reading, s.since = reading, time.Now()
}

func (s *Socket) vouch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
}

func (s *Socket) silentFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.reading || s.resting || s.session.Load() == 0 {
		return 0
	}
	return time.Since(s.since)
}
