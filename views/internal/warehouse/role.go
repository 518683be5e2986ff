package warehouse

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A role is one of Postgres's, under which users' SQL runs. Each version has its own, which has that version's
// tables and no others. Planning and queries share the guest. It has no table but those that a transaction
// makes for it and never commits, so no two of them can see each other's.
//
// Roles are made when they are first needed. So a warehouse of an older build, a restored dump and a
// user who has just been given CREATEROLE all come right in the same way.
type role struct {
	// Gate is the function that runs a statement as the role.
	Gate  string
	Guest bool
	// subject ends the role's name, and prefix starts those of its tables.
	subject, prefix string

	Name string
	// Without ready, SQL runs as the warehouse's user. That is allowed only if we are not able to make it so.
	ready, able bool
}

func guestRole() role {
	return role{Gate: privateSchema + ".guest_gate", Guest: true, subject: "guest"}
}

// role has the digest first, because Postgres cuts a long name.
func (o objects) role() role {
	return role{Gate: o.private("gate"), prefix: o.prefix(), subject: fmt.Sprintf("%s_%s_v%d", digest(o.versionedName())[:10], slug(o.name), o.version)}
}

// errRoleDue gives up a transaction until its role has been made.
var errRoleDue = errors.New("the view's role has yet to be made")

func (r *role) scan(row pgx.Row) error { return row.Scan(&r.Name, &r.ready, &r.able) }

func (r *role) inspect(ctx context.Context, db querier) error {
	return r.scan(db.QueryRow(ctx, fixed("role_inspect"), r.subject, r.Gate))
}

func (r role) due() bool { return r.able && !r.ready }

// spelled names the role in a statement.
func (r role) spelled() string {
	if !r.ready {
		return "CURRENT_USER"
	}
	return r.Name
}

func (r role) createSchema(name string) string {
	return fmt.Sprintf("CREATE SCHEMA %s AUTHORIZATION %s", name, r.spelled())
}

func (r role) grant(rights string, tables ...string) string {
	return fmt.Sprintf("GRANT %s ON %s TO %s", rights, commas(tables), r.spelled())
}

// lend shows the role a view that it has no rights on, under a name that the transaction's end takes away.
func (r role) lend(view, as string) []string {
	return []string{fmt.Sprintf("CREATE VIEW %s AS TABLE %s", as, view), r.grant("SELECT", as)}
}

// assume makes the rest of a transaction the role's. It is enough for statements that are only parsed, or
// that are all ours. SQL that runs could undo it with set_config, and so goes through the gate.
func (r role) assume(ctx context.Context, tx pgx.Tx) error {
	if !r.ready {
		return nil
	}
	return run(ctx, tx, "SET LOCAL ROLE "+r.Name)
}

// provide makes what a role lacks, if we are able to, and returns it as it then is.
func provide(ctx context.Context, db transactor, r role) (role, error) {
	err := r.inspect(ctx, db)
	if err == nil && r.due() {
		err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return r.create(ctx, tx) })
	}
	if err == nil && r.ready && !r.Guest {
		err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return r.handOver(ctx, tx) })
	}
	return r, err
}

func (r *role) create(ctx context.Context, tx pgx.Tx) error {
	if err := lock(ctx, tx, "grants"); err != nil {
		return err
	}
	if err := r.inspect(ctx, tx); err != nil || !r.due() {
		return err
	}
	statements, err := selectColumn[string](ctx, tx, fixed("role_list_missing"), r.Name)
	if err == nil {
		err = run(ctx, tx, append(statements, render("gate_create", r))...)
	}
	if err == nil {
		err = r.inspect(ctx, tx)
	}
	if err == nil && !r.ready {
		markRefused(tx.Conn().PgConn())
		return fmt.Errorf("role %s cannot be used; drop it, and it is made anew", r.Name)
	}
	return err
}

func (r role) handOver(ctx context.Context, tx pgx.Tx) error {
	if err := lock(ctx, tx, "tables of "+r.Name); err != nil {
		return err
	}
	statements, err := selectColumn[string](ctx, tx, fixed("role_list_withheld"), r.Name, r.prefix)
	if err != nil || len(statements) == 0 {
		return err
	}
	// Long enough for autovacuum to give way.
	return run(ctx, tx, append([]string{impatient}, statements...)...)
}

// sweepRoles drops the roles of versions and of databases that are gone. One that cannot go yet has no rights left here.
func (w *Warehouse) sweepRoles(ctx context.Context) error {
	return pgx.BeginFunc(ctx, w.control, func(tx pgx.Tx) error {
		if err := lock(ctx, tx, "grants"); err != nil {
			return err
		}
		spent, err := selectAll[struct {
			Name  string
			MayGo bool
		}](ctx, tx, fixed("role_list_spent"))
		for _, r := range spent {
			if err = try(ctx, tx, impatient, "DROP OWNED BY "+quote(r.Name)); err == nil && r.MayGo {
				err = try(ctx, tx, "DROP ROLE "+quote(r.Name))
			}
			// Another database may have been restored from ours, or another lake may be sweeping too.
			if serverError(err) != nil {
				err = nil
			} else if err != nil {
				break
			}
		}
		return err
	})
}

// TendRoles removes the roles that are left over. The warning is empty unless roles cannot be made.
func (w *Warehouse) TendRoles(ctx context.Context) (warning string, err error) {
	// No version has this name, so its role could only be a new one.
	next := objects{schema: privateSchema}.role()
	if _, err = provide(ctx, w.control, guestRole()); err == nil {
		err = errors.Join(next.inspect(ctx, w.control), w.sweepRoles(ctx))
	}
	if err != nil || next.able {
		return "", explain("look after the warehouse's roles", err)
	}
	return fmt.Sprintf("the warehouse's user cannot make roles, so the SQL of views and queries runs with all its rights, and only the planner keeps it to its inputs; "+
		"run ALTER ROLE %s CREATEROLE INHERIT as a superuser, and see that it owns the schema datasponge and that any default_tablespace is open to PUBLIC",
		quote(w.control.Config().ConnConfig.User)), nil
}
