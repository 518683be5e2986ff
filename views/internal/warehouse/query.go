package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

const (
	// MaxQueryBytes bounds the rows that Query returns.
	MaxQueryBytes = 32 << 20
	// valueOverhead is what a value costs in memory beyond its text.
	valueOverhead = 24

	defaultQueryRows    = 1000
	defaultQueryTimeout = 30 * time.Second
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
	tx, err := w.querying.Begin(ctx)
	if err != nil {
		return nil, explain("query the views", err)
	}
	defer tx.Rollback(ctx)
	rows, err := runQuery(ctx, tx, query, limit, timeout)
	if hasCode(err, queryCanceled) && ctx.Err() == nil {
		return nil, &plan.Refusal{Cause: fmt.Sprintf("the query took longer than %s", timeout), Cure: "narrow it, or run it on the warehouse itself"}
	}
	return rows, explain("query the views", err)
}

func orDefaults(limit int, timeout time.Duration) (int, time.Duration) {
	if limit <= 0 {
		limit = defaultQueryRows
	}
	if timeout <= 0 {
		timeout = defaultQueryTimeout
	}
	return limit, timeout
}

func setTimeout(setting string, timeout time.Duration) string {
	return fmt.Sprintf("SET LOCAL %s = %d", setting, max(1, min(timeout, 24*time.Hour).Milliseconds()))
}

func runQuery(ctx context.Context, tx pgx.Tx, query *plan.Query, limit int, timeout time.Duration) (*Rows, error) {
	if err := run(ctx, tx, setTimeout("statement_timeout", timeout)); err != nil {
		return nil, err
	}
	columns, err := checkViews(ctx, tx, query, query.Refs())
	if err != nil {
		return nil, err
	}
	view, names := privateSchema+"."+scratchName(), naming{columns: columns, tidy: strings.NewReplacer()}
	if probe, err := createProbe(ctx, tx, view, query, names); err != nil {
		return nil, names.refuse(err, probe)
	}
	if _, err := (guard{query: query, schemas: []string{publicSchema, privateSchema}, allowVolatile: true}).check(ctx, tx, view); err != nil {
		return nil, err
	}
	return readRows(ctx, tx, query, names, limit)
}

// createProbe stores the query for a guard to read. The view has no columns, so the query's may be of any name and type.
func createProbe(ctx context.Context, tx pgx.Tx, view string, query *plan.Query, names naming) (*plan.Rewritten, error) {
	probe, err := query.Rewrite("CREATE VIEW "+view+" AS SELECT FROM (", ") AS query", names.renames)
	if err != nil {
		return nil, err
	}
	return probe, run(ctx, tx, probe.SQL)
}

// readRows runs a query that has passed its guard. A bare LIMIT around it keeps its order.
func readRows(ctx context.Context, tx pgx.Tx, query *plan.Query, names naming, limit int) (*Rows, error) {
	limited, err := query.Rewrite("SELECT * FROM (", fmt.Sprintf(") AS query LIMIT %d", uint64(limit)+1), names.renames)
	if err != nil {
		return nil, err
	}
	if err := run(ctx, tx, "SET TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	rows, err := describeRows(ctx, tx, limited.SQL)
	if err == nil {
		err = rows.read(ctx, tx.Conn().PgConn(), limited.SQL, limit)
	}
	if err != nil {
		return nil, names.refuse(err, limited)
	}
	for i, column := range rows.Columns {
		rows.Columns[i].Type = names.tidy.Replace(column.Type)
	}
	return rows, nil
}

// checkViews returns the names of the columns that the query could mean.
func checkViews(ctx context.Context, tx pgx.Tx, query *plan.Query, refs []plan.Ref) (columns []string, err error) {
	type view struct {
		Name    string
		Columns []string
	}
	views, err := selectAll[view](ctx, tx, fixed("view_list"))
	if err != nil {
		return nil, err
	}
	names := mapped(views, func(v view) string { return v.Name })
	for _, ref := range refs {
		if ref.Source != publicSchema {
			return nil, query.RefuseTable(ref, ref.String()+" is not a view", "read views.<name>, or create a view of this query")
		}
		i := slices.Index(names, ref.Table)
		if i < 0 {
			cure := "create a view, and wait for it to load"
			if len(names) > 0 {
				cure = fmt.Sprintf("if it is not still loading, did you mean %s?", plan.Ref{Source: publicSchema, Table: plan.Nearest(ref.Table, names)})
			}
			return nil, query.RefuseTable(ref, "there is no view "+ref.String(), cure)
		}
		columns = append(columns, views[i].Columns...)
	}
	return columns, nil
}

func describeRows(ctx context.Context, tx pgx.Tx, sql string) (*Rows, error) {
	fields, err := describeStatement(ctx, tx, sql)
	if err != nil {
		return nil, err
	}
	types, err := describeTypes(ctx, tx, fields)
	if err != nil {
		return nil, err
	}
	rows := &Rows{Values: [][]*string{}}
	for i, field := range fields {
		rows.Columns = append(rows.Columns, struct{ Name, Type string }{field.Name, types[i].SQL})
	}
	return rows, nil
}

func (r *Rows) read(ctx context.Context, conn *pgconn.PgConn, sql string, limit int) error {
	// Cancelling drops the connection, which is the only way not to receive the rest of a huge answer.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader := conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	size := 0
	for reader.NextRow() {
		row := make([]*string, len(reader.Values()))
		size += valueOverhead
		for i, value := range reader.Values() {
			if size += len(value) + valueOverhead; value != nil {
				row[i] = new(string(value))
			}
		}
		if size > MaxQueryBytes {
			r.Truncated = true
			cancel()
			_, _ = reader.Close() // its error is the cancellation
			return nil
		}
		if r.Truncated = len(r.Values) == limit; !r.Truncated {
			r.Values = append(r.Values, row)
		}
	}
	_, err := reader.Close()
	if tooLong := (*pgproto3.ExceededMaxBodyLenErr)(nil); errors.As(err, &tooLong) {
		r.Truncated = true
		return nil
	}
	return err
}
