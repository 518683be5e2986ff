package warehouse

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A stateTable is derived from the copies, and lets a batch avoid reading all of them.
type stateTable struct {
	table, columns, query string
	// hash is the column by which rows are found.
	hash    string
	lookups []lookup
}

func (t stateTable) create(options string) string {
	return fmt.Sprintf("CREATE TABLE %s %s AS %s%s;\nCREATE INDEX ON %[1]s (%[5]s)", t.table, t.columns, t.query, options, t.hash)
}

// declare returns the statements that make the tables, empty.
func declare(tables []stateTable) []string {
	return mapped(tables, func(t stateTable) string { return t.create(" WITH NO DATA") })
}

// refill makes the table anew. Unlike INSERT, CREATE TABLE AS can run its query in parallel, and leaves no dead rows.
func (t stateTable) refill(ctx context.Context, tx pgx.Tx) error {
	if err := run(ctx, tx, "DROP TABLE IF EXISTS "+t.table, t.create("")); err != nil {
		return err
	}
	if err := createLookups(ctx, tx, t.lookups, t.table); err != nil {
		return err
	}
	return run(ctx, tx, t.analyze())
}

func (t stateTable) analyze() string { return "ANALYZE (SKIP_LOCKED) " + t.table }
