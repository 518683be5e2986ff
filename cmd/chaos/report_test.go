package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A diary tells what happens as it happens, and keeps it for a failure's report.
type diary struct {
	out   io.Writer
	began time.Time

	mu      sync.Mutex
	entries strings.Builder
}

// note gives the time of day too, to find the place in a log.
func (d *diary) note(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintf(io.MultiWriter(d.out, &d.entries), "%s %7s  %s\n", time.Now().Format("15:04:05.000"), since(d.began), fmt.Sprintf(format, args...))
}

func since(start time.Time) time.Duration { return time.Since(start).Round(100 * time.Millisecond) }

// report says how to repeat a failure, and keeps all that may explain it. The faults so far are in the test's output already.
func (s *suite) report() {
	dir, err := os.MkdirTemp("", fmt.Sprintf("chaos-seed-%d-", s.seed))
	if err != nil {
		s.t.Error(err)
		return
	}
	files := map[string]string{"faults.txt": s.entries.String()}
	for _, n := range s.nodes {
		if n.Running() {
			files[n.name+".status.txt"] = n.describe()
			s.t.Logf("status at %s:\n%s", n.name, files[n.name+".status.txt"])
		}
	}
	for _, n := range s.nodes {
		log := n.Log()
		files[n.name+".log"] = log
		if n.Running() {
			// Go prints every goroutine's stack, and exits. A frozen node must wake to do so.
			_ = errors.Join(syscall.Kill(n.PID(), syscall.SIGQUIT), syscall.Kill(n.PID(), syscall.SIGCONT))
			n.stop(0)
			files[n.name+".goroutines.txt"] = n.Log()[len(log):]
		}
	}
	logs := map[string]string{"source": s.source.LogPath(), "warehouse": s.warehouse.LogPath()}
	for i, broker := range s.kafka {
		logs[fmt.Sprint("broker", i+1)] = broker.LogPath()
	}
	for name, path := range logs {
		earlier, _ := os.ReadFile(path + ".previous") // there is none before a restart
		latest, _ := os.ReadFile(path)
		files[name+".log"] = string(earlier) + string(latest)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			s.t.Error(err)
		}
	}
	s.t.Logf("seed %d failed: %v\nThe faults, each server's log and each node's goroutines are in %s\nRepeat it with: make chaos SEED=%d FAULTS=%d KINDS=%s",
		s.seed, context.Cause(s.ctx), dir, s.seed, *faultsFlag, strings.Join(words(*kindsFlag), ","))
}

func (n *node) describe() string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	output, err := n.run(ctx, "status")
	if err != nil {
		return err.Error()
	}
	return string(output)
}
