package warehouse

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// An Audience is who uses views.<name>.
type Audience struct {
	// Dependents describes the objects that are built on it, and Roles names those that were granted it.
	Dependents, Roles []string
}

// Audience is empty unless views.<name> is there and ours.
func (w *Warehouse) Audience(ctx context.Context, name string) (audience Audience, err error) {
	o := Spec{Name: name}.objects()
	err = pgx.BeginFunc(ctx, w.control, func(tx pgx.Tx) error {
		if exposed, err := readExposure(ctx, tx, o); err != nil || exposed.Target == "" {
			return err
		}
		dependents, err := selectAll[userView](ctx, tx, fixed("dependent_list"), o.promoted())
		if err != nil {
			return err
		}
		audience.Dependents = mapped(dependents, func(dependent userView) string { return dependent.Description })
		audience.Roles, err = selectColumn[string](ctx, tx, fixed("grantee_list"), o.promoted())
		return err
	})
	return audience, explain("look for what uses views."+name, err)
}

// Unname removes views.<name> from a warehouse that the view has left. Its versions there stay.
// The view may be on its way back, so under the lock that Promote takes, confirm must say that it is still elsewhere.
func (w *Warehouse) Unname(ctx context.Context, name string, confirm func(context.Context) (bool, error)) error {
	o := Spec{Name: name}.objects()
	err := pgx.BeginFunc(ctx, w.applying, func(tx pgx.Tx) error {
		if err := lock(ctx, tx, o.nameSubject()); err != nil {
			return err
		}
		if exposed, err := readExposure(ctx, tx, o); err != nil || exposed.Target == "" {
			return err
		}
		if elsewhere, err := confirm(ctx); err != nil || !elsewhere {
			return err
		}
		// New readers queue behind the wait, and this is tried again and again.
		return run(ctx, tx, setTimeout("lock_timeout", longestSeizure), "DROP VIEW "+o.promoted())
	})
	if hasCode(err, dependentObjects) {
		return &plan.Refusal{Cause: fmt.Sprintf("views.%s is in use: %s", name, describe(serverError(err))), Cure: "drop or change what depends on it"}
	}
	return explain("remove views."+name, err)
}
