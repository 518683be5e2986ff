// Package link keeps the sockets to one database, and cuts those that have died without a word.
//
// A proxy may acknowledge TCP and pass nothing on, so keepalives prove nothing. Nor does silence:
// a server may sort or decode for minutes. So when a read has waited for a while, the server is
// asked on a new connection whether that session is at work. If not, its reply is never coming.
package link

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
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

// A Link is safe for concurrent use.
type Link struct {
	life context.Context
	end  context.CancelFunc

	mu          sync.Mutex
	sockets     map[*Socket]bool
	refuseUntil time.Time
}

// New returns a link with no sockets.
func New() *Link {
	life, end := context.WithCancel(context.Background())
	return &Link{life: life, end: end, sockets: map[*Socket]bool{}}
}

// Dial opens a socket, which is watched once it has a session.
func (l *Link) Dial(ctx context.Context, network, address string) (*Socket, error) {
	l.mu.Lock()
	refused := time.Now().Before(l.refuseUntil)
	l.mu.Unlock()
	if refused {
		return nil, ErrSilent
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	socket := &Socket{Conn: conn, link: l}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	l.sockets[socket] = true
	return socket, nil
}

// Close runs goodbye, and closes every socket once that is done or Grace is over.
func (l *Link) Close(goodbye func()) {
	done := make(chan struct{})
	go func() { defer close(done); goodbye() }()
	select {
	case <-done:
	case <-time.After(Grace):
	}
	l.end()
	for _, socket := range l.list() {
		_ = socket.Close()
	}
}

// Cut cuts the socket of one session.
func (l *Link) Cut(session int64) {
	for _, socket := range l.list() {
		if socket.session.Load() == session {
			socket.Cut()
		}
	}
}

func (l *Link) list() []*Socket {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.sockets))
}

// A Server is what a link needs of its database.
type Server struct {
	// Working asks on a new connection which of these sessions are at work, and not waiting for us.
	// If the server answers but will not say, all are.
	Working func(ctx context.Context, sessions []int64) ([]int64, error)
	// DropIdle closes the pooled connections. What killed one has often killed them all.
	DropIdle func()
}

// Watch cuts dead sockets until the link is closed.
func (l *Link) Watch(server Server) {
	for {
		select {
		case <-l.life.Done():
			return
		case <-time.After(watchPace):
			l.inspect(server)
		}
	}
}

func (l *Link) inspect(server Server) {
	suspects := slices.DeleteFunc(l.list(), func(s *Socket) bool { return s.silentFor() < suspicion })
	if len(suspects) == 0 {
		return
	}
	sessions := make([]int64, len(suspects))
	for i, socket := range suspects {
		sessions[i] = socket.session.Load()
	}
	ctx, cancel := context.WithTimeout(l.life, Silence-suspicion)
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
		l.mu.Lock()
		l.refuseUntil = time.Now().Add(refusal)
		l.mu.Unlock()
		dead = l.list()
	}
	server.DropIdle()
	for _, socket := range dead {
		socket.Cut()
	}
}
