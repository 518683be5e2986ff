package warehouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// A Result says what one Apply did.
type Result struct {
	// Changes counts the input rows that were added, changed or removed, after netting.
	Changes int64
	// Strategy is the one used for this batch. A load is Full.
	Strategy string
	// Fallback says why a plan that follows changes ran in full, other than for its load.
	Fallback string
	// Failure says why the result keeps its last rows. The changes are applied to the copies all the same.
	Failure string
	// Behind is true if the result is current but its stages are not. The next small batch, or an Apply
	// with nothing new, fills them again.
	Behind bool
	// ByChanges is true if it ran in full only because that costs less than its changes would. Its time follows their number.
	ByChanges bool
	// Outbox is as in State.
	Outbox []string
}

// Apply brings the result up to the offsets in to, in one transaction. A partition that to leaves out stays where it is.
//
// It returns ErrStale unless the generation is current, from is what has been applied and to has been staged.
// With nothing new to apply, it reads the clock again, or runs a Full or failed query again.
func (w *Warehouse) Apply(ctx context.Context, p *Plan, generation int64, from, to Offsets, position []byte) (Result, error) {
	reach := Offsets{}
	maps.Copy(reach, from)
	maps.Copy(reach, to)
	var a *applier
	mayLoad := false
	work := func(ctx context.Context, tx pgx.Tx) error {
		a = &applier{plan: p, prog: p.program, generation: generation, from: from, to: reach, position: position, mayLoad: mayLoad, timeLimit: w.timeLimit(), tx: tx}
		return a.apply(ctx)
	}
	ctx, t, leave := w.turnIn(ctx)
	defer leave()
	o := p.program.objects
	err := checkStep(p, from, to)
	for provided := false; err == nil; {
		switch err = t.transact(ctx, "apply "+o.versionedName(), work); {
		case err == nil:
			return a.result, nil
		case errors.Is(err, errLoadDue):
			mayLoad, err = true, nil
			t.moveTo(w.loads, a.records() <= briefLoad)
		// A table may have been made or restored without the role's rights on it.
		case !provided && (errors.Is(err, errRoleDue) || hasCode(err, insufficientPrivilege)):
			if hasCode(err, insufficientPrivilege) {
				// The other connections may have missed the same role.
				w.applying.Reset()
			}
			_, err = provide(ctx, w.applying, o.role())
			provided = true
		}
	}
	if isMissing(err) || hasCode(err, undefinedColumn) {
		err = needsRebuild(err)
	}
	return Result{}, explain("apply changes to "+o.String(), w.blameTimeLimit(err))
}

// errLoadDue gives up the connection until it is this version's turn to load.
var errLoadDue = errors.New("a load is due")

// An applier is one call of Apply.
type applier struct {
	plan       *Plan
	prog       *program
	generation int64
	from, to   Offsets
	position   []byte
	mayLoad    bool
	timeLimit  time.Duration

	// tx is for the bookkeeping and the result's shape. All that holds the user's SQL goes through confined.
	tx       pgx.Tx
	confined confined
	loaded   bool
	failed   bool
	progress progress
	origin   origin
	result   Result
}

// records is how many the batch has at most.
func (a *applier) records() (records int64) {
	for i := range a.prog.inputs {
		records += spanOf(i, a.from, a.to).size()
	}
	return records
}

func (a *applier) apply(ctx context.Context) error {
	if err := a.claim(ctx); err != nil {
		return err
	}
	var err error
	switch {
	case a.loaded:
		if err = a.advance(ctx); err == nil {
			err = a.tendOutbox(ctx)
		}
	case a.mayLoad:
		err = a.load(ctx)
	default:
		err = errLoadDue
	}
	if err != nil {
		return err
	}
	a.progress.Applied, a.result.Behind, a.result.Outbox = a.to, a.progress.Behind > 0, a.progress.Outbox
	var batch pgx.Batch
	batch.Queue("RELEASE claimed")
	a.queueAdvance(&batch)
	return a.tx.SendBatch(ctx, &batch).Close()
}

// claim makes this the version's only applier, and checks that it is not a stale one.
func (a *applier) claim(ctx context.Context) error {
	var staged Offsets
	var intact, replaced bool
	var batch pgx.Batch
	a.confined = confined{a.tx, a.prog.objects.role()}
	role := &a.confined.role
	batch.Queue(setLimits, milliseconds(a.timeLimit), milliseconds(briefLockLimit))
	batch.Queue(lockShared, lockKey(a.prog.objects.lockSubject()))
	batch.Queue(fixed("version_claim"), a.plan.Spec.Name, a.plan.Spec.Version, a.generation, a.plan.Fingerprint).
		QueryRow(func(row pgx.Row) error {
			return row.Scan(&a.loaded, &a.failed, &a.progress, &staged, &intact)
		})
	batch.Queue(fixed("version_is_replaced"), a.plan.Spec.Name, a.plan.Spec.Version).QueryRow(func(row pgx.Row) error { return row.Scan(&replaced) })
	batch.Queue(fixed("role_inspect"), role.subject, role.Gate).QueryRow(role.scan)
	batch.Queue(setTimeZone, a.plan.Spec.timeZone())
	// A delta that fails comes back to here. Setting it now saves a round trip.
	batch.Queue("SAVEPOINT claimed")
	err := a.tx.SendBatch(ctx, &batch).Close()
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return ErrStale
	case err != nil:
		return blameOtherOwner(err)
	case !a.from.reaches(a.progress.Applied) || !a.progress.Applied.reaches(a.from) || !staged.reaches(a.to):
		return ErrStale
	case !intact:
		return fmt.Errorf("%w: the warehouse crashed during its load", ErrRebuild)
	case replaced:
		return fmt.Errorf("%w: one of its tables was dropped, emptied or restored", ErrRebuild)
	case role.due():
		return errRoleDue
	}
	return nil
}

