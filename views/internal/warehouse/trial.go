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
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var rows *Rows
	tables, err := ledger.Tables(bounded)
	tryWith := func(ignoreCollations bool) error {
		tx, err := w.trying.Begin(bounded)
		if err != nil {
			return err
		}
		defer tx.Rollback(bounded)
		t := trial{planner: &planner{tx: tx, query: query, scratch: scratchName()}, ledger: ledger}
		t.types = typeMaker{tx: tx, ignoreCollations: ignoreCollations, scratch: t.scratch, made: map[string]string{}}
		rows, err = t.answer(bounded, tables, limit, timeout)
		return err
	}
	if err == nil {
		err = tryWith(false)
	}
	if errors.Is(err, errMixedCollations) {
		err = tryWith(true)
	}
	if err != nil && ctx.Err() == nil && (bounded.Err() != nil || hasCode(err, queryCanceled)) {
		return nil, &plan.Refusal{
			Cause: fmt.Sprintf("reading the ledger and running the query took longer than %s", timeout),
			Cure:  "raise --timeout, or create a view of it",
		}
	}
	return rows, explain("try the query", err)
}

// A trial fills a planner's shadows with rows, so that the user's own text can run on them.
type trial struct {
	*planner
	ledger Ledger
	result Plan
}

func (t *trial) answer(ctx context.Context, tables map[plan.Ref]schemas.Table, limit int, timeout time.Duration) (*Rows, error) {
	if err := t.begin(ctx); err != nil {
		return nil, err
	}
	// These end the transaction even if this node freezes.
	if err := run(ctx, t.tx, setTimeout("statement_timeout", timeout), setTimeout("idle_in_transaction_session_timeout", timeout+time.Second)); err != nil {
		return nil, err
	}
	isView := func(ref plan.Ref) bool { return ref.Source == publicSchema }
	viewColumns, err := checkViews(ctx, t.tx, t.query, slices.DeleteFunc(t.query.Refs(), func(ref plan.Ref) bool { return !isView(ref) }))
	if err != nil {
		return nil, err
	}
	if err := t.createShadowsOf(ctx, slices.DeleteFunc(t.query.Refs(), isView), tables, &t.result); err != nil {
		return nil, err
	}
	names, err := t.naming(ctx)
	if err != nil {
		return nil, err
	}
	names.columns = append(names.columns, viewColumns...)
	if err := t.check(ctx, names); err != nil {
		return nil, err
	}
	if err := t.load(ctx); err != nil {
		return nil, err
	}
	rows, err := readRows(ctx, t.tx, t.query, names, limit)
	if err != nil {
		return nil, err
	}
	rows.Warnings = t.result.Warnings
	return rows, nil
}

// check guards the query and notes the columns that it uses. It leaves the shadows as they were.
func (t *trial) check(ctx context.Context, names naming) error {
	savepoint, err := t.tx.Begin(ctx)
	if err != nil {
		return err
	}
	view := t.scratch + ".query"
	schemaNames := append(mapped(t.shadows, func(s *shadow) string { return s.schema }), t.scratch, publicSchema, privateSchema)
	probe, err := createProbe(ctx, t.tx, view, t.query, names)
	if hasCode(err, collationMismatch, unknownCollation) && !t.types.ignoreCollations {
		return errMixedCollations
	} else if err != nil {
		return names.refuse(err, probe)
	}
	found, err := guard{query: t.query, schemas: schemaNames, allowVolatile: true}.check(ctx, t.tx, view)
	if err != nil {
		return err
	}
	if found.mixesCollations && !t.types.ignoreCollations {
		return errMixedCollations
	}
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
	return savepoint.Rollback(ctx)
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
