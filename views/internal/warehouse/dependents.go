package warehouse

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// A userView is a view that readers use: views.<name>, or one of their own over it.
type userView struct {
	// Description is Postgres's, such as "view public.report". Name is empty for what is no plain view.
	Description, Name, Owner string
	Ours                     bool
	Options                  string
	ByPosition               bool
}

// replace repeats the options, which CREATE OR REPLACE would reset.
func (v userView) replace(query string) string {
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s %s AS %s", v.Name, v.Options, query)
}

// A hindrance names the dependents that keep a view from being made anew.
type hindrance struct{ reasons []string }

func (o *hindrance) Error() string { return strings.Join(o.reasons, ", and ") }

// blame makes Postgres's rejection of a statement on v a hindrance.
func (v userView) blame(err error) error {
	if !isStatementFault(err) && !hasCode(err, insufficientPrivilege) {
		return err
	}
	return &hindrance{[]string{fmt.Sprintf("%s would break (%s)", v.Description, serverError(err).Message)}}
}

// longestSeizure bounds the wait for readers, since new ones queue behind it.
const longestSeizure = 500 * time.Millisecond

// seize locks views against readers. LOCK would take the tables beneath them too, and so wait for appliers.
//
// A reader may hold the second view while it waits for the first, which we hold. Postgres would fail that
// reader after deadlock_timeout, so we give up in half of that, for all the views together.
func seize(ctx context.Context, tx pgx.Tx, views ...userView) error {
	var deadlock time.Duration
	if err := tx.QueryRow(ctx, "SELECT current_setting('deadlock_timeout')::interval").Scan(&deadlock); err != nil {
		return err
	}
	deadline := time.Now().Add(min(deadlock/2, longestSeizure))
	for _, view := range views {
		limit := fmt.Sprintf("SET LOCAL lock_timeout = %d", max(time.Until(deadline).Milliseconds(), 1))
		if err := run(ctx, tx, limit, fmt.Sprintf("ALTER VIEW %s OWNER TO %s", view.Name, view.Owner)); err != nil {
			return fmt.Errorf("lock %s: %w", view.Name, err)
		}
	}
	return nil
}

// dependentsOf returns the views that read a view directly, or a hindrance if any dependent cannot be rewritten.
func dependentsOf(ctx context.Context, tx pgx.Tx, view string) ([]userView, error) {
	dependents, err := selectAll[userView](ctx, tx, fixed("dependent_list"), view)
	var reasons []string
	for _, d := range dependents {
		switch {
		case d.Name == "":
			reasons = append(reasons, d.Description+" depends on it and cannot be rewritten")
		case !d.Ours:
			reasons = append(reasons, fmt.Sprintf("%s depends on it and belongs to %s, of which the warehouse's user is no member", d.Description, d.Owner))
		case d.ByPosition:
			reasons = append(reasons, d.Description+" renames columns by their position")
		}
	}
	if len(reasons) > 0 {
		return nil, &hindrance{reasons}
	}
	return dependents, err
}

// recreate gives a view a query with other columns. Postgres cannot do that in place, so a new view
// takes the name, the grants and the dependent views of the old one.
func recreate(ctx context.Context, tx pgx.Tx, view userView, query string) error {
	dependents, err := dependentsOf(ctx, tx, view.Name)
	if err != nil {
		return err
	}
	// Readers lock the outer view first, and so must we.
	if err := seize(ctx, tx, append(dependents, view)...); err != nil {
		return err
	}
	if dependents, err = dependentsOf(ctx, tx, view.Name); err != nil {
		return err
	}
	// These are read before the rename, so that they name the new view.
	queries := make([]string, len(dependents))
	for i, d := range dependents {
		if err := tx.QueryRow(ctx, "SELECT pg_get_viewdef($1::text::regclass)", d.Name).Scan(&queries[i]); err != nil {
			return err
		}
	}
	aside := scratchName()
	old := publicSchema + "." + aside
	err = run(ctx, tx, fmt.Sprintf("ALTER VIEW %s RENAME TO %s", view.Name, aside), view.replace(query), fmt.Sprintf("ALTER VIEW %s OWNER TO %s", view.Name, view.Owner))
	if err != nil {
		return err
	}
	for i, d := range dependents {
		if err := run(ctx, tx, d.replace(queries[i])); err != nil {
			return d.blame(err)
		}
	}
	inheritance, err := selectColumn[string](ctx, tx, fixed("view_inherit"), old, view.Name)
	if err != nil {
		return err
	}
	return run(ctx, tx, append(inheritance, "DROP VIEW "+old)...)
}
