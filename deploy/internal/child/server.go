// Package child runs a server as a child process that owns a folder.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

// startLimit leaves room for crash recovery of a large folder.
const startLimit = 10 * time.Minute

// A Program is one kind of server.
type Program interface {
	// Command readies the folder and returns the server's command, which must
	// have marker among its arguments. No other server is using the folder.
	// Any ExtraFiles are closed once the command has started.
	Command(ctx context.Context, marker string) (*exec.Cmd, error)

	// Ready returns nil once the server that carries marker can do its work.
	Ready(ctx context.Context, marker string) error
}

// A Server starts and stops a Program, any number of times.
// Its methods may be called concurrently.
type Server struct {
	Name     string // for messages
	Dir      string
	Program  Program
	Shutdown []Step

	mu      sync.Mutex // held throughout Start and Stop
	lock    *flock.Flock
	current atomic.Pointer[run]
}

// A run is one life of the server.
type run struct {
	process *os.Process
	done    chan struct{}
	state   *os.ProcessState // set before done is closed
}

func (r *run) exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Start returns once the server is ready. It does nothing to one that is running.
func (s *Server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.current.Load(); r != nil && !r.exited() {
		return nil
	}
	if err := s.start(ctx); err != nil {
		return fmt.Errorf("start %s: %w", s.Name, errors.Join(err, s.stop()))
	}
	return nil
}

// Stop ends the server, if it still runs, and frees the folder.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.stop(); err != nil {
		return fmt.Errorf("stop %s: %w", s.Name, err)
	}
	return nil
}

// Done is closed when the latest child exits. Call it only after a Start has succeeded.
func (s *Server) Done() <-chan struct{} { return s.current.Load().done }

func (s *Server) start(ctx context.Context) error {
	if err := s.claimDir(); err != nil {
		return err
	}
	if err := StopRecorded(s.Dir, s.Shutdown); err != nil {
		return err
	}
	marker, err := newMarker(s.Dir)
	if err != nil {
		return err
	}
	cmd, err := s.Program.Command(ctx, marker)
	if err != nil {
		return err
	}
	r, err := s.spawn(cmd, marker)
	if err != nil {
		return err
	}
	return s.awaitReady(ctx, r, marker)
}

// claimDir tells a server that was left behind from one whose parent lives:
// the lock goes with the parent, however that ends.
func (s *Server) claimDir() error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return fmt.Errorf("%w; choose a folder that you can write to", err)
	}
	if s.lock == nil {
		s.lock = flock.New(filepath.Join(s.Dir, "lock"))
	}
	locked, err := s.lock.TryLock()
	if err != nil {
		return fmt.Errorf("%w; choose a folder that you can write to", err)
	}
	if !locked {
		return fmt.Errorf("%s is in use by a running program; stop that one, or choose another folder", s.Dir)
	}
	return nil
}

func (s *Server) spawn(cmd *exec.Cmd, marker string) (*run, error) {
	for _, file := range cmd.ExtraFiles {
		defer file.Close()
	}
	// A file, unlike a pipe, still takes the server's output after we are killed.
	log, err := createLog(s.Dir)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	if err := writeRecord(s.Dir, record{Marker: marker}); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r := &run{process: cmd.Process, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState says the same
		r.state = cmd.ProcessState
		close(r.done)
	}()
	s.current.Store(r)
	return r, writeRecord(s.Dir, record{Marker: marker, PID: cmd.Process.Pid})
}

func (s *Server) awaitReady(ctx context.Context, r *run, marker string) error {
	probing, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	go func() {
		select {
		case <-r.done:
			cancel()
		case <-probing.Done():
		}
	}()
	for {
		attempt, cancelAttempt := context.WithTimeout(probing, 5*time.Second)
		err := s.Program.Ready(attempt, marker)
		cancelAttempt()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pollInterval):
			continue
		case <-probing.Done():
		}
		switch {
		case errors.Is(ctx.Err(), context.Canceled):
			return ctx.Err()
		case r.exited():
			return fmt.Errorf("it ended at once (%s); %s", r.state, logTail(s.Dir))
		default:
			return fmt.Errorf("it was not ready in time: %w (%w); %s", probing.Err(), err, logTail(s.Dir))
		}
	}
}

func (s *Server) stop() error {
	if r := s.current.Load(); r != nil {
		if err := shutDown(r.process, s.Shutdown, r.exited); err != nil {
			return err
		}
	}
	if s.lock == nil {
		return nil
	}
	return s.lock.Unlock()
}
