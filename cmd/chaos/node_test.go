package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// A node is one `serve`, with its disk and its own ways to Kafka and the warehouse.
type node struct {
	*laketest.Lake
	t       testing.TB
	name    string
	proxies map[string][]*deploytest.Proxy
	mounted bool
	// up is true while the process has no reason to end.
	up atomic.Bool
}

func (s *suite) startNode(n *node) {
	n.Spawn()
	n.up.Store(true)
	s.await(n.name+" to be ready", n.Ready)
	s.note("%s is ready", n.name)
}

func (n *node) stop(signal syscall.Signal) {
	n.up.Store(false)
	n.Stop(signal)
}

// mountDisk puts a small tmpfs under the node's folder, where that is allowed.
func (n *node) mountDisk() {
	require.NoError(n.t, os.MkdirAll(n.Data, 0o700))
	if !*mountFlag || exec.Command("mount", "-t", "tmpfs", "-o", "size=256m,mode=700", "tmpfs", n.Data).Run() != nil {
		return
	}
	n.mounted = true
	// Its input closes however the test ends.
	unmount := exec.Command("sh", "-c", `read _; umount --lazy "$0"`, n.Data)
	unmount.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := unmount.StdinPipe()
	require.NoError(n.t, err)
	require.NoError(n.t, unmount.Start())
	n.t.Cleanup(func() {
		lifeline.Close()
		require.NoError(n.t, unmount.Wait())
	})
}

func (n *node) wipe() {
	entries, err := os.ReadDir(n.Data)
	require.NoError(n.t, err)
	require.NotEmpty(n.t, entries)
	for _, entry := range entries {
		require.NoError(n.t, os.RemoveAll(filepath.Join(n.Data, entry.Name())))
	}
}

// fill leaves the node no room, until the function that it returns is called.
func (n *node) fill() (free func()) {
	if !n.mounted {
		n.limitFiles("0")
		return func() { n.limitFiles("unlimited") }
	}
	ballast, err := os.Create(filepath.Join(n.Data, "ballast"))
	require.NoError(n.t, err)
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	require.ErrorIs(n.t, err, syscall.ENOSPC)
	return func() { require.NoError(n.t, os.Remove(ballast.Name())) }
}

// limitFiles sets the size past which the node can write to no file, its log included.
func (n *node) limitFiles(size string) {
	output, err := exec.Command("prlimit", "--pid", strconv.Itoa(n.PID()), fmt.Sprintf("--fsize=%s:", size)).CombinedOutput()
	require.NoError(n.t, err, "%s; disk-full needs Linux's prlimit or the right to mount, so leave it out of KINDS", output)
}
