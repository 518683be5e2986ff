package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/rest"
)

// ErrNoRowsYet means that a version has not been loaded.
var ErrNoRowsYet = errors.New("the version has no table yet")

// Page reads some rows of views.<name>, within the limits of Query.
//
// It needs no guest role, and so writes nothing to the catalog: all of the SQL is ours.
func (w *Warehouse) Page(ctx context.Context, name string, request *rest.Request, options rest.Options) (*rest.Page, error) {
	const timeout = defaultQueryTimeout
	options.MaxBytes = MaxQueryBytes
	tooSlow := &plan.Refusal{Cause: fmt.Sprintf("the page took longer than %s", timeout), Cure: "filter more narrowly, or give the view an index on the column that is filtered or ordered by"}
	return asQuery(ctx, "query the views", timeout, tooSlow, func(ctx context.Context) (*rest.Page, error) {
		conn, err := acquireForQuery(ctx, w.querying, timeout)
		if err != nil {
			return nil, err
		}
		defer conn.Release()
		tx, err := conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
		if err != nil {
			return nil, err
		}
		defer tx.Rollback(ctx)
		view, err := holdView(ctx, tx, publicSchema+"."+quote(name), timeout)
		if err != nil {
			return nil, err
		}
		return request.Read(ctx, pageReader{tx}, view, options)
	})
}

// holdView locks a view before the snapshot is taken, so that its columns stay those that it returns.
func holdView(ctx context.Context, tx pgx.Tx, table string, timeout time.Duration) (rest.View, error) {
	err := run(ctx, tx, append(limitTransaction(timeout), "LOCK "+table+" IN ACCESS SHARE MODE")...)
	if isMissing(err) {
		return rest.View{}, ErrNoRowsYet
	} else if err != nil {
		return rest.View{}, err
	}
	columns, err := selectAll[rest.Column](ctx, tx, fixed("column_list_for_page"), table)
	return rest.View{Table: table, Columns: columns}, err
}

type pageReader struct{ tx pgx.Tx }

func (p pageReader) Select(ctx context.Context, statement *rest.Statement, each func(pgx.Row) error) error {
	// This mode sends the arguments as text for Postgres to read, and keeps no statement.
	rows, _ := p.tx.Query(ctx, statement.SQL, append([]any{pgx.QueryExecModeExec}, statement.Arguments...)...)
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	if err := rows.Err(); !isStatementFault(err) {
		return err
	}
	return statement.Refuse(serverError(rows.Err()))
}
