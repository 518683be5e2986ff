package laketest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A server is the process behind a Lake, through all its restarts.
type server struct {
	args    []string
	logPath string
	group   int
	process *exec.Cmd
	exited  chan struct{}
	running atomic.Bool
}

func newServer(t testing.TB, logPath string) *server {
	t.Helper()
	// The servers join this shell's process group. It kills the group when its input
	// closes, which happens even if the test binary panics or is killed.
	guard := exec.Command("sh", "-c", "trap '' INT; read _; kill -s KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, guard.Start())
	s := &server{logPath: logPath, group: guard.Process.Pid}
	t.Cleanup(func() {
		if t.Failed() {
			log := s.Log()
			t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-8<<10):])
		}
		if s.process != nil {
			s.end(syscall.SIGTERM)
		}
		lifeline.Close()
		_ = guard.Wait()
	})
	return s
}

// PID is the id of the process started last.
func (s *server) PID() int { return s.process.Process.Pid }

// Running is false once that process has ended. Any goroutine may ask.
func (s *server) Running() bool { return s.running.Load() }

// Log is all that the server has printed, through every restart.
func (s *server) Log() string {
	log, _ := os.ReadFile(s.logPath)
	return string(log)
}

func (s *server) end(signal syscall.Signal) (ended bool) {
	_ = s.process.Process.Signal(signal)
	select {
	case <-s.exited:
		return true
	case <-time.After(30 * time.Second):
		return false
	}
}

// Start starts a stopped server, and waits until it is ready.
func (l *Lake) Start() {
	l.t.Helper()
	l.Spawn()
	Eventually(l.t, func(t require.TestingT) {
		select {
		case <-l.exited:
			l.t.Fatalf("the server ended as it started: %s", l.process.ProcessState)
		default:
		}
		require.NoError(t, l.Ready(l.t.Context()))
	})
}

// Ready asks /readyz once.
func (l *Lake) Ready(ctx context.Context) error {
	status, body, err := l.get(ctx, "/readyz", "")
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("/readyz answers %d: %s", status, body)
	}
	return err
}

func (l *Lake) program() string {
	if l.Program != "" {
		return l.Program
	}
	return Binary(l.t)
}

// FailsToStart starts a stopped server that must exit with 1, and returns what it printed.
func (l *Lake) FailsToStart() string {
	l.t.Helper()
	before := len(l.Log())
	l.Spawn()
	select {
	case <-l.exited:
	case <-time.After(Patience):
		l.t.Fatal("the server is still running")
	}
	require.Equal(l.t, 1, l.process.ProcessState.ExitCode())
	return l.Log()[before:]
}

// Spawn starts a stopped server without waiting for it.
func (l *Lake) Spawn() {
	l.t.Helper()
	log, err := os.OpenFile(l.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(l.t, err)
	defer log.Close()
	process := exec.Command(l.program(), l.args...)
	process.Env = append(environment("DATASPONGE_TOKEN="+l.Token, "DATASPONGE_KEY="+l.Key), l.Env...)
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: l.group}
	require.NoError(l.t, process.Start())
	exited := make(chan struct{})
	l.running.Store(true)
	go func() { _ = process.Wait(); l.running.Store(false); close(exited) }()
	l.process, l.exited = process, exited
}

// Stop signals the server alone, not its children, and returns how long it took to end.
// After SIGTERM it must exit with 0.
func (l *Lake) Stop(signal syscall.Signal) time.Duration {
	l.t.Helper()
	start := time.Now()
	require.True(l.t, l.end(signal), "the server is still running after %s", signal)
	if signal == syscall.SIGTERM {
		require.Zero(l.t, l.process.ProcessState.ExitCode(), "exit status after SIGTERM")
	}
	return time.Since(start)
}

// Interrupt is Stop by Ctrl-C, which reaches the server's children too.
func (l *Lake) Interrupt() time.Duration {
	l.t.Helper()
	require.NoError(l.t, syscall.Kill(-l.group, syscall.SIGINT))
	return l.Stop(0)
}

// Restart is Stop, then Start.
func (l *Lake) Restart(signal syscall.Signal) {
	l.t.Helper()
	l.Stop(signal)
	l.Start()
}
