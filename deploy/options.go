package deploy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

func absoluteDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("no folder was given for its data; set Dir")
	}
	return filepath.Abs(dir)
}

func orDiscard(progress io.Writer) io.Writer {
	if progress == nil {
		return io.Discard
	}
	return progress
}

// mergeSettings lays the caller's settings over the defaults. The reserved
// ones would move the server off loopback or out of its folder.
func mergeSettings(defaults, given map[string]string, reserved []string) (map[string]string, error) {
	merged := maps.Clone(defaults)
	for name, value := range given {
		if slices.Contains(reserved, strings.ToLower(name)) {
			return nil, fmt.Errorf("the setting %s follows from Dir and Listen; set those instead", name)
		}
		merged[name] = value
	}
	return merged, nil
}
