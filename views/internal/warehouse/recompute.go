package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// recompute runs the query in full and writes the difference into the result.
// If the data makes that fail, the result stays as it was and the failure is noted.
func (a *applier) recompute(ctx context.Context) error {
	started := time.Now()
	err := a.beginFull(ctx)
	if err != nil {
		return err
	}
	if a.prog.wantedFromState != "" {
		err = attempt(ctx, a.tx, func() error {
			for _, table := range a.prog.state {
				if err := table.refill(ctx, a.confined); err != nil {
					return err
				}
			}
			return a.writeResult(ctx, a.prog.wantedFromState)
		})
	}
	a.progress.InStep, a.progress.Behind = err == nil, 0
	if a.prog.wantedFromState == "" || isStatementFault(err) && !hasCode(err, dependentObjects) {
		// The query as written has the last word. A filter can spare it a row on which the state fails.
		err = attempt(ctx, a.tx, func() error { return a.writeResult(ctx, a.prog.wanted) })
	}
	a.progress.InStep = a.progress.InStep && err == nil
	a.progress.FullTime, a.progress.FullRows = time.Since(started), a.progress.totalRows()
	if len(a.prog.steps) == 0 {
		a.progress.QueryTime, a.progress.QueryRows = a.progress.FullTime, a.progress.FullRows
	}
	return a.noteFailure(err)
}

// recomputeResult brings only the result up to date. Filling the stages can cost several times as much,
// and is wasted if the next batch is like this one.
func (a *applier) recomputeResult(ctx context.Context) error {
	started := time.Now()
	if err := a.beginFull(ctx); err != nil {
		return err
	}
	err := try(ctx, a.confined, a.prog.answerAlone()...)
	if a.progress.InStep = false; err != nil {
		a.progress.Behind = 0
		return a.noteFailure(err)
	}
	a.progress.QueryTime, a.progress.QueryRows = time.Since(started), a.progress.totalRows()
	a.progress.Behind += max(a.progress.QueryTime, 1)
	return nil
}

// beginFull finds out at once if someone has locked the result. From then on there is work to lose, and autovacuum
// may have to give way, so locks are waited for.
func (a *applier) beginFull(ctx context.Context) error {
	statements := []string{patient, fixed("planner_trust_cache")}
	if a.loaded && !a.failed {
		statements = append([]string{"LOCK " + a.prog.result.Table + " IN ROW EXCLUSIVE MODE"}, statements...)
	}
	return run(ctx, a.tx, statements...)
}

// noteFailure returns the errors that are not the data's or a reader's doing.
func (a *applier) noteFailure(err error) error {
	switch {
	case isMissing(err) || hasCode(err, undefinedColumn):
		return err
	case hasCode(err, dependentObjects):
		a.result.Failure = fmt.Sprintf("the result's columns have changed, and Postgres %s; drop that, and create it again once the view has caught up", describe(serverError(err)))
	case hasCode(err, queryCanceled):
		a.result.Failure = fmt.Sprintf("the query was cut short (%s), and may run for %s; %s", serverError(err).Message, a.timeLimit, timeLimitCure)
	case errors.Is(err, errReaderInTheWay):
		a.result.Failure = "the result's columns have changed, and a reader's open transaction is in the way; end it"
	case isStatementFault(err):
		a.result.Failure = fmt.Sprintf("the query fails on the present data: %s; correct the data, or create a version that allows for it", describe(serverError(err)))
	default:
		return err
	}
	return nil
}

func (a *applier) writeResult(ctx context.Context, wanted string) error {
	if a.loaded && !a.failed {
		return run(ctx, a.confined, a.prog.reconcile(wanted))
	}
	return publish(ctx, a.confined, a.plan, wanted)
}
