package warehouse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// everyone is how Postgres's privilege functions spell PUBLIC.
const everyone = "public"

func roleName(role string) string {
	if strings.EqualFold(role, everyone) {
		return everyone
	}
	return role
}

// An exposure is how a version shows in the views schema.
type exposure struct {
	// Versioned is true if views.<name>_v<N> is our view of the version's result.
	Versioned bool
	// Taken is true if something is named views.<name>. If that is our view, Target is the versioned name that it shows.
	Taken  bool
	Target string
}

func (e exposure) pointsAt(o objects) bool { return e.Target == o.versionedName() }

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func readExposure(ctx context.Context, db querier, o objects) (e exposure, err error) {
	err = db.QueryRow(ctx, fixed("exposure_get"), o.versioned(), o.result(), o.promoted(), o.name).Scan(&e.Versioned, &e.Taken, &e.Target)
	return e, err
}

func point(o objects) string {
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT * FROM %s", o.promoted(), o.versioned())
}

// Expose gives a version its indexes and grants, and points views.<name> at it if it is promoted.
// It does nothing until the version has a result, and only reads the catalog when all is in place.
//
// A job hears of a promotion a moment late. So before a switch, confirm must say whether the version is still promoted.
func (w *Warehouse) Expose(ctx context.Context, spec Spec, promoted bool, confirm func(context.Context) (bool, error)) error {
	o := spec.objects()
	exposed, err := readExposure(ctx, w.control, o)
	if err != nil || !exposed.Versioned {
		return explain("expose "+o.String(), err)
	}
	// Each step stands alone, so that a dropped role or a failed index does not keep the rows from readers.
	steps := []error{w.createIndexes(ctx, spec)}
	views := []string{o.versioned()}
	if promoted && !exposed.pointsAt(o) {
		promoted, err = w.takeName(ctx, o, confirm)
		steps = append(steps, err)
	}
	if promoted {
		views = append(views, o.promoted())
	}
	for _, role := range spec.Grants {
		steps = append(steps, grant(ctx, w.control, roleName(role), views))
	}
	return explain("expose "+o.String(), errors.Join(steps...))
}

func indexSuffix(index []string) string { return "index_" + digest(storedList(index))[:12] }

func (w *Warehouse) createIndexes(ctx context.Context, spec Spec) error {
	o := spec.objects()
	ctx, t, leave := w.turnIn(ctx)
	defer leave()
	for _, index := range spec.Indexes {
		columns := storedList(index)
		suffix := indexSuffix(index)
		var exists bool
		if err := w.control.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", o.private(suffix)).Scan(&exists); err != nil {
			return err
		}
		if exists {
			continue
		}
		err := t.transact(ctx, "index "+o.versionedName(), func(ctx context.Context, tx pgx.Tx) error {
			if err := lock(ctx, tx, "indexes of "+o.versionedName()); err != nil {
				return blameOtherOwner(err)
			}
			if err := run(ctx, tx, setTimeout("statement_timeout", w.timeLimit())); err != nil {
				return err
			}
			return ensureIndex(ctx, tx, o, suffix, columns)
		})
		if isStatementFault(err) && !isMissing(err) {
			return &plan.Refusal{Cause: fmt.Sprintf("cannot index %s: %s", commas(index), serverError(err).Message), Cure: "create a version without that index"}
		} else if err != nil {
			return w.blameTimeLimit(err)
		}
	}
	return nil
}

// takeName points views.<name> at a version, unless another has been promoted by the time that it has the lock.
func (w *Warehouse) takeName(ctx context.Context, o objects, confirm func(context.Context) (bool, error)) (promoted bool, err error) {
	err = pgx.BeginFunc(ctx, w.applying, func(tx pgx.Tx) error {
		if err := lock(ctx, tx, o.nameSubject()); err != nil {
			return err
		}
		if promoted, err = confirm(ctx); err != nil || !promoted {
			return err
		}
		return switchTo(ctx, tx, o)
	})
	return promoted && err == nil, err
}

type transactor interface {
	querier
	Begin(ctx context.Context) (pgx.Tx, error)
}

func grant(ctx context.Context, db transactor, role string, views []string) error {
	var granted bool
	err := db.QueryRow(ctx, fixed("grant_check"), role, views).Scan(&granted)
	if hasCode(err, undefinedObject) {
		return &plan.Refusal{Cause: fmt.Sprintf("the warehouse has no role %q to grant to", role), Cure: "run CREATE ROLE " + plan.Spell(role)}
	}
	if err != nil || granted {
		return err
	}
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		// Postgres fails the second of two concurrent grants on one schema.
		if err := lock(ctx, tx, "grants"); err != nil {
			return err
		}
		return run(ctx, tx, "GRANT USAGE ON SCHEMA views TO "+quote(role), fmt.Sprintf("GRANT SELECT ON %s TO %s", commas(views), quote(role)))
	})
}
