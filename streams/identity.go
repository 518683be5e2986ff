package streams

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"time"
)

type identity struct {
	ID              string `json:"id"`
	OutsideRegistry bool   `json:"outside_registry,omitempty"`
	Settings
}

func (l *Lake) identify(ctx context.Context) error {
	stored := NewStore[identity](l, "lake")
	if _, exists := stored.Get("identity"); !exists {
		if err := l.refuseRemains(ctx); err != nil {
			return err
		}
		if _, err := l.cluster.Ensure(ctx, l.names.Schemas(), 1, ownTopics); err != nil {
			return err
		}
		wanted := l.config.Settings
		fresh := identity{ID: NewID(), OutsideRegistry: l.config.RegistryURL != "", Settings: Settings{
			Partitions:         cmp.Or(wanted.Partitions, 4),
			CompactionLag:      cmp.Or(wanted.CompactionLag, 7*24*time.Hour),
			TombstoneRetention: cmp.Or(wanted.TombstoneRetention, 30*24*time.Hour),
		}}
		if err := stored.Update(ctx, "identity", func(present *identity) (*identity, error) { return cmp.Or(present, &fresh), nil }); err != nil {
			return err
		}
	}
	l.identity, _ = stored.Get("identity")
	wanted, have := l.config.Settings, l.identity.Settings
	if cmp.Or(wanted.Partitions, have.Partitions) != have.Partitions ||
		cmp.Or(wanted.CompactionLag, have.CompactionLag) != have.CompactionLag ||
		cmp.Or(wanted.TombstoneRetention, have.TombstoneRetention) != have.TombstoneRetention {
		return fmt.Errorf("%w: it was made with --partitions %d, --compaction-lag %s and --tombstone-retention %s, which cannot change; leave these flags out",
			ErrUnusable, have.Partitions, have.CompactionLag, have.TombstoneRetention)
	}
	return nil
}

// NewID returns a short random id for a definition.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// ID is random, and given when the lake is made.
func (l *Lake) ID() string { return l.identity.ID }

// Settings returns what the lake was made with.
func (l *Lake) Settings() Settings { return l.identity.Settings }
