package warehouse

import (
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A relay is a proxy on loopback. Unlike toxiproxy, it can silence the connections that it has while it passes
// new ones, and keep the server's end open after the client has gone, as a firewall that loses its table does.
type relay struct {
	url string
	// Connections are numbered from 1, and those up to silentTo pass nothing.
	accepted, silentTo atomic.Int64
	// pause follows each 4 kB on the way to the server.
	pause time.Duration
}

func newRelay(t *testing.T, target string, pause time.Duration) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	address, err := url.Parse(target)
	require.NoError(t, err)
	upstream := address.Host
	address.Host = listener.Addr().String()
	r := &relay{url: address.String(), pause: pause}
	pass := func(number int64, from, to net.Conn, pause time.Duration) {
		for buffer := make([]byte, 4096); ; time.Sleep(pause) {
			n, err := from.Read(buffer)
			if number <= r.silentTo.Load() {
				<-t.Context().Done()
				break
			}
			if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
				break
			}
		}
		to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				client.Close()
				continue
			}
			number := r.accepted.Add(1)
			go pass(number, client, server, r.pause)
			go pass(number, server, client, 0)
		}
	}()
	return r
}
