package rowstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/data-sponge/datasponge/connectors/internal/disk"
)

var (
	errDamaged = errors.New("the row store is damaged")
	errEmptied = errors.New("the row store is not open yet")
)

// Use runs work, which alone may have sessions. If anyone finds the store damaged meanwhile,
// work's context ends, the store is emptied, and work runs once more. If the disk fails, so does Use,
// with disk.ErrFailed, until there is room again.
func (s *Store) Use(ctx context.Context, work func(context.Context) error) error {
	for again := false; ; again = true {
		if err := s.mend(); err != nil {
			return err
		}
		damage, err := s.useOnce(ctx, work)
		switch {
		case damage == nil || ctx.Err() != nil:
			return err
		case errors.Is(damage, disk.ErrFailed):
			return damage
		case again:
			return disk.Explain("read the row store", damage)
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
	if err := s.empty(); err != nil {
		return err
	}
	if err := disk.Probe(s.dir); err != nil {
		return disk.Explain("write to the row store", withoutName(err))
	}
	return s.open()
}

// withoutName keeps a fault the same from one try to the next, so that it is logged once.
func withoutName(err error) error {
	if named, is := errors.AsType[*fs.PathError](err); is {
		return named.Err
	}
	return err
}

// empty closes a condemned store and removes its files, which on a full disk also makes room.
func (s *Store) empty() error {
	if cause := context.Cause(s.sound); !errors.Is(cause, errEmptied) {
		s.logger.Warn("the row store is filled again from the ledger", "because", cause)
		s.sound, s.condemn = context.WithCancelCause(context.Background())
		s.condemn(errEmptied)
	}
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
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return disk.Explain("empty the row store", err)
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
