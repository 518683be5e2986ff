package deploytest_test

import (
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestProxy(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	proxy, proxied := deploytest.ProxyURL(t, "tcp://"+listener.Addr().String())
	address := strings.TrimPrefix(proxied, "tcp://")
	connect := func() (client, server net.Conn) {
		client, err := net.Dial("tcp", address)
		require.NoError(t, err)
		server, err = listener.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { client.Close(); server.Close() })
		return client, server
	}
	read := func(conn net.Conn, patience time.Duration) error {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
		_, err := conn.Read(make([]byte, 1))
		return err
	}
	pass := func(from, to net.Conn, patience time.Duration) error {
		_, err := from.Write([]byte{1})
		require.NoError(t, err)
		return read(to, patience)
	}
	const long, short = time.Minute, 100 * time.Millisecond

	client, server := connect()
	proxy.Slow(short)
	start := time.Now()
	require.NoError(t, pass(client, server, long))
	require.NoError(t, pass(server, client, long))
	require.GreaterOrEqual(t, time.Since(start), 2*short)
	proxy.Heal()

	proxy.HalfOpen()
	require.ErrorIs(t, pass(client, server, short), os.ErrDeadlineExceeded)
	require.ErrorIs(t, pass(server, client, short), os.ErrDeadlineExceeded)
	require.NoError(t, client.Close())
	require.ErrorIs(t, read(server, short), os.ErrDeadlineExceeded, "a close does not pass")
	client, server = connect()
	require.NoError(t, pass(client, server, long), "a new connection works")

	proxy.Hang()
	hung, hungServer := connect()
	require.ErrorIs(t, pass(hung, hungServer, short), os.ErrDeadlineExceeded)
	proxy.Heal()
	require.ErrorIs(t, pass(client, server, short), os.ErrDeadlineExceeded, "what is half-open stays so")
	client, server = connect()
	require.NoError(t, pass(client, server, long))

	proxy.Cut()
	require.ErrorIs(t, read(client, long), io.EOF)
	_, err = net.Dial("tcp", address)
	require.ErrorContains(t, err, "refused")
	proxy.Heal()
	client, server = connect()
	require.NoError(t, pass(client, server, long))
	require.NoError(t, client.Close())
	require.ErrorIs(t, read(server, long), io.EOF)
}
