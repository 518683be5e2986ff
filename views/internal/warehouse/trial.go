package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A Ledger supplies the tables of a query that is tried once.
type Ledger interface {
	// Tables returns the shape of each ledger table that the query names.
	Tables(ctx context.Context) (map[plan.Ref]schemas.Table, error)
	// Read passes the records of the plan's inputs to store, up to a consistent point.
	// It may reuse a batch once store has returned.
	Read(ctx context.Context, p *Plan, store func(*Batch) error) error
}

// Try is Query for a SELECT that names ledger tables, and perhaps views too. The timeout covers reading the ledger.
//
// It copies the tables within a transaction that never commits. So however it ends, by a kill
// too, Postgres itself removes all that it made.
func (w *Warehouse) Try(ctx context.Context, query *plan.Query, ledger Ledger, limit int, timeout time.Duration) (*Rows, error) {
	limit, timeout = orDefaults(limit, timeout)
	tooSlow := refuseTime("reading the ledger and running the query", timeout, "create a view of it")
	return asQuery(ctx, "try the query", timeout, tooSlow, func(ctx context.Context) (*Rows, error) { return w.try(ctx, query, ledger, limit, timeout) })
}

func (w *Warehouse) try(ctx context.Context, query *plan.Query, ledger Ledger, limit int, timeout time.Duration) (*Rows, error) {
	var rows *Rows
	tables, err := ledger.Tables(ctx)
	tryWith := func(ignoreCollations bool) error {
		conn, err := acquireForQuery(ctx, w.trying, timeout)
		if err != nil {
			return err
		}
		defer conn.Release()
		p, err := newPlanner(ctx, conn, query, timeout)
		if err != nil {
			return err
		}
		defer p.tx.Rollback(ctx)
		p.types.ignoreCollations, p.types.scratch = ignoreCollations, p.scratch
		rows, err = (&trial{planner: p, ledger: ledger}).answer(ctx, tables, limit)
		return err
	}
	if err == nil {
		err = tryWith(false)
	}
	if errors.Is(err, errMixedCollations) {
		err = tryWith(true)
	}
	return rows, err
}

// A trial fills a planner's shadows with rows, so that the user's own text can run on them.
type trial struct {
	*planner
	ledger Ledger
	result Plan
}

func (t *trial) answer(ctx context.Context, tables map[plan.Ref]schemas.Table, limit int) (*Rows, error) {
	isView := func(ref plan.Ref) bool { return ref.Source == publicSchema }
	if err := t.borrowViews(ctx, slices.DeleteFunc(t.query.Refs(), func(ref plan.Ref) bool { return !isView(ref) })); err != nil {
		return nil, err
	}
	if err := t.createShadowsOf(ctx, slices.DeleteFunc(t.query.Refs(), isView), tables, &t.result); err != nil {
		return nil, err
	}
	names, _, err := t.vet(ctx, true)
	if err != nil {
		return nil, err
	}
	if err := t.noteColumns(ctx); err != nil {
		return nil, err
	}
	if err := t.load(ctx); err != nil {
		return nil, err
	}
	rows, err := t.readRows(ctx, names, limit)
	if err != nil {
		return nil, err
	}
	rows.Warnings = t.result.Warnings
	return rows, nil
}

// noteColumns finds those that the query uses. It leaves the shadows as they were.
func (t *trial) noteColumns(ctx context.Context) error {
	savepoint, err := t.tx.Begin(ctx)
	if err != nil {
		return err
	}
	view := t.probe()
	sql, err := t.printView(ctx, view)
	if err != nil {
		return err
	}
	resolved, err := plan.Resolve(sql)
	if err != nil {
		return err
	}
	if err := t.keepUsedColumns(ctx, view, resolved, &t.result); err != nil {
		return err
	}
	for _, s := range t.shadows {
		s.table = s.ref.Table
	}
	if err := savepoint.Rollback(ctx); err != nil {
		return err
	}
	return run(ctx, t.tx, "DROP VIEW "+view)
}

func (t *trial) load(ctx context.Context) error {
	inputs := make([]*inputTables, len(t.result.Inputs))
	statements := []string{fixed("session_raise_memory")}
	for i, input := range t.result.Inputs {
		inputs[i] = newInputTables(objects{name: "trial", schema: t.scratch}, i, input)
		statements = append(statements, inputs[i].createInbox())
	}
	if err := run(ctx, t.tx, statements...); err != nil {
		return err
	}
	err := t.ledger.Read(ctx, &t.result, func(batch *Batch) error {
		if batch.err != nil {
			return batch.err
		}
		return copyBatch(ctx, t.tx, inputs, batch)
	})
	if err != nil {
		return err
	}
	for _, s := range t.shadows {
		if err := run(ctx, t.tx, s.fill(t.result.Inputs[s.input], inputs[s.input])...); isStatementFault(err) {
			return t.query.RefuseTable(s.ref, fmt.Sprintf("the ledger's rows of %s do not fit its columns: %s", s.ref, serverError(err).Message),
				fmt.Sprintf("run `datasponge source resync %s`", s.ref.Source))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// fill gives a shadow the last row of each key in an inbox. Columns that were not staged are NULL.
func (s *shadow) fill(input Input, tables *inputTables) []string {
	values := mapped(s.fields, func(f field) string {
		if i := slices.Index(input.Columns, f.source); i >= 0 {
			return tables.Fields[i].Cast + " AS " + quote(f.name)
		}
		return f.local.cast("NULL") + " AS " + quote(f.name)
	})
	rows := fmt.Sprintf(`SELECT %s FROM (SELECT DISTINCT ON (key, partition) * FROM %s ORDER BY key, partition, "offset" DESC) AS latest WHERE NOT deleted`,
		commas(values), tables.Inbox)
	if hasReservedName(s.fields) {
		// No table may have these names, so this shadow is a view.
		return []string{"ANALYZE " + tables.Inbox, "CREATE OR REPLACE VIEW " + s.qualified() + " AS " + rows}
	}
	return []string{"ALTER TABLE " + s.qualified() + " SET UNLOGGED", "INSERT INTO " + s.qualified() + " " + rows, "ANALYZE " + s.qualified()}
}
