package consumer

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLargeResponsesTakeTurns(t *testing.T) {
	// The server echoes, so a request is also the header of its response.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	turns := make(Turns, 1)
	dial := func(ctx context.Context) net.Conn {
		conn, err := fetchDialer{ctx: ctx, turns: turns}.Dial(ctx, "tcp", listener.Addr().String())
		require.NoError(t, err)
		served, err := listener.Accept()
		require.NoError(t, err)
		go func() { _, _ = io.Copy(served, served); served.Close() }()
		return conn
	}
	fetch := func(conn net.Conn, size uint32) error {
		header := binary.BigEndian.AppendUint32(nil, size)
		_, err := conn.Write(header)
		if err == nil {
			_, err = conn.Read(header)
		}
		return err
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	first, second, stopped := dial(t.Context()), dial(t.Context()), dial(ctx)

	require.NoError(t, fetch(first, smallResponse+1))
	require.Len(t, turns, 1)
	require.NoError(t, fetch(second, smallResponse), "a small response needs no turn")

	fetched := make(chan error)
	go func() { fetched <- fetch(stopped, smallResponse+1) }()
	stop()
	require.ErrorIs(t, <-fetched, net.ErrClosed)
	require.Len(t, turns, 1, "the first still has its turn")

	go func() { fetched <- fetch(second, smallResponse+1) }()
	require.NoError(t, fetch(first, 1), "the next request ends a turn")
	require.NoError(t, <-fetched)
	require.Len(t, turns, 1)
	require.NoError(t, second.Close())
	require.Empty(t, turns)
}
