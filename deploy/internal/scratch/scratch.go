// Package scratch gives tests folders whose servers cannot outlive the test binary.
//
// A binary that panics, times out or is killed runs no cleanup. So a second copy
// of it, the janitor, waits on a pipe that closes when the first one ends, and
// then stops every server in those folders and removes them.
package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/data-sponge/datasponge/deploy/internal/child"
)

const janitorVariable = "DATASPONGE_TEST_JANITOR"

var (
	mu      sync.Mutex
	root    string
	janitor *exec.Cmd
	leash   io.Closer
)

// The janitor branches off here, before any TestMain can run a second time.
func init() {
	dir := os.Getenv(janitorVariable)
	if dir == "" {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // an error, too, means that the parent has gone
	if sweep(dir) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// Dir makes a new folder for one server.
func Dir(name string) (string, error) {
	mu.Lock()
	defer mu.Unlock()
	if janitor == nil {
		if err := startJanitor(); err != nil {
			return "", fmt.Errorf("start the process that cleans up after the tests: %w", err)
		}
	}
	return os.MkdirTemp(root, name+"-")
}

// Clean stops the servers and removes the folders now.
func Clean() error {
	mu.Lock()
	defer mu.Unlock()
	if janitor == nil {
		return nil
	}
	err := errors.Join(sweep(root), leash.Close(), janitor.Wait())
	janitor = nil
	return err
}

func startJanitor() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if root, err = os.MkdirTemp("", "datasponge-test-"); err != nil {
		return err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), janitorVariable+"="+root)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	if leash, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	janitor = cmd
	return nil
}

func sweep(dir string) error {
	// SIGQUIT has Postgres free its shared memory and go. Kafka ignores it, and is killed.
	abruptly := []child.Step{{Signal: syscall.SIGQUIT, Grace: 300 * time.Millisecond}}
	servers, _ := os.ReadDir(dir) // already swept if it is missing
	var errs []error
	for _, server := range servers {
		errs = append(errs, child.StopRecorded(filepath.Join(dir, server.Name()), abruptly))
	}
	return errors.Join(append(errs, os.RemoveAll(dir))...)
}
