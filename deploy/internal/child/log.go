package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const logName = "server.log"

// Run runs a short-lived command. Its error carries the end of the output.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	for _, file := range cmd.ExtraFiles {
		defer file.Close()
	}
	cmd.WaitDelay = time.Second // a grandchild may keep the output open
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case len(output) == 0:
		return err
	default:
		return fmt.Errorf("%w; its output ends:\n%s", err, tail(string(output)))
	}
}

// createLog keeps the previous run's log, which may say why that run ended.
func createLog(dir string) (*os.File, error) {
	path := filepath.Join(dir, logName)
	if err := os.Rename(path, path+".previous"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func logTail(dir string) string {
	path := filepath.Join(dir, logName)
	text, err := readEnd(path, 64<<10)
	if err != nil {
		return fmt.Sprintf("its log cannot be read: %v", err)
	}
	return fmt.Sprintf("%s ends:\n%s", path, tail(string(text)))
}

func readEnd(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-size), size))
}

// tail leaves out Java's stack frames, which would push the message out of sight.
func tail(output string) string {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "\tat ") || strings.HasPrefix(line, "\t... ")
	})
	return "  " + strings.Join(lines[max(0, len(lines)-12):], "\n  ")
}
