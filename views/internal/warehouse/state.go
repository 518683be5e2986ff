package warehouse

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// State is what the warehouse knows of one version.
type State struct {
	// Generation is new at each Reset.
	Generation  int64
	Fingerprint string
	// Label is what Reset was given.
	Label []byte
	// Loaded is true once this generation's bulk load is done.
	Loaded          bool
	Staged, Applied Offsets
	// Position is what the last Apply was given.
	Position []byte
	// Failure says why the result is behind what has been applied, if it is.
	Failure string
	// FullTime is how long the query last took when run in full.
	FullTime time.Duration
	// Behind is as in the last Apply's Result.
	Behind bool
	// Outbox is the key of the version's outbox, if it has one.
	Outbox []string
}

// progress is what one Apply tells the next.
type progress struct {
	Applied Offsets `json:"applied"`
	// Rows counts each input's rows, and Analyzed is that count as of its statistics.
	Rows     []int64 `json:"rows"`
	Analyzed []int64 `json:"analyzed"`
	costs
	// InStep is true if the result and any group state match the copies, so that a delta may build on them.
	InStep bool     `json:"in_step"`
	Outbox []string `json:"outbox,omitempty"`
}

// State returns nil if the version has no state that can be used.
func (w *Warehouse) State(ctx context.Context, spec Spec) (*State, error) {
	return readState(ctx, w.control, spec)
}

// OwnState is State for the version's applier, and is nil too if a table has been emptied or restored.
// Nobody else could tell that from a batch that is just making a table anew.
func (w *Warehouse) OwnState(ctx context.Context, spec Spec) (*State, error) {
	var replaced bool
	err := w.control.QueryRow(ctx, fixed("version_is_replaced"), spec.Name, spec.Version).Scan(&replaced)
	if replaced || isMissing(err) || hasCode(err, undefinedColumn, undefinedFunction) {
		return nil, nil
	} else if err != nil {
		return nil, explain("read the state of "+spec.objects().String(), err)
	}
	return w.State(ctx, spec)
}

func readState(ctx context.Context, db querier, spec Spec) (*State, error) {
	state := &State{}
	var stored progress
	err := db.QueryRow(ctx, fixed("version_get"), spec.Name, spec.Version, spec.ID, []string{spec.objects().result(), spec.objects().versioned()}).
		Scan(&state.Generation, &state.Fingerprint, &state.Label, &state.Loaded, &state.Staged, &stored, &state.Position, &state.Failure)
	if errors.Is(err, pgx.ErrNoRows) || isMissing(err) || err == nil && !state.Staged.reaches(stored.Applied) {
		return nil, nil
	}
	if err != nil {
		return nil, explain("read the state of "+spec.objects().String(), err)
	}
	state.Applied, state.FullTime, state.Behind, state.Outbox = stored.Applied, stored.FullTime, stored.Behind > 0, stored.Outbox
	return state, nil
}

// Reset starts a first load or a rebuild, with empty private state and no offsets.
// From then on the old generation's stagers and appliers are stale. Readers keep the live result.
//
// It does nothing if confirm fails. That is asked once no other Reset can come between.
func (w *Warehouse) Reset(ctx context.Context, p *Plan, label []byte, confirm func(context.Context) error) (*State, error) {
	state := &State{Fingerprint: p.Fingerprint, Label: label, Staged: Offsets{}, Applied: Offsets{}}
	o := p.program.objects
	ctx, t, leave := w.turnIn(ctx)
	defer leave()
	err := w.healing(ctx, func() error {
		// This waits for an Apply in progress, which must not tie up a control connection.
		return t.transact(ctx, "reset "+o.versionedName(), func(ctx context.Context, tx pgx.Tx) error {
			if err := lock(ctx, tx, o.lockSubject()); err != nil {
				return blameOtherOwner(err)
			}
			if err := confirm(ctx); err != nil {
				return err
			}
			if err := dropPredecessor(ctx, tx, p.Spec); err != nil {
				return err
			}
			if err := dropPrivateState(ctx, tx, o); err != nil {
				return err
			}
			for _, d := range p.definitions {
				if err := d.ensure(ctx, tx); err != nil {
					return err
				}
			}
			// A nil slice would be NULL.
			tables, statements := []string{}, []string{}
			for i, input := range p.program.inputs {
				if tables, statements = append(tables, input.Inbox), append(statements, input.createInbox()); p.Seeds(i) {
					tables, statements = append(tables, input.Seed), append(statements, input.createSeed())
				}
			}
			if err := run(ctx, tx, statements...); err != nil {
				return err
			}
			return tx.QueryRow(ctx, fixed("version_reset"), o.name, o.version, p.Spec, p.Fingerprint, label, progress{}, tables, o.result()).Scan(&state.Generation)
		})
	})
	if err != nil {
		return nil, explain("reset "+o.String(), err)
	}
	return state, nil
}

// dropPredecessor removes the rows of a dropped version that had this name and number, since they
// answer another query. If a reader's object holds them, the load will overwrite them.
func dropPredecessor(ctx context.Context, tx pgx.Tx, spec Spec) error {
	var other bool
	if err := tx.QueryRow(ctx, fixed("version_is_other"), spec.Name, spec.Version, spec.ID).Scan(&other); err != nil || !other {
		return err
	}
	err := attempt(ctx, tx, func() error { return dropResult(ctx, tx, spec.objects(), false) })
	if hasCode(err, dependentObjects, lockNotAvailable) {
		return nil
	}
	return err
}
