package postgres

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

//go:embed sql/slot_read.sql
var slotRead string

type slotState struct {
	exists, usable bool
	activePID      int
	confirmed      string
	retained       int64
	// bounded is true if the server itself limits what a slot may retain.
	bounded bool
}

func (s *source) readSlot(ctx context.Context) (slot slotState, err error) {
	err = s.pool.QueryRow(ctx, slotRead, s.slot).Scan(&slot.activePID, &slot.usable, &slot.confirmed, &slot.retained, &slot.bounded)
	if slot.exists = err == nil; errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return slot, err
}

// freeSlot ends the session that holds our slot, such as that of a node which was cut off.
func (s *source) freeSlot(ctx context.Context) (slotState, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	for {
		slot, err := s.readSlot(ctx)
		if err != nil || slot.activePID == 0 {
			return slot, err
		}
		if _, err := s.pool.Exec(ctx, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1", s.slot); err != nil {
			return slot, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *source) dropSlot(ctx context.Context) error {
	for {
		slot, err := s.freeSlot(ctx)
		if err != nil || !slot.exists {
			return err
		}
		if _, err = s.pool.Exec(ctx, "SELECT pg_drop_replication_slot($1)", s.slot); !hasCode(err, objectInUse, undefinedObject) {
			return err
		}
	}
}

func (s *source) Guard(ctx context.Context) (contract.Retention, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	// A table that cannot be taken out just now must not hide the slot.
	harmErr := s.unpublishHarmed(ctx)
	slot, err := s.readSlot(ctx)
	if err != nil {
		return contract.Retention{}, s.explain(err)
	}
	kept := contract.Retention{Bytes: slot.retained}
	switch {
	case harmErr != nil:
		kept.Warning = "a table that lost its replica identity is still published, so its UPDATEs fail: " + s.explain(harmErr).Error()
	case slot.exists && !slot.bounded:
		kept.Warning = unboundedLog + "; run " + s.boundLog()
	}
	return kept, nil
}

func (s *source) Release(ctx context.Context) error {
	if err := s.dropSlot(ctx); err != nil {
		return s.explain(err)
	}
	present, err := s.readPublication(ctx, s.pool)
	if err == nil && present.mark != "" {
		err = s.execute(ctx, "DROP PUBLICATION IF EXISTS "+quote(s.slot))
	}
	return s.explain(err)
}
