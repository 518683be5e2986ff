package consumer

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

const (
	// A response of more than smallResponse bytes waits for one of largeResponses turns.
	smallResponse  = 32 << 10
	largeResponses = 8
	// longestTurn keeps a few groups whose handlers are stuck from holding up all the others.
	longestTurn = 10 * time.Second
	bodyTime    = 20 * time.Second
)

// Turns bounds the fetched records that a node's groups hold between them. A response takes ten
// times its size once decoded, and a large change reaches every group at the same moment.
type Turns chan struct{}

// NewTurns returns the turns of one node.
func NewTurns() Turns { return make(Turns, largeResponses) }

// A fetchDialer makes connections that take turns, and that close when ctx ends.
type fetchDialer struct {
	ctx      context.Context
	security kafka.Security
	turns    Turns
}

func (d fetchDialer) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	plain, err := d.security.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn := &fetchConn{Conn: plain, turns: d.turns}
	conn.open, conn.close = context.WithCancel(d.ctx)
	context.AfterFunc(conn.open, func() {
		conn.endTurn()
		_ = plain.Close()
	})
	return conn, nil
}

// A fetchConn leaves a large response with the broker until it has a turn. It keeps the turn until its next
// request, which is sent only once every record of the response has been taken. It sits above any TLS.
// The answers of a SASL login are framed like any other, and are small.
type fetchConn struct {
	net.Conn
	turns Turns
	open  context.Context
	close context.CancelFunc

	asked atomic.Bool
	// giveBack ends the turn, if there is one.
	giveBack atomic.Pointer[func()]
}

func (c *fetchConn) Write(request []byte) (int, error) {
	c.endTurn()
	c.asked.Store(true)
	return c.Conn.Write(request)
}

// Read waits after reading the response's header. The body then gets a deadline of its own, so the wait cannot time out.
func (c *fetchConn) Read(into []byte) (int, error) {
	const sizeBytes = 4
	if !c.asked.Swap(false) {
		return c.Conn.Read(into)
	}
	n, err := io.ReadAtLeast(c.Conn, into, sizeBytes)
	if err != nil || binary.BigEndian.Uint32(into) <= smallResponse {
		return n, err
	}
	select {
	case c.turns <- struct{}{}:
		_ = c.SetReadDeadline(time.Now().Add(bodyTime))
		once := sync.OnceFunc(func() { <-c.turns })
		limit := time.AfterFunc(longestTurn, once)
		c.giveBack.Store(new(func() { limit.Stop(); once() }))
	case <-c.open.Done():
	}
	if c.open.Err() != nil {
		c.endTurn()
		return 0, net.ErrClosed
	}
	return n, nil
}

func (c *fetchConn) Close() error {
	c.close()
	c.endTurn()
	return nil
}

func (c *fetchConn) endTurn() {
	if giveBack := c.giveBack.Swap(nil); giveBack != nil {
		(*giveBack)()
	}
}
