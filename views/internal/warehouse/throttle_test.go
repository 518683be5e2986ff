package warehouse

import (
	"io"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// throttled returns a URL that leads to the same database, at 400 kB a second on the way there.
func throttled(t *testing.T, direct string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	address, err := url.Parse(direct)
	require.NoError(t, err)
	upstream := address.Host
	address.Host = listener.Addr().String()
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", upstream)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			for buffer := make([]byte, 4096); ; time.Sleep(10 * time.Millisecond) {
				n, err := client.Read(buffer)
				if _, writeErr := server.Write(buffer[:n]); err != nil || writeErr != nil {
					return
				}
			}
		}()
		_, _ = io.Copy(client, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return address.String()
}
