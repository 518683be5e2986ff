package postgres

import (
	"context"
	_ "embed"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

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

// anySize is a limit that every slot is over.
const anySize = math.MinInt64

// slotOver picks our slot if it keeps more than $2 bytes.
const slotOver = " FROM pg_replication_slots WHERE slot_name = $1 AND ($2::bigint < 0 OR pg_current_wal_lsn() - restart_lsn > $2::bigint)"

// freeSlot ends the session that holds our slot, if that keeps more than limit.
func (s *source) freeSlot(ctx context.Context, limit int64) (slotState, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	for {
		slot, err := s.readSlot(ctx)
		if err != nil || slot.activePID == 0 || slot.retained <= limit {
			return slot, err
		}
		if _, err := s.editor.Exec(ctx, "SELECT pg_terminate_backend(active_pid)"+slotOver, s.slot, limit); err != nil {
			return slot, err
		}
		time.Sleep(endingPace)
	}
}

// dropSlot drops our slot if it keeps more than limit.
func (s *source) dropSlot(ctx context.Context, limit int64) error {
	for {
		slot, err := s.freeSlot(ctx, limit)
		if err != nil || !slot.exists {
			return err
		}
		if _, err = s.editor.Exec(ctx, "SELECT pg_drop_replication_slot(slot_name)"+slotOver, s.slot, limit); !hasCode(err, objectInUse, undefinedObject) {
			return err
		}
	}
}

// Shed leaves the publication, which capture may be making anew by then.
func (s *source) Shed(ctx context.Context) error { return s.explain(s.dropSlot(ctx, s.maxLogBytes)) }

func (s *source) Guard(ctx context.Context) (contract.Retention, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	// A table that cannot be taken out just now must not hide the slot.
	harmErr := s.unpublishHarmed(ctx)
	if harmErr != nil && !errors.As(harmErr, new(*pgconn.PgError)) {
		return contract.Retention{}, s.explain(harmErr)
	}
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
	if err := s.dropSlot(ctx, anySize); err != nil {
		return s.explain(err)
	}
	present, err := s.readPublication(ctx, s.pool)
	if err == nil && present.mark != "" {
		err = s.execute(ctx, "DROP PUBLICATION IF EXISTS "+quote(s.slot))
	}
	return s.explain(err)
}
