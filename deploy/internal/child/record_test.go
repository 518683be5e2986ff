package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var politely = []Step{{Signal: syscall.SIGTERM, Grace: 50 * time.Millisecond}}

// startStubborn starts a process that carries a new marker for dir and ignores SIGTERM.
// It stays a zombie until the test ends, as an orphan may in a container.
func startStubborn(t *testing.T, dir string) record {
	t.Helper()
	marker, err := newMarker(dir)
	require.NoError(t, err)
	cmd := exec.Command("sh", "-c", `trap "" TERM; echo ready; read line`, marker)
	_, err = cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	_, err = fmt.Fscanln(output, new(string))
	require.NoError(t, err)
	return record{Marker: marker, PID: cmd.Process.Pid}
}

func TestStopRecordedEndsOnlyTheRecordedServer(t *testing.T) {
	for name, c := range map[string]struct {
		recorded func(server record) record
		copied   bool
		ends     bool
	}{
		"its own record":  {recorded: func(r record) record { return r }, ends: true},
		"no id yet":       {recorded: func(r record) record { return record{Marker: r.Marker} }, ends: true},
		"a reused id":     {recorded: func(r record) record { return record{Marker: r.Marker + "X", PID: r.PID} }},
		"a copied folder": {recorded: func(r record) record { return r }, copied: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			server := startStubborn(t, dir)
			if c.copied {
				dir = t.TempDir()
			}
			require.NoError(t, writeRecord(dir, c.recorded(server)))
			require.NoError(t, StopRecorded(dir, politely))
			require.Equal(t, !c.ends, Alive(server.PID))
		})
	}
}

func TestStopRecordedIgnoresATornRecord(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, recordName), []byte(`{"mark`), 0o600))
	require.NoError(t, StopRecorded(dir, politely))
}
