package node

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// A client has stallTimeout to take each stallBytes of a reply.
const (
	stallTimeout = 5 * time.Minute
	stallBytes   = 64 << 10
)

// A limitedListener bounds the open connections. netutil's hides CloseWrite, without which
// a client that is refused while it still sends gets a reset in place of the reason.
type limitedListener struct {
	net.Listener
	life  context.Context
	slots *semaphore.Weighted
}

func limit(life context.Context, socket net.Listener, connections int64) net.Listener {
	return limitedListener{socket, life, semaphore.NewWeighted(connections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	// Probes are still answered while the node stops, unless it is full.
	if !l.slots.TryAcquire(1) && l.slots.Acquire(l.life, 1) != nil {
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { l.slots.Release(1) })
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return &limitedConn{conn, release}, nil
}

type limitedConn struct {
	net.Conn
	release func()
}

func (c limitedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c limitedConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

// Write drops a client that stops reading. The server's WriteTimeout would also end a stream that is being read.
func (c limitedConn) Write(data []byte) (written int, _ error) {
	for part := range slices.Chunk(data, stallBytes) {
		_ = c.SetWriteDeadline(time.Now().Add(stallTimeout))
		n, err := c.Conn.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
