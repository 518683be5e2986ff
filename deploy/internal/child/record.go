package child

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
)

// recordName is the file in a server's folder that names its latest process.
const recordName = "server.pid"

// A record identifies a server's process. Ids are reused, so the proof is the
// marker, a random word on its command line. The marker is recorded before the
// process exists, and finds it even if the parent died before recording the id.
type record struct {
	Marker string `json:"marker"`
	PID    int    `json:"pid,omitempty"`
}

func newMarker(dir string) (string, error) {
	prefix, err := markerPrefix(dir)
	return prefix + rand.Text(), err
}

// markerPrefix ties a marker to the folder's inode, so that starting on a copy
// of the folder does not stop the original's server.
func markerPrefix(dir string) (string, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return "", fmt.Errorf("stat %s: %w", dir, err)
	}
	return fmt.Sprintf("datasponge.run=%d-", stat.Ino), nil
}

func writeRecord(dir string, r record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, recordName)
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// StopRecorded ends the server last started on dir, if it still runs.
func StopRecorded(dir string, steps []Step) error {
	found, err := FindRecorded(dir)
	if err != nil {
		return err
	}
	for _, pid := range found {
		if err := End(pid, steps); err != nil {
			return fmt.Errorf("stop the server left running on %s: %w", dir, err)
		}
	}
	return nil
}

// FindRecorded returns the ids of the live processes that dir's record describes.
func FindRecorded(dir string) ([]int, error) {
	text, err := os.ReadFile(filepath.Join(dir, recordName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	prefix, err := markerPrefix(dir)
	if err != nil {
		return nil, err
	}
	// Only a power cut tears a record, and no server survives that.
	var r record
	if json.Unmarshal(text, &r) != nil || !strings.HasPrefix(r.Marker, prefix) {
		return nil, nil
	}
	candidates := []int32{int32(r.PID)}
	if r.PID == 0 {
		if candidates, err = process.Pids(); err != nil {
			return nil, err
		}
	}
	var found []int
	for _, pid := range candidates {
		args, _ := (&process.Process{Pid: pid}).CmdlineSlice() // none if it has gone
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasSuffix(arg, r.Marker) }) {
			found = append(found, int(pid))
		}
	}
	return found, nil
}
