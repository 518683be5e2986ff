package pgdist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/data-sponge/datasponge/deploy/internal/child"
)

// ClearCrash removes what would keep Postgres from starting after its main process was killed.
func ClearCrash(data string) error {
	lock := filepath.Join(data, "postmaster.pid")
	text, err := os.ReadFile(lock)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	folder, err := os.Stat(data)
	if err != nil {
		return err
	}
	firstLine, _, _ := strings.Cut(string(text), "\n")
	owner, _ := strconv.Atoi(firstLine)
	workers, err := workingIn(folder)
	if err != nil {
		return err
	}
	if slices.Contains(workers, owner) {
		return fmt.Errorf("process %d is a Postgres on %s that was started some other way; stop it first", owner, data)
	}
	// A backend in the middle of a query outlives its parent, and holds the shared memory.
	for _, pid := range workers {
		if err := child.End(pid, []child.Step{{Signal: syscall.SIGQUIT, Grace: time.Second}}); err != nil {
			return err
		}
	}
	// Postgres would take a zombie, or a new process with the old id, for a live server.
	return os.Remove(lock)
}

// workingIn lists the processes of the server that runs on a data folder.
func workingIn(folder fs.FileInfo) ([]int, error) {
	all, err := process.Pids()
	if err != nil {
		return nil, err
	}
	var found []int
	for _, pid := range all {
		p := &process.Process{Pid: pid}
		if name, _ := p.Name(); name != "postgres" && name != "postmaster" {
			continue
		}
		cwd, _ := p.Cwd() // unknown for other users' processes, which cannot be ours
		if info, err := os.Stat(cwd); err == nil && os.SameFile(info, folder) {
			found = append(found, int(pid))
		}
	}
	return found, nil
}
