package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/changelog"
)

// HistorySource takes the place of a source in the name of a history table, history."<source>.<table>".
const HistorySource = changelog.Source

// HistoryShape returns the shape that a history table has once it holds rows of one more version of its table.
// history is its shape so far, or the zero value.
func HistoryShape(history schemas.Table, source, table string, version schemas.Table) schemas.Table {
	return changelog.Widen(history, source, table, version)
}

// historyJob is the name of the one job on the histories' board.
const historyJob = "tables"

// A keptHistory is the stored definition of a history table.
type keptHistory struct {
	Source string `json:"source"`
	Table  string `json:"table"`
}

func (k keptHistory) name() string { return k.Source + "." + k.Table }

type historyReport struct {
	// Faults and Warnings are by the name of a history table.
	Faults   map[string]string   `json:"faults,omitempty"`
	Warnings map[string][]string `json:"warnings,omitempty"`
	Fault    string              `json:"fault,omitempty"`
}

func (r historyReport) failure(names ...string) error {
	for _, name := range names {
		if fault := r.Fault + r.Faults[name]; fault != "" {
			return fmt.Errorf("the history of %s is held: %s", name, fault)
		}
	}
	return nil
}

func (a *Archive) kept() Store[keptHistory] { return NewStore[keptHistory](a.lake, "history") }

type historyHook = func(ctx context.Context, source, table string, keep func() error) error

type historyHookKey struct{}

// WithHistoryHook has KeepHistory leave the start of a new history table to hook, which calls keep or refuses.
func WithHistoryHook(ctx context.Context, hook func(ctx context.Context, source, table string, keep func() error) error) context.Context {
	return context.WithValue(ctx, historyHookKey{}, hook)
}

func (a *Archive) startHistory(ctx context.Context, wanted keptHistory) error {
	keep := func() error {
		return a.kept().Update(ctx, wanted.name(), func(*keptHistory) (*keptHistory, error) { return &wanted, nil })
	}
	if hook, hooked := ctx.Value(historyHookKey{}).(historyHook); hooked {
		return hook(ctx, wanted.Source, wanted.Table, keep)
	}
	return keep()
}

// KeepHistory makes sure that a table's changes are kept as a ledger table, and returns once
// checkpoints have that. It is consistent when it has been filled.
func (a *Archive) KeepHistory(ctx context.Context, source, table string) error {
	wanted := keptHistory{source, table}
	if _, exists := a.kept().Get(wanted.name()); !exists {
		if err := a.startHistory(ctx, wanted); err != nil {
			return err
		}
	}
	history := a.lake.History(HistorySource)
	return a.lake.Await(ctx, func() (bool, error) {
		if state, found := history.Newest().Tables[wanted.name()]; found && !state.Dropped {
			return true, nil
		}
		report, _ := a.histories.Report(historyJob)
		return false, report.failure(wanted.name())
	})
}

// AwaitHistories returns once those history tables have all that the ledger has now.
func (a *Archive) AwaitHistories(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := a.histories.Ask(ctx, []string{historyJob}, func(_ string, answer historyReport) error { return answer.failure(names...) }); err != nil {
		return err
	}
	return a.lake.History(HistorySource).Sync(ctx)
}

// HistoryTrouble says what a history table may lack, and what holds it.
func (a *Archive) HistoryTrouble(name string) (warnings []string, fault error) {
	report, _ := a.histories.Report(historyJob)
	return report.Warnings[name], report.failure(name)
}

// forgetHistories stops keeping a source's history tables. Their job deletes their topics.
func (a *Archive) forgetHistories(ctx context.Context, source string) error {
	forgot := false
	for _, kept := range a.kept().All() {
		if kept.Source == source {
			if err := a.kept().Update(ctx, kept.name(), func(*keptHistory) (*keptHistory, error) { return nil, nil }); err != nil {
				return err
			}
			forgot = true
		}
	}
	if !forgot {
		return nil
	}
	return a.histories.Ask(ctx, []string{historyJob}, func(_ string, answer historyReport) error { return answer.failure("source " + source) })
}

func (a *Archive) runHistories(ctx context.Context) {
	// A lake that has never had one needs no writer, and no topic for their checkpoints.
	if a.lake.Await(ctx, func() (bool, error) { return len(a.lake.definitions.under("history/")) > 0, nil }) != nil {
		return
	}
	a.histories.Work(ctx, historyJob, a.keepHistories, func(err error) historyReport { return historyReport{Fault: err.Error()} })
}

func (a *Archive) keepHistories(ctx context.Context, reporter *Reporter[historyReport]) error {
	writer, err := a.lake.NewWriter(ctx, HistorySource)
	if err != nil {
		return err
	}
	defer writer.Close()
	keeper := &historyKeeper{Archive: a, writer: writer, tables: map[string]*historyTable{}, changed: map[string]*historyTable{}}
	for {
		changed := a.lake.Changed()
		ticket, asked := reporter.Unanswered()
		if asked || writer.Last().Number > 0 && a.lake.History(HistorySource).Newest().Number == 0 {
			if err := writer.Check(ctx); errors.Is(err, ErrNoTopic) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if err := keeper.step(ctx, asked); err != nil {
			return err
		}
		report := historyReport{Faults: map[string]string{}, Warnings: map[string][]string{}}
		for name, table := range keeper.tables {
			if report.Warnings[name] = table.progress.Warnings; table.fault != nil {
				report.Faults[name] = table.fault.Error()
			}
		}
		reporter.Answer(ticket, report)
		select {
		case <-changed:
		case <-keeper.retry():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// dropForgotten deletes the topics of history tables that are no longer defined.
func (k *historyKeeper) dropForgotten(ctx context.Context, kept []keptHistory) error {
	gone := map[string]TableState{}
	for name, state := range k.writer.Last().Tables {
		if !state.Dropped && !slices.ContainsFunc(kept, func(h keptHistory) bool { return h.name() == name }) {
			if err := k.lake.cluster.Delete(ctx, state.Topic); err != nil {
				return err
			}
			state.Dropped, state.Consistent, state.Progress = true, false, nil
			gone[name] = state
		}
	}
	if len(gone) == 0 {
		return nil
	}
	maps.DeleteFunc(k.tables, func(name string, _ *historyTable) bool { _, found := gone[name]; return found })
	return k.writer.Commit(ctx, Checkpoint{Tables: gone})
}
