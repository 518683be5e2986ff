package node

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func newKey() string { return rand.Text() + rand.Text() }

// loadKeys adds the keys in the node's folder to those that it was given, and makes one if there is none.
func loadKeys(config *Config) error {
	keyFile, oldFile := filepath.Join(config.Dir, "key"), filepath.Join(config.Dir, "old-keys")
	old, err := os.ReadFile(oldFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(old)) {
		// A shorter line is left of a write that a crash cut short, before the key was replaced.
		if key := strings.TrimSpace(line); longEnough(key) {
			config.Lake.OldKeys = append(config.Lake.OldKeys, key)
		}
	}
	if config.Lake.Key != "" {
		return nil
	}
	if !config.OwnsKey {
		config.Warnings = append(config.Warnings, "the key to stored passwords is only in "+keyFile+"; keep a copy, and set DATASPONGE_KEY to it")
	}
	present, err := remembered(keyFile, newKey(), longEnough, config.Lake.Logger)
	config.Lake.Key = present
	config.Lake.RenewKey = func() (string, error) {
		fresh := newKey()
		if err := replaceKey(keyFile, oldFile, present, fresh); err != nil {
			return "", fmt.Errorf("store a new key: %w; mend that and run this again, since no password was changed", err)
		}
		present = fresh
		return fresh, nil
	}
	return err
}

// replaceKey has the old key on disk twice before it takes one copy away.
func replaceKey(keyFile, oldFile, old, fresh string) error {
	folder, err := os.Open(filepath.Dir(keyFile))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := errors.Join(writeSynced(oldFile, "\n"+old+"\n", os.O_APPEND), writeSynced(keyFile+".new", fresh+"\n", os.O_TRUNC), folder.Sync()); err != nil {
		return err
	}
	if err := os.Rename(keyFile+".new", keyFile); err != nil {
		return err
	}
	return folder.Sync()
}

func writeSynced(path, text string, mode int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}
