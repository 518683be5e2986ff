package warehouse

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A Meeting brings two versions of a view to one checkpoint, and takes a snapshot of them there.
// It keeps their appliers from passing that point, until it has the snapshot or its session ends.
type Meeting struct {
	conn      *pgxpool.Conn
	specs     [2]Spec
	holder    int64
	snapshot  pgx.Tx
	guest     role
	timeLimit time.Duration
}

// Meet opens a meeting, which the caller closes.
func (w *Warehouse) Meet(ctx context.Context, specs [2]Spec) (*Meeting, error) {
	conn, err := w.querying.Acquire(ctx)
	if err != nil {
		return nil, explain("compare versions", err)
	}
	m := &Meeting{conn: conn, specs: specs, holder: rand.Int64(), timeLimit: w.timeLimit()}
	if m.guest, err = provide(ctx, conn, guestRole()); err == nil {
		_, err = conn.Exec(ctx, fixed("ceiling_sweep"))
	}
	if err == nil {
		_, err = conn.Exec(ctx, "SELECT pg_advisory_lock($1)", m.holder)
	}
	if err != nil {
		m.Close()
		return nil, explain("compare versions", err)
	}
	return m, nil
}

// Close ends the session, and with it the snapshot and any ceiling.
func (m *Meeting) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = m.conn.Conn().Close(ctx)
	m.conn.Release()
}

// Limit asks each version's applier to go no further than its ceiling, for so long at most.
func (m *Meeting) Limit(ctx context.Context, ceilings [2]Offsets, lifetime time.Duration) error {
	var batch pgx.Batch
	for i, spec := range m.specs {
		batch.Queue(fixed("ceiling_set"), spec.Name, spec.Version, m.holder, ceilings[i], lifetime)
	}
	return explain("compare versions", m.conn.SendBatch(ctx, &batch).Close())
}

// Try takes a snapshot, and keeps it for Diff if accept takes the offsets that the versions have applied in it.
func (m *Meeting) Try(ctx context.Context, accept func(applied [2]Offsets) bool) (met bool, err error) {
	tx, err := m.conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	if err != nil {
		return false, explain("compare versions", err)
	}
	// Locked before the snapshot is taken, no table can be dropped or reshaped under it.
	if err := run(ctx, tx, setTimeout("statement_timeout", m.timeLimit), fmt.Sprintf("LOCK %s, %s IN ACCESS SHARE MODE", m.specs[0].objects().versioned(), m.specs[1].objects().versioned())); err != nil {
		if isMissing(err) {
			return false, &plan.Refusal{Cause: "a version has no rows yet: " + serverError(err).Message, Cure: "see `datasponge status`"}
		}
		return false, explain("compare versions", err)
	}
	var applied [2]Offsets
	for i, spec := range m.specs {
		switch state, err := readState(ctx, tx, spec); {
		case err != nil:
			return false, err
		case state == nil || !state.Loaded:
			return false, &plan.Refusal{Cause: spec.objects().String() + " is being rebuilt", Cure: "run `datasponge wait " + spec.Name + "` first"}
		case state.Failure != "":
			return false, &plan.Refusal{Cause: spec.objects().String() + " is held at its last good rows: " + state.Failure}
		default:
			applied[i] = state.Applied
		}
	}
	if !accept(applied) {
		return false, explain("compare versions", tx.Rollback(ctx))
	}
	m.snapshot = tx
	_, err = tx.Exec(ctx, "SELECT pg_advisory_unlock($1)", m.holder)
	return true, explain("compare versions", err)
}

// Ceiling returns the offsets that meetings ask a version not to pass. A partition that is absent has no limit.
func (w *Warehouse) Ceiling(ctx context.Context, spec Spec) (Offsets, error) {
	rows, _ := w.control.Query(ctx, fixed("ceiling_list"), spec.Name, spec.Version)
	ceilings, err := pgx.CollectRows(rows, pgx.RowTo[Offsets])
	if isMissing(err) {
		return nil, nil
	}
	lowest := Offsets{}
	for _, ceiling := range ceilings {
		for partition, offset := range ceiling {
			if other, limited := lowest[partition]; !limited || offset < other {
				lowest[partition] = offset
			}
		}
	}
	return lowest, explain("read the state of "+spec.objects().String(), err)
}
