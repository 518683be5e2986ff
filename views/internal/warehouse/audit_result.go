package warehouse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// unprepared keeps a statement that is run once out of the connection's cache.
const unprepared = pgx.QueryExecModeExec

var errClockUnknown = errors.New("its rows differ, but it reads the clock in a way that cannot be set back to its last refresh; use now() in a new version")

// A rerun is a query as the version's last batch ran it.
type rerun struct {
	sql      string
	resolved *plan.Resolved
	// exact is false if the clock may make it give other rows now.
	exact bool
}

func (a *audit) rerunOf(sql string, clock *time.Time) (r rerun, err error) {
	r = rerun{sql: sql, exact: !a.plan.ReadsClock}
	if r.resolved, err = plan.Resolve(sql); err != nil || r.exact || clock == nil {
		return r, err
	}
	set, exact := r.resolved.At(*clock)
	if text, err := set.SQL(); err == nil {
		r = rerun{text, set, exact}
	}
	return r, nil
}

// compareResult runs the query as it was written, over copies that are known to be right, and compares what readers see.
func (a *audit) compareResult(ctx context.Context, clock *time.Time) error {
	sql := a.prog.query
	for _, i := range a.wrong {
		sql = regexp.MustCompile(regexp.QuoteMeta(a.prog.inputs[i].Facade)+`\b`).ReplaceAllLiteralString(sql, a.fresh[i].Facade)
	}
	query, err := a.rerunOf(sql, clock)
	if err != nil {
		return err
	}
	names := mapped(a.plan.Columns, func(c Column) string { return c.Name })
	held, wanted := rowSet{a.scratch.schema + ".shown", len(names)}, rowSet{a.scratch.schema + ".wanted", len(names)}
	if err := run(ctx, a.tx, a.confined.role.lend(a.prog.objects.versioned(), held.from)...); err != nil {
		return err
	}
	answer := rowSet{"(" + query.sql + ")", len(names)}
	same, rows, err := a.sameRows(ctx, answer, held, spelledHash(len(names)))
	if a.check.Rows = rows; err != nil || same {
		return err
	}
	if err := run(ctx, a.confined, fmt.Sprintf("CREATE UNLOGGED TABLE %s AS SELECT * FROM %s", wanted.from, answer.versioned())); err != nil {
		return err
	}
	suspect, err := a.allowForLeeway(ctx, query.resolved, wanted, held)
	if err != nil || suspect == "" {
		return err
	}
	if !query.exact {
		return errClockUnknown
	}
	positions := numbered("c", len(names))
	key, err := comparison{tx: a.tx, versions: [2]side{wanted, wanted}}.chooseKey(ctx, positions, nil)
	if err != nil {
		return err
	}
	difference, err := a.nameDifferences(ctx, wanted.where(suspect), held.where(suspect), names, mapped(key, func(name string) int { return slices.Index(positions, name) }))
	if difference.Part = "result"; difference.Count() > 0 {
		a.check.Differences = append(a.check.Differences, difference)
	}
	return err
}

// compareState checks each table between the copies and the result against those before it.
// Damage there would show in the result only after a later change.
func (a *audit) compareState(ctx context.Context, clock *time.Time) error {
	if len(a.prog.state) == 0 {
		return nil
	}
	// Rolling back frees the locks, for which a batch that fills the state again would wait.
	savepoint, err := a.tx.Begin(ctx)
	if err != nil {
		return err
	}
	defer savepoint.Rollback(ctx)
	tables := mapped(a.prog.state, func(t stateTable) string { return t.table })
	if err := run(ctx, a.tx, "LOCK "+commas(tables)+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	// Tables that were made after our snapshot look empty, and have just been worked out in full.
	var current bool
	if err := a.tx.QueryRow(ctx, fixed("table_in_snapshot"), tables).Scan(&current); err != nil || !current {
		return err
	}
	total := streams.Difference{Part: "private state"}
	for _, table := range a.prog.state {
		query, err := a.rerunOf(table.query, clock)
		if err != nil {
			return err
		}
		if query.exact && len(a.variations(query.resolved, 0)) == 0 {
			if err := a.compareStateTable(ctx, table, query.sql, &total); isStatementFault(err) {
				// The query as written may still be answered, and has the last word.
				break
			} else if err != nil {
				return err
			}
		}
	}
	if total.Count() > 0 {
		a.check.Differences = append(a.check.Differences, total)
	}
	return nil
}

func (a *audit) compareStateTable(ctx context.Context, table stateTable, query string, total *streams.Difference) error {
	columns, err := describeStatement(ctx, a.tx, "TABLE "+table.table)
	if err != nil {
		return err
	}
	held, wanted := rowSet{table.table, len(columns)}, rowSet{"(" + query + ")", len(columns)}
	terms, _, err := a.valueTerms(ctx, held)
	if err != nil {
		return err
	}
	for i, column := range columns {
		switch {
		case column.Name == table.hash:
			// It may hash a row's text, and so one spelling of its values.
			terms[i] = "0"
		case strings.HasPrefix(column.Name, "sum_"):
			// A sum whose values have all been taken back is 0, and one that never had any is NULL.
			terms[i] = "coalesce(" + terms[i] + ", 0)"
		}
	}
	if same, _, err := a.sameRows(ctx, wanted, held, hashOf(terms...)); err != nil || same {
		return err
	}
	sql := render("audit_count", map[string]string{"Hash": hashOf(terms...), "Wanted": wanted.versioned(), "Held": held.versioned()})
	counts, err := selectConfined[struct{ Missing, Extra int64 }](ctx, a.confined, sql, "missing bigint, extra bigint")
	if err == nil {
		total.Missing, total.Extra = total.Missing+counts[0].Missing, total.Extra+counts[0].Extra
	}
	return err
}
