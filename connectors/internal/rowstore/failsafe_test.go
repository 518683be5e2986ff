package rowstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/disk"
	"github.com/data-sponge/datasponge/schemas"
)

// addRow stores one more row, and requires the stamp to count those that are there.
func addRow(store *Store, source string, image []byte) (rows int64, err error) {
	session := store.Session(source)
	defer session.Close()
	table, err := session.Table("orders")
	if err != nil {
		return 0, err
	}
	_, _, err = table.Walk(table.All(), func(Place, Row) (bool, error) { rows++; return true, nil })
	if err == nil && rows != table.Rows {
		panic(fmt.Sprintf("the stamp says %d rows, and there are %d", table.Rows, rows))
	}
	if err == nil {
		err = table.Insert(table.AppendPlace(nil, 1, schemas.Row{fmt.Append(nil, rows)}), Row{Image: image})
	}
	if err == nil {
		err = table.Save()
	}
	if err == nil {
		err = session.Commit()
	}
	return rows + 1, err
}

func TestDiskThatFailsAtAnyWriteIsAFaultUntilItIsMended(t *testing.T) {
	for allowed, finished := int64(0), false; !finished; allowed++ {
		var left atomic.Int64
		left.Store(allowed)
		full := errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpMkdirAll && left.Add(-1) < 0 {
				return syscall.ENOSPC
			}
			return nil
		})
		store, err := openOn(errorfs.Wrap(vfs.Default, full), t.TempDir(), slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		work := func(context.Context) (err error) {
			for i := 0; i < 3 && err == nil; i++ {
				if _, err = addRow(store, "shop", []byte("row")); err == nil {
					err = store.db.Flush()
				}
			}
			return err
		}
		if err = store.Use(t.Context(), work); err != nil {
			require.ErrorIs(t, err, disk.ErrFailed, "after %d writes", allowed)
			require.ErrorContains(t, err, "no space left")
			left.Store(1 << 30)
			require.NoError(t, store.Use(t.Context(), work), "after %d writes", allowed)
		} else {
			require.Greater(t, allowed, int64(20))
			finished = true
		}
		require.NoError(t, store.Close())
	}
}

func TestWritersDoNotWaitForAFullDisk(t *testing.T) {
	full := errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, ".sst") && op.Kind == errorfs.OpFileWrite {
			return syscall.ENOSPC
		}
		return nil
	})
	store, err := openOn(errorfs.Wrap(vfs.Default, full), t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	require.ErrorIs(t, store.Use(t.Context(), func(context.Context) error {
		// Pebble stops writers at two memtables.
		for i := range 20 {
			_, _ = addRow(store, fmt.Sprint(i), bytes.Repeat([]byte("x"), 4<<20))
		}
		return nil
	}), disk.ErrFailed)
	require.NoError(t, store.Close())
}

func TestForgettingFreesTheDiskAndSparesWhatIsInUse(t *testing.T) {
	store, err := Open(t.TempDir(), slog.Default())
	require.NoError(t, err)
	defer store.Close()
	add := func(source string, image []byte) (rows int64) {
		require.NoError(t, store.Use(t.Context(), func(context.Context) (err error) {
			rows, err = addRow(store, source, image)
			return err
		}))
		return rows
	}
	large := make([]byte, 1<<20)
	_, _ = rand.Read(large)
	add("removed", large)
	add("kept", nil)
	add("just added", nil)
	require.NoError(t, store.db.Flush())
	inUse := store.Session("just added")
	require.NoError(t, store.ForgetAllBut(t.Context(), []string{"kept"}))
	inUse.Close()
	require.Equal(t, []int64{1, 2, 2}, []int64{add("removed", nil), add("kept", nil), add("just added", nil)})
	require.Eventually(t, func() bool {
		var size int64
		files, _ := filepath.Glob(filepath.Join(store.Dir(), "*.sst"))
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				size += info.Size()
			}
		}
		return size < int64(len(large))
	}, time.Minute, 10*time.Millisecond)
}
