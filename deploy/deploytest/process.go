package deploytest

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/scratch"
)

// A process is a server that one test has to itself, known by the record in its folder.
type process struct {
	t   testing.TB
	dir string
}

func newProcess(t testing.TB, name string) process {
	t.Helper()
	dir, err := scratch.Dir(name)
	require.NoError(t, err)
	return process{t, dir}
}

// LogPath is the file with the server's output. That of its life before ends in ".previous".
func (p process) LogPath() string { return filepath.Join(p.dir, "server.log") }

func (p process) signal(signal syscall.Signal) {
	p.t.Helper()
	found, err := child.FindRecorded(p.dir)
	require.NoError(p.t, err)
	require.NotEmpty(p.t, found, "no server runs on %s", p.dir)
	for _, pid := range found {
		require.NoError(p.t, syscall.Kill(pid, signal))
	}
}

// end signals the server, if it runs, and waits until done says that it has gone.
func (p process) end(signal syscall.Signal, done <-chan struct{}) {
	p.t.Helper()
	require.NoError(p.t, child.StopRecorded(p.dir, []child.Step{{Signal: signal, Grace: 10 * time.Second}}))
	<-done
}
