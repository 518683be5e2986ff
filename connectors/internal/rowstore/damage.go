package rowstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

var errDamaged = errors.New("the row store is damaged")

// Use runs work, which alone may have sessions. If anyone finds the store damaged meanwhile,
// work's context ends, the store is emptied, and work runs once more.
func (s *Store) Use(ctx context.Context, work func(context.Context) error) error {
	for again := false; ; again = true {
		if err := s.mend(); err != nil {
			return err
		}
		damage, err := s.useOnce(ctx, work)
		switch {
		case damage == nil || ctx.Err() != nil:
			return err
		case again:
			return fmt.Errorf("%w; it is filled again from the ledger, but check the disk of the --data folder", damage)
		}
	}
}

func (s *Store) useOnce(ctx context.Context, work func(context.Context) error) (damage, err error) {
	s.users.RLock()
	defer s.users.RUnlock()
	if s.sound.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.sound, cancel)()
		err = work(ctx)
	}
	return context.Cause(s.sound), err
}

// mend replaces a damaged store with an empty one, once all its users have left.
func (s *Store) mend() error {
	s.mending.Lock()
	defer s.mending.Unlock()
	if s.sound.Err() == nil {
		return nil
	}
	s.users.Lock()
	defer s.users.Unlock()
	s.logger.Warn("the row store is filled again from the ledger", "because", context.Cause(s.sound))
	if s.db != nil {
		_ = s.db.Close()
		s.db = nil
	}
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		if file.Name() != "LOCK" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, file.Name())))
		}
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("empty the row store: %w; check the disk of the --data folder", err)
	}
	return s.open()
}

// damaged takes any failure to read for damage: a file that is cut short or gone fails no checksum.
func (s *Session) damaged(cause error) error {
	if cause == nil {
		return nil
	}
	err := fmt.Errorf("%w: %w", errDamaged, cause)
	s.condemn(err)
	return err
}
