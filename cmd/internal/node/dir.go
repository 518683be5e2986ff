package node

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

var (
	// nodeName is what Kafka takes as a group's instance id.
	nodeName   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,248}$`).MatchString
	longEnough = func(key string) bool { return len(key) >= 32 }
)

// claimDir locks the node's folder, and fills in the node's name and the lake's key from it.
func claimDir(config *Config) (unlock func(), err error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; choose another folder with --data", err)
	}
	lock := flock.New(filepath.Join(config.Dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("%w; choose another folder with --data", err)
	} else if !locked {
		return nil, fmt.Errorf("another server is using %s; stop it, or choose another folder with --data", config.Dir)
	}
	if config.Lake.Node == "" {
		config.Lake.Node, err = remembered(filepath.Join(config.Dir, "node"), "datasponge-"+rand.Text()[:10], nodeName, config.Lake.Logger)
	} else if !nodeName(config.Lake.Node) {
		err = fmt.Errorf("%.300q is no name for a node; give --node up to 249 letters, digits, dots, dashes and underscores", config.Lake.Node)
	}
	if err == nil {
		err = loadKeys(config)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return func() { _ = lock.Unlock() }, nil
}

// remembered returns the text in a file, which it first makes with fresh if there is none.
// A file that is not valid is put aside, since part of a key may still help to find its copy.
func remembered(path, fresh string, valid func(string) bool, logger *slog.Logger) (string, error) {
	content, err := os.ReadFile(path)
	text := strings.TrimSpace(string(content))
	if valid(text) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if text != "" {
		logger.Warn("a file is damaged, and is made anew", "file", path, "old", path+".damaged")
		if err := os.Rename(path, path+".damaged"); err != nil {
			return "", err
		}
	}
	return fresh, writeSynced(path, fresh+"\n", os.O_TRUNC)
}
