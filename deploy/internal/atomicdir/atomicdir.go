// Package atomicdir makes folders that are either complete or absent.
package atomicdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Ensure has fill make the folder at path, unless it exists. The caller must
// hold a lock that keeps others from doing the same.
func Ensure(path string, fill func(draft string) error) error {
	parent, prefix := filepath.Dir(path), filepath.Base(path)+".draft-"
	entries, err := os.ReadDir(parent)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			// The helper of a killed run may still be writing there. That is why each
			// draft has a name of its own, and why a failure is left for the next call.
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
