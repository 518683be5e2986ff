package kafka

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// When a firewall forgets its connections, each is found dead only by a request that times out on it. A node has dozens
// to each broker and uses them one after another, so that would take minutes. The first to time out closes the others
// that have been silent for as long.

// leastSilence is more than any long poll of ours, and less than a request's timeout.
const leastSilence = 8 * time.Second

// connections has every open *watchedConn. The network's fault is the same for all of a process's clients.
var connections sync.Map

type watchedConn struct {
	net.Conn
	address string
	// These are since the process began. deadlineSet tells a timeout from a caller who left, and so set the deadline to now.
	heard, deadlineSet atomic.Int64
}

var began = time.Now()

func sinceBegan() int64 { return int64(time.Since(began)) }

func watch(conn net.Conn, address string) net.Conn {
	watched := &watchedConn{Conn: conn, address: address}
	watched.heard.Store(sinceBegan())
	connections.Store(watched, nil)
	return watched
}

func (c *watchedConn) SetReadDeadline(at time.Time) error {
	c.deadlineSet.Store(sinceBegan())
	return c.Conn.SetReadDeadline(at)
}

func (c *watchedConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if n > 0 {
		c.heard.Store(sinceBegan())
	} else if silent := max(c.deadlineSet.Load(), c.heard.Load()); errors.Is(err, os.ErrDeadlineExceeded) && sinceBegan()-silent >= int64(leastSilence) {
		c.closeOthers(silent)
	}
	return n, err
}

func (c *watchedConn) closeOthers(silentSince int64) {
	for key := range connections.Range {
		if other := key.(*watchedConn); other != c && other.address == c.address && other.heard.Load() < silentSince+int64(leastSilence/2) {
			// Closing TLS writes, which may block.
			go other.Close()
		}
	}
}

func (c *watchedConn) Close() error {
	connections.Delete(c)
	return c.Conn.Close()
}
