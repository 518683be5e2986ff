// Package sockets keeps the connections to one database, and cuts those that have died without a word.
//
// A proxy may acknowledge TCP and pass nothing on, so keepalives prove nothing. Nor does silence:
// a server may sort or decode for minutes. So when a read has waited for a while, the server is
// asked on a new connection whether that session is at work. If not, its reply is never coming.
package sockets

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

const (
	// Silence is how long a read may wait with no sign that the server is at work for it.
	Silence = 10 * time.Second
	// WorkLimit is how long a server may be at work for one page or one entry of its log.
	WorkLimit = time.Hour
	// Grace is how long a goodbye to the server may take.
	Grace = 400 * time.Millisecond

	suspicion = 3 * time.Second
	watchPace = 500 * time.Millisecond
	// refusal has a pool's retry fail at once, where it would wait out a timeout of its own.
	refusal = time.Second
)

var (
	// ErrSilent is the error of a socket that was cut.
	ErrSilent = errors.New("it has not answered for 10 s")
	// ErrOverworked is the error of a scan that is past WorkLimit.
	ErrOverworked = errors.New("the source took over an hour to give the table's next rows; index its key and the columns that are polled")
)

// A Set is safe for concurrent use.
type Set struct {
	life context.Context
	end  context.CancelFunc

	mu          sync.Mutex
	sockets     map[*Socket]bool
	refuseUntil time.Time
}

// New returns a set with no sockets.
func New() *Set {
	life, end := context.WithCancel(context.Background())
	return &Set{life: life, end: end, sockets: map[*Socket]bool{}}
}

// Dial opens a socket, which is watched once it has a session.
func (s *Set) Dial(ctx context.Context, network, address string) (*Socket, error) {
	s.mu.Lock()
	refused := time.Now().Before(s.refuseUntil)
	s.mu.Unlock()
	if refused {
		return nil, ErrSilent
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	socket := &Socket{Conn: conn, set: s}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	s.sockets[socket] = true
	return socket, nil
}

// Close runs goodbye, and closes every socket once that is done or Grace is over.
func (s *Set) Close(goodbye func()) {
	done := make(chan struct{})
	go func() { defer close(done); goodbye() }()
	select {
	case <-done:
	case <-time.After(Grace):
	}
	s.end()
	for _, socket := range s.list() {
		_ = socket.Close()
	}
}

// Cut cuts the socket of one session.
func (s *Set) Cut(session int64) {
	for _, socket := range s.list() {
		if socket.session.Load() == session {
			socket.Cut()
		}
	}
}

func (s *Set) list() []*Socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.sockets))
}

// A Server is what a set needs of its database.
type Server struct {
	// Working asks on a new connection which of these sessions are at work, and not waiting for us.
	// If the server answers but will not say, all are.
	Working func(ctx context.Context, sessions []int64) ([]int64, error)
	// DropIdle closes the pooled connections. What killed one has often killed them all.
	DropIdle func()
}

// Watch cuts dead sockets until the set is closed.
func (s *Set) Watch(server Server) {
	for clock.Sleep(s.life, watchPace) {
		s.inspect(server)
	}
}

func (s *Set) inspect(server Server) {
	suspects := slices.DeleteFunc(s.list(), func(socket *Socket) bool { return socket.silentFor() < suspicion })
	if len(suspects) == 0 {
		return
	}
	sessions := make([]int64, len(suspects))
	for i, socket := range suspects {
		sessions[i] = socket.session.Load()
	}
	ctx, cancel := context.WithTimeout(s.life, Silence-suspicion)
	defer cancel()
	working, err := server.Working(ctx, sessions)
	var dead []*Socket
	for i, socket := range suspects {
		if slices.Contains(working, sessions[i]) {
			socket.vouch()
		} else if socket.silentFor() >= Silence {
			dead = append(dead, socket)
		}
	}
	if len(dead) == 0 {
		return
	}
	if err != nil {
		s.mu.Lock()
		s.refuseUntil = time.Now().Add(refusal)
		s.mu.Unlock()
		dead = s.list()
	}
	server.DropIdle()
	for _, socket := range dead {
		socket.Cut()
	}
}
