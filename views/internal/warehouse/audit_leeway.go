package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// maxTieColumns bounds the runs of a query whose ties are broken by each of its columns in turn.
const maxTieColumns = 16

var errOpen = errors.New("its rows differ, but SQL leaves even their number open on the present data; " +
	"in a new version, end each ORDER BY with a key, and sum numerics in place of floats")

var leewayNotes = map[string]string{
	plan.Ties:     "where rows tie, any of them is accepted; end each ORDER BY with a key to have those checked too",
	plan.Order:    "the order within an aggregate is not checked, as the query leaves it open",
	plan.Rounding: "sums of floating-point numbers are compared within their rounding error",
}

// variations returns both extremes of each way in which a query's answer is open, with ties broken first by the given column.
func (a *audit) variations(query *plan.Resolved, column int) map[plan.Variation]*plan.Resolved {
	kinds := []string{plan.Ties}
	if column == 0 {
		if kinds = append(kinds, plan.Order); a.plan.facts.roundsFloats {
			kinds = append(kinds, plan.Rounding)
		}
	}
	found := map[plan.Variation]*plan.Resolved{}
	for _, kind := range kinds {
		for _, high := range []bool{false, true} {
			variation := plan.Variation{Kind: kind, High: high, Column: column, Nudge: a.scratch.schema + ".nudge"}
			if varied := query.Vary(catalogOf(a.prog, a.plan.facts, a.plan), variation); varied != nil {
				found[variation] = varied
			}
		}
	}
	return found
}

// allowForLeeway returns the condition that a row is among those which SQL's leeway cannot explain, or "" if there are none.
//
// It runs the query again at each extreme of that leeway. The columns that all runs agree on divide the rows into
// groups. Within a group the held rows may differ only where the runs differ among themselves.
func (a *audit) allowForLeeway(ctx context.Context, query *plan.Resolved, wanted, held rowSet) (suspect string, err error) {
	variations := a.variations(query, 0)
	if len(variations) == 0 && !query.Merges(catalogOf(a.prog, a.plan.facts, a.plan)) {
		return "true", nil
	}
	r := runs{audit: a, Table: a.scratch.schema + ".runs", Suspects: a.scratch.schema + ".suspects", count: 1}
	terms, types, err := a.valueTerms(ctx, wanted)
	if err != nil {
		return "", err
	}
	for i, position := range numbered("c", wanted.width) {
		numeric := exactNumber.MatchString(types[i].Base) || types[i].Base == "real" || types[i].Base == "double precision"
		r.columns = append(r.columns, runColumn{Name: position, Hash: hashOf(terms[i]), Numeric: numeric})
	}
	r.Whole = hashOf(terms...)
	if err := run(ctx, a.confined, render("audit_runs", map[string]string{"Schema": a.scratch.schema, "Wanted": wanted.versioned(), "Held": held.versioned()})); err != nil {
		return "", err
	}
	for kind, note := range leewayNotes {
		if variations[plan.Variation{Kind: kind, Nudge: a.scratch.schema + ".nudge"}] != nil {
			a.check.Notes = append(a.check.Notes, note)
		}
	}
	slices.Sort(a.check.Notes)
	for column := 1; ; column++ {
		if err := r.add(ctx, variations); err != nil {
			return "", err
		}
		suspects, countAgrees, err := r.judge(ctx)
		if err != nil || suspects == 0 {
			return "", err
		}
		if variations = a.variations(query, column); len(variations) > 0 && len(r.Open) > 0 && column < maxTieColumns {
			continue
		}
		if !countAgrees {
			return "", errOpen
		}
		return r.Group + " IN (TABLE " + r.Suspects + ")", nil
	}
}

// runs is a table of the held rows and of each run's. The exported fields feed the SQL template.
type runs struct {
	*audit
	Table, Suspects string
	// Group hashes the columns that all runs agree on, and Whole all columns. Open has the others.
	Group, Whole string
	Open         []runColumn

	columns []runColumn
	count   int
}

type runColumn struct {
	Name, Hash string
	Numeric    bool
}

func (r *runs) add(ctx context.Context, variations map[plan.Variation]*plan.Resolved) error {
	for variation, query := range variations {
		sql, err := query.SQL()
		if r.count++; err == nil {
			err = run(ctx, r.confined, fmt.Sprintf("INSERT INTO %s SELECT %d, %s, * FROM (%s) AS query", r.Table, r.count, literal(variation.Kind), sql))
		}
		if err != nil && (sql == "" || isStatementFault(err)) {
			return fmt.Errorf("its rows differ, perhaps only by what SQL leaves open (%s), and finding that out failed: %w; `datasponge view rebuild` makes them afresh", variation.Kind, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// judge fills the table of suspect groups.
func (r *runs) judge(ctx context.Context) (suspects int64, countAgrees bool, err error) {
	agree := func(hashes []string) (agreed bool, err error) {
		sql := fmt.Sprintf("SELECT count(*) IN (0, %d) AND count(DISTINCT sum) <= 1 FROM (SELECT sum(%s) FROM %s WHERE kind <> 'held' GROUP BY run) AS digests",
			r.count, hashOf(hashes...), r.Table)
		err = r.tx.QueryRow(ctx, sql, unprepared).Scan(&agreed)
		return agreed, err
	}
	if countAgrees, err = agree(nil); err != nil {
		return 0, false, err
	}
	var shared []string
	r.Open = nil
	for _, column := range r.columns {
		agreed := r.count == 1
		if !agreed {
			if agreed, err = agree(append(shared, column.Hash)); err != nil {
				return 0, false, err
			}
		}
		if agreed {
			shared = append(shared, column.Hash)
		} else {
			r.Open = append(r.Open, column)
		}
	}
	r.Group = hashOf(shared...)
	if err := run(ctx, r.tx, "TRUNCATE "+r.Suspects); err != nil {
		return 0, false, err
	}
	tag, err := r.tx.Exec(ctx, render("audit_suspects", r))
	return tag.RowsAffected(), countAgrees, err
}
