package warehouse

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Withdraw drops indexes of a version and revokes grants on it, in one transaction. The spec has those that stay.
// The version's job must be stopped, or it would make them again.
func (w *Warehouse) Withdraw(ctx context.Context, spec Spec, indexes [][]string, roles []string) error {
	o := spec.objects()
	return explain("change "+o.String(), pgx.BeginFunc(ctx, w.applying, func(tx pgx.Tx) error {
		for _, subject := range []string{o.nameSubject(), "grants"} {
			if err := lock(ctx, tx, subject); err != nil {
				return err
			}
		}
		exposed, err := readExposure(ctx, tx, o)
		if err != nil || !exposed.Versioned {
			return err
		}
		views := []string{o.versioned()}
		if exposed.pointsAt(o) {
			views = append(views, o.promoted())
		}
		if err := revoke(ctx, tx, views, roles, spec.Grants); err != nil {
			return err
		}
		statements := []string{impatient}
		for _, index := range indexes {
			statements = append(statements, "DROP INDEX IF EXISTS "+o.private(indexSuffix(index)))
		}
		return run(ctx, tx, statements...)
	}))
}

func revoke(ctx context.Context, tx pgx.Tx, views, roles, staying []string) (err error) {
	if roles, err = existingRoles(ctx, tx, roles); err != nil {
		return err
	}
	for _, role := range roles {
		if err := run(ctx, tx, fmt.Sprintf("REVOKE SELECT ON %s FROM %s", commas(views), quote(roleName(role)))); err != nil {
			return err
		}
	}
	// A role that could read through one of those never got a grant of its own.
	if staying, err = existingRoles(ctx, tx, staying); err != nil {
		return err
	}
	for _, role := range staying {
		if err := grant(ctx, tx, roleName(role), views); err != nil {
			return err
		}
	}
	return nil
}

func existingRoles(ctx context.Context, tx pgx.Tx, roles []string) ([]string, error) {
	return selectColumn[string](ctx, tx, "SELECT role FROM unnest($1::text[]) AS role WHERE lower(role) = 'public' OR to_regrole(quote_ident(role)) IS NOT NULL", roles)
}
