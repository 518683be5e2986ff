package kafka

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOneTimeoutClosesTheSilentConnectionsToThatBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began = time.Now()
		dial := func(address string) (ours, theirs net.Conn) {
			near, theirs := net.Pipe()
			ours = watch(near, address)
			t.Cleanup(func() { ours.Close() })
			return ours, theirs
		}
		isOpen := func(conn net.Conn) bool { synctest.Wait(); return conn.SetWriteDeadline(time.Time{}) == nil }
		asking, _ := dial("one")
		silent, _ := dial("one")
		elsewhere, _ := dial("two")
		lively, broker := dial("one")

		require.NoError(t, asking.SetReadDeadline(time.Time{}))
		time.AfterFunc(time.Minute, func() { _ = asking.SetReadDeadline(time.Now()) })
		_, err := asking.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.True(t, isOpen(silent), "a caller who leaves says nothing of the network")

		go func() { _, _ = io.Copy(io.Discard, lively) }()
		time.AfterFunc(9*time.Second, func() { _, _ = broker.Write([]byte{1}) })
		require.NoError(t, asking.SetReadDeadline(time.Now().Add(10*time.Second)))
		_, err = asking.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.False(t, isOpen(silent))
		require.True(t, isOpen(lively))
		require.True(t, isOpen(elsewhere))
	})
}
