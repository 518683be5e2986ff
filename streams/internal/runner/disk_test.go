package runner

import (
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
)

func TestFullDiskEndsTheRunAndLeavesNoCache(t *testing.T) {
	var full atomic.Bool
	files := errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && (op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpCreate) {
			return syscall.ENOSPC
		}
		return nil
	}))
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	d, err := openDisk(files, dir, "one", logger)
	require.NoError(t, err)
	require.NoError(t, d.db.Set([]byte("key"), []byte("value"), pebble.NoSync))
	full.Store(true)
	_, err = d.db.AsyncFlush()
	require.NoError(t, err)
	err = d.close(d.watch(t.Context()))
	require.ErrorIs(t, err, errDiskFailed)
	require.ErrorIs(t, err, syscall.ENOSPC)

	_, err = openDisk(files, dir, "one", logger)
	require.ErrorIs(t, err, errDiskFailed)

	full.Store(false)
	d, err = openDisk(files, dir, "one", logger)
	require.NoError(t, err)
	_, _, err = d.db.Get([]byte("key"))
	require.ErrorIs(t, err, pebble.ErrNotFound)
	require.NoError(t, d.close(nil))
}
