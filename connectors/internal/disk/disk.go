// Package disk has what the users of the node's own disk share.
package disk

import (
	"errors"
	"fmt"
	"os"
)

// ErrFailed marks a fault that another node would not have.
var ErrFailed = errors.New("this node's disk is full or failing")

// Explain wraps ErrFailed around a cause, unless that is nil.
func Explain(doing string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %w; make room in the --data folder or mend its disk, and the work goes on with nothing lost", ErrFailed, doing, cause)
}

// Scratch makes a file with no name, so that even a kill leaves nothing behind.
func Scratch(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "scratch")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return file, err
}

const probeBytes = 1 << 20

// Probe fails unless dir, which it makes if need be, can take some data.
func Probe(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := Scratch(dir)
	if err != nil {
		return err
	}
	if _, err = file.Write(make([]byte, probeBytes)); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
