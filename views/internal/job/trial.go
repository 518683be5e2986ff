package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/stage"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// notableAge is how far behind the ledger an answer may be without a warning.
const notableAge = 5 * time.Second

// Try runs a query once, on the newest consistent checkpoint of each source, and keeps nothing.
func Try(ctx context.Context, lake *streams.Lake, store *warehouse.Warehouse, query *plan.Query, limit int, timeout time.Duration) (*warehouse.Rows, error) {
	ledger := &trialLedger{lake: lake, store: store, query: query}
	rows, err := store.Try(ctx, query, ledger, limit, timeout)
	if err != nil {
		return nil, err
	}
	rows.Warnings, rows.Inputs = append(rows.Warnings, ledger.warnings...), map[string][]string{}
	for _, input := range ledger.found {
		rows.Inputs[input.Source] = append(rows.Inputs[input.Source], input.Name)
	}
	return rows, nil
}

type trialLedger struct {
	lake     *streams.Lake
	store    *warehouse.Warehouse
	query    *plan.Query
	found    map[plan.Ref]Input
	warnings []string
}

func (l *trialLedger) Tables(ctx context.Context) (shapes map[plan.Ref]schemas.Table, err error) {
	refs := slices.DeleteFunc(l.query.Refs(), func(ref plan.Ref) bool { return ref.Source == plan.Views })
	histories, err := keepHistories(ctx, l.lake, l.query, refs)
	if err == nil {
		err = l.lake.Archive().AwaitHistories(ctx, histories)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range histories {
		warnings, _ := l.lake.Archive().HistoryTrouble(name)
		l.warnings = append(l.warnings, warnings...)
	}
	if l.found, shapes, err = resolveAll(ctx, l.lake, l.query, refs); err != nil {
		return nil, err
	}
	return shapes, l.store.Setup(ctx, l.lake.ID())
}

func (l *trialLedger) Read(ctx context.Context, planned *warehouse.Plan, store func(*warehouse.Batch) error) error {
	inputs := make([]Input, len(planned.Inputs))
	for i, input := range planned.Inputs {
		inputs[i] = l.found[input.Ref]
	}
	tables := make([]streams.TableState, len(inputs))
	for name, source := range newFeeds(l.lake, inputs) {
		checkpoint, found := source.history.Find(source.names, source.usable)
		if !found {
			loading := max(0, slices.IndexFunc(source.names, func(table string) bool { return !source.planned[table].Consistent }))
			ref := planned.Inputs[source.inputs[source.names[loading]]].Ref
			return l.query.RefuseTable(ref, fmt.Sprintf("table %s is still loading, so the ledger has only part of it", ref),
				fmt.Sprintf("run `datasponge wait %s`, and try again", name))
		}
		if !checkpoint.Superseded.IsZero() && time.Since(checkpoint.Superseded) > notableAge {
			l.warnings = append(l.warnings, fmt.Sprintf("source %s is in the middle of a scan or a long transaction, so its rows are as of %s",
				name, checkpoint.Superseded.UTC().Format(time.RFC3339)))
		}
		for table, state := range checkpoint.Tables {
			tables[source.inputs[table]] = state
		}
	}
	return stage.Read(ctx, l.lake, planned, tables, store)
}