// spillingRecords is about how many a batch can net within Postgres's default work_mem.
const spillingRecords = 10_000

// advance applies a batch to a version that is loaded.
func (a *applier) advance(ctx context.Context) error {
	spans := make([]span, len(a.prog.inputs))
	for i := range spans {
		spans[i] = spanOf(i, a.from, a.to)
	}
	if err := a.noteOrigin(ctx); err != nil {
		return err
	}
	records := a.records()
	if records > spillingRecords {
		if err := run(ctx, a.tx, fixed("batch_raise_memory")); err != nil {
			return err
		}
	}
	if len(a.prog.deltas) > 0 {
		switch expected := a.forecast(spans, records); {
		case expected.full && len(expected.wide) > 0:
			a.result.Fallback = tooWide
		case expected.full:
			a.result.Fallback, a.result.ByChanges = tooLarge, true
		case a.progress.Behind > 0:
			a.result.Fallback = catchingUp
		case !a.progress.InStep:
			a.result.Fallback = afterFailure
		case records > 0 || a.plan.ReadsClock:
			if err := a.applyDelta(ctx, spans, records, expected); err != nil {
				return err
			}
		}
		if a.result.Fallback == "" {
			a.result.Strategy = a.plan.Strategy
			return a.refreshStatistics(ctx)
		}
	}
	a.result.Strategy = Full
	if err := a.fold(ctx, spans); err != nil {
		return err
	}
	if len(a.prog.deltas) == 0 && records > 0 && a.result.Changes == 0 && !a.failed && !a.plan.ReadsClock {
		return nil // only columns that the query does not use have changed
	}
	if err := a.refreshStatistics(ctx); err != nil {
		return err
	}
	if cheaper := a.result.Fallback == tooLarge || a.result.Fallback == tooWide; cheaper && len(a.prog.steps) > 0 && !a.failed {
		return a.recomputeResult(ctx)
	}
	return a.recompute(ctx)
}

// Why a batch was run in full, where that is not an error's doing.
const (
	afterFailure = "the last batch failed"
	catchingUp   = "the stages had been left behind"
	tooLarge     = "the batch is so large that a run in full is cheaper"
	tooWide      = "the batch reaches so many rows that a run in full is cheaper"
)

// applyDelta either applies the batch, or changes nothing and sets the result's Fallback.
func (a *applier) applyDelta(ctx context.Context, spans []span, records int64, expected forecast) error {
	// A join that no index serves can be far slower than the query itself. Cutting it short bounds the loss.
	limit := a.prog.limits.patience + 3*a.progress.FullTime + time.Duration(records)*200*time.Microsecond
	var batch pgx.Batch
	batch.Queue(fixed("planner_use_indexes"), milliseconds(min(limit, a.timeLimit)))
	onTrial := expected.trial > 0 && expected.trial < min(limit, a.timeLimit)
	add := func(sql string, declared signature, arguments ...any) *pgx.QueuedQuery {
		if onTrial {
			batch.Queue(fixed("batch_limit_time"), expected.trial.Milliseconds())
		}
		return a.confined.queue(&batch, sql, declared, arguments...)
	}
	foldings := queueFolds(add, a.prog.deltas, spans)
	for _, next := range a.prog.steps {
		if slices.ContainsFunc(next.inputs, func(input int) bool { return input == theClock || len(spans[input].partitions) > 0 }) {
			add(next.sql, stepSignature).QueryRow(func(row pgx.Row) error {
				var consistent bool
				err := row.Scan(&consistent)
				foldings[0].consistent = foldings[0].consistent && consistent
				return err
			})
		}
	}
	batch.Queue(fixed("planner_restore"), milliseconds(a.timeLimit))
	err := a.tx.SendBatch(ctx, &batch).Close()
	switch {
	case err == nil && !slices.ContainsFunc(foldings, func(f folding) bool { return !f.consistent }):
		a.count(foldings)
		return nil
	case err == nil:
		a.result.Fallback = "the result or its state had been altered"
	case isMissing(err) || ctx.Err() != nil:
		return err
	case onTrial && hasCode(err, queryCanceled):
		a.result.Fallback = tooWide
		a.progress.noteLostTrial(expected)
	case isStatementFault(err) || hasCode(err, queryCanceled):
		a.result.Fallback = serverError(err).Message
	default:
		return err
	}
	return run(ctx, a.tx, "ROLLBACK TO claimed")
}
