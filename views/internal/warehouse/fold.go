package warehouse

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// A folding is what one input's statement did.
type folding struct {
	changed, growth int64
	// consistent is false if the state lacked something that a change took away.
	consistent bool
}

// A queue adds a statement to a batch.
type queue func(sql string, declared signature, arguments ...any) *pgx.QueuedQuery

// queueFolds adds a statement for each input that has changes. The answers arrive when the batch is sent.
func queueFolds(add queue, statements []string, spans []span) []folding {
	foldings := make([]folding, len(spans))
	for i, s := range spans {
		f := &foldings[i]
		if f.consistent = true; len(s.partitions) > 0 {
			add(statements[i], foldSignature, s.partitions, s.low, s.high).
				QueryRow(func(row pgx.Row) error { return row.Scan(&f.changed, &f.growth, &f.consistent) })
		}
	}
	return foldings
}

func (a *applier) count(foldings []folding) {
	for i, f := range foldings {
		a.result.Changes += f.changed
		a.progress.Rows[i] += f.growth
	}
}

// fold moves the batch into the copies and leaves the result alone.
func (a *applier) fold(ctx context.Context, spans []span) error {
	foldAll := func() error {
		var batch pgx.Batch
		batch.Queue(fixed("planner_use_indexes"), milliseconds(a.timeLimit))
		foldings := queueFolds(func(sql string, declared signature, arguments ...any) *pgx.QueuedQuery {
			return a.confined.queue(&batch, sql, declared, arguments...)
		}, a.prog.folds, spans)
		batch.Queue(fixed("planner_restore"), milliseconds(a.timeLimit))
		err := a.tx.SendBatch(ctx, &batch).Close()
		if err == nil {
			a.count(foldings)
		}
		return err
	}
	err := attempt(ctx, a.tx, foldAll)
	if !isStatementFault(err) || isMissing(err) {
		return err
	}
	// Either a value does not fit its column, or only a lookup cannot take it.
	for _, input := range a.prog.inputs {
		if err := run(ctx, a.tx, append([]string{patient}, input.dropLookups()...)...); err != nil {
			return err
		}
	}
	if err := foldAll(); isStatementFault(err) {
		return needsRebuild(err)
	} else if err != nil {
		return err
	}
	for _, input := range a.prog.inputs {
		if err := input.createLookups(ctx, a.confined); err != nil {
			return err
		}
	}
	return nil
}

// refreshStatistics analyzes a copy that has doubled, which also discards the plans made while it was small.
func (a *applier) refreshStatistics(ctx context.Context) error {
	const tiny = 50
	for i, rows := range a.progress.Rows {
		if rows > 2*a.progress.Analyzed[i]+tiny {
			if err := run(ctx, a.confined, append(mapped(a.prog.state, stateTable.analyze), a.prog.inputs[i].analyze())...); err != nil {
				return err
			}
			a.progress.Analyzed[i] = rows
		}
		a.progress.Analyzed[i] = min(a.progress.Analyzed[i], rows)
	}
	return nil
}
