package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

const (
	// MaxQueryBytes bounds the rows that Query returns.
	MaxQueryBytes = 32 << 20
	// valueOverhead is what a value costs in memory beyond its text.
	valueOverhead = 24

	defaultQueryRows    = 1000
	maxQueryRows        = 1_000_000
	defaultQueryTimeout = 30 * time.Second
	maxQueryTimeout     = 15 * time.Minute
)

// Rows is the answer to a Query.
type Rows struct {
	Columns []struct{ Name, Type string }
	// Values are Postgres's text, and nil for NULL.
	Values [][]*string
	// Truncated is true if there were more rows than the limit or MaxQueryBytes allows.
	Truncated bool
	// Warnings say where the answer may differ from the source's.
	Warnings []string
	// Inputs names, for each source, the ledger tables that were read.
	Inputs map[string][]string
}

// Query runs one plain SELECT on the views. A limit or timeout of 0 stands for 1000 rows or 30 seconds.
// What is wrong with the query, a timeout included, is a *plan.Refusal.
func (w *Warehouse) Query(ctx context.Context, sql string, limit int, timeout time.Duration) (*Rows, error) {
	query, err := plan.Parse(sql)
	if err != nil {
		return nil, err
	}
	limit, timeout = orDefaults(limit, timeout)
	tooSlow := refuseTime("the query", timeout, "narrow it, or run it on the warehouse itself")
	return asQuery(ctx, "query the views", timeout, tooSlow, func(ctx context.Context) (*Rows, error) { return w.query(ctx, query, limit, timeout) })
}

// asQuery runs read in the caller's lane, and returns tooSlow if it outlasts the timeout.
func asQuery[T any](ctx context.Context, doing string, timeout time.Duration, tooSlow error, read func(context.Context) (*T, error)) (*T, error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	leave, err := EnterCallerLane(bounded, timeout)
	if err != nil {
		return nil, err
	}
	defer leave()
	answer, err := read(bounded)
	if errors.Is(err, errNeverRan) {
		return nil, err
	}
	if err != nil && ctx.Err() == nil && (bounded.Err() != nil || hasCode(err, queryCanceled)) {
		return nil, tooSlow
	}
	return answer, explain(doing, err)
}

func refuseTime(what string, timeout time.Duration, cure string) *plan.Refusal {
	if timeout < maxQueryTimeout {
		return &plan.Refusal{Cause: fmt.Sprintf("%s took longer than %s", what, timeout), Cure: "raise --timeout, or " + cure}
	}
	return &plan.Refusal{Cause: fmt.Sprintf("%s took longer than %s, the most that the server allows", what, timeout), Cure: cure}
}

func orDefaults(limit int, timeout time.Duration) (int, time.Duration) {
	if limit <= 0 {
		limit = defaultQueryRows
	}
	if timeout <= 0 {
		timeout = defaultQueryTimeout
	}
	return min(limit, maxQueryRows), min(timeout, maxQueryTimeout)
}

func (w *Warehouse) query(ctx context.Context, query *plan.Query, limit int, timeout time.Duration) (*Rows, error) {
	conn, err := acquireForQuery(ctx, w.querying, timeout)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	p, err := newPlanner(ctx, conn, query, timeout)
	if err != nil {
		return nil, err
	}
	defer p.tx.Rollback(ctx)
	if err := p.borrowViews(ctx, query.Refs()); err != nil {
		return nil, err
	}
	// Without ledger tables there are no collations of ours to give up.
	p.types.ignoreCollations = true
	names, _, err := p.vet(ctx, true)
	if err != nil {
		return nil, err
	}
	return p.readRows(ctx, names, limit)
}

// readRows runs a query that has passed its guard. A bare LIMIT around it keeps its order.
func (p *planner) readRows(ctx context.Context, names naming, limit int) (*Rows, error) {
	limited, err := p.query.Rewrite("SELECT * FROM (", fmt.Sprintf(") AS query LIMIT %d", limit+1), names.renames)
	if err != nil {
		return nil, err
	}
	if err := run(ctx, p.tx, "SET TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	fields, err := describeStatement(ctx, p.tx, limited.SQL)
	if err != nil {
		return nil, names.refuse(err, limited)
	}
	types, err := describeTypes(ctx, p.tx, fields)
	if err != nil {
		return nil, err
	}
	rows := &Rows{Values: [][]*string{}}
	for i, field := range fields {
		rows.Columns = append(rows.Columns, struct{ Name, Type string }{field.Name, names.tidy.Replace(types[i].SQL)})
	}
	answer, err := selectConfined[struct{ Cells []*string }](ctx, p.confined(), render("query_answer", map[string]any{
		"Query": limited.SQL, "Columns": numbered("c", len(fields)), "RowOverhead": valueOverhead * (1 + len(fields)), "MaxBytes": MaxQueryBytes,
	}), "cells text[]")
	if err != nil {
		return nil, names.refuse(err, limited)
	}
	for _, row := range answer {
		if rows.Truncated = row.Cells == nil || len(rows.Values) == limit; rows.Truncated {
			break
		}
		rows.Values = append(rows.Values, row.Cells)
	}
	return rows, nil
}

type readableKey struct{}

// WithViews hides from Query and Try the views whose names readable does not accept.
func WithViews(ctx context.Context, readable func(name string) bool) context.Context {
	return context.WithValue(ctx, readableKey{}, readable)
}

// A borrowedView is one that a query reads under another name, in the schema viewSchema.
type borrowedView struct {
	Name    string
	Columns []string
}

func (p *planner) viewSchema() string { return p.scratch + "_views_" }

// borrowViews lends the guest the views that the query names, which are then all that it can read.
func (p *planner) borrowViews(ctx context.Context, refs []plan.Ref) error {
	if len(refs) == 0 {
		return nil
	}
	views, err := selectAll[borrowedView](ctx, p.tx, fixed("view_list"))
	if err != nil {
		return err
	}
	if readable, limited := ctx.Value(readableKey{}).(func(string) bool); limited {
		views = slices.DeleteFunc(views, func(v borrowedView) bool { return !readable(v.Name) })
	}
	names := mapped(views, func(v borrowedView) string { return v.Name })
	statements := []string{p.guest.createSchema(p.viewSchema())}
	for _, ref := range refs {
		if ref.Source != publicSchema {
			return p.query.RefuseTable(ref, ref.String()+" is not a view", "read views.<name>, or create a view of this query")
		}
		i := slices.Index(names, ref.Table)
		if i < 0 {
			cure := "create a view, and wait for it to load"
			if len(names) > 0 {
				cure = fmt.Sprintf("if it is not still loading, did you mean %s?", plan.Ref{Source: publicSchema, Table: plan.Nearest(ref.Table, names)})
			}
			return p.query.RefuseTable(ref, "there is no view "+ref.String(), cure)
		}
		p.views = append(p.views, views[i])
		statements = append(statements, p.guest.lend(publicSchema+"."+quote(ref.Table), p.viewSchema()+"."+quote(ref.Table))...)
	}
	return run(ctx, p.tx, statements...)
}
