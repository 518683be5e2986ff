package child

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const pollInterval = 20 * time.Millisecond

// A Step of a shutdown is a signal and the time that the process gets to obey it.
// SIGKILL follows the last step.
type Step struct {
	Signal syscall.Signal
	Grace  time.Duration
}

// End shuts down a process that is not our child.
func End(pid int, steps []Step) error {
	// Where the system can, this handle sticks to the process and not to its id.
	target, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return errors.Join(shutDown(target, steps, func() bool { return !Alive(pid) }), target.Release())
}

func shutDown(target *os.Process, steps []Step, gone func() bool) error {
	for _, step := range slices.Concat(steps, []Step{{syscall.SIGKILL, 5 * time.Second}}) {
		if gone() {
			return nil
		}
		if err := target.Signal(step.Signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("signal process %d: %w; end it as the user who started it", target.Pid, err)
		}
		for deadline := time.Now().Add(step.Grace); !gone() && time.Now().Before(deadline); {
			time.Sleep(pollInterval)
		}
	}
	if !gone() {
		return fmt.Errorf("process %d outlived SIGKILL; check whether its disk has stalled", target.Pid)
	}
	return nil
}

// Alive reports whether a process still holds its files and ports. In a
// container nothing may reap an orphan, so a zombie counts as gone, once its
// other threads have ended too.
func Alive(pid int) bool {
	p := &process.Process{Pid: int32(pid)}
	status, err := p.Status()
	if err != nil {
		return syscall.Kill(pid, 0) == nil
	}
	if !slices.Contains(status, process.Zombie) {
		return true
	}
	threads, _ := p.NumThreads()
	return threads > 1
}
