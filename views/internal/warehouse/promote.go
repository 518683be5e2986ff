package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/clock"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

const (
	// readerPatience is how long Promote goes on trying while readers are in its way.
	readerPatience = 5 * time.Second
	// readerTurn is the pause between two tries, in which the readers that queued behind one get through.
	readerTurn = 250 * time.Millisecond
	// recordLimit ends our session, and so frees the readers, if Kafka stalls while they wait.
	recordLimit = "SET LOCAL idle_in_transaction_session_timeout = '3s'"
)

// Promote points views.<name> at a loaded version in one transaction, or changes nothing.
// The name keeps its grants, and gains the spec's and those of the inherited roles that still exist.
//
// record stores the decision, and is given those roles. It is called once nothing but the commit
// is left, under the lock that Expose takes. If the commit then fails, Expose makes the switch.
func (w *Warehouse) Promote(ctx context.Context, spec Spec, inherited []string, record func(roles []string) error) error {
	o := spec.objects()
	deadline := time.Now().Add(readerPatience)
	err := w.outwaitOlderSnapshots(ctx, o, deadline)
	if err != nil {
		return explain("promote "+o.String(), err)
	}
	for {
		err = pgx.BeginFunc(ctx, w.applying, func(tx pgx.Tx) error {
			if err := lock(ctx, tx, o.nameSubject()); err != nil {
				return err
			}
			roles, err := existingRoles(ctx, tx, inherited)
			if err != nil {
				return err
			}
			if err := switchTo(ctx, tx, o); err != nil {
				return err
			}
			for _, role := range slices.Concat(spec.Grants, roles) {
				if err := grant(ctx, tx, roleName(role), []string{o.promoted()}); err != nil {
					return err
				}
			}
			if err := run(ctx, tx, recordLimit); err != nil {
				return err
			}
			return record(roles)
		})
		if !hasCode(err, lockNotAvailable) {
			return explain("promote "+o.String(), err)
		}
		if time.Now().After(deadline) {
			return &plan.Refusal{
				Cause: fmt.Sprintf("a reader's open transaction or long query holds %s.%s or a view over it, so nothing was changed", publicSchema, plan.Spell(o.name)),
				Cure:  "end it, or try again later",
			}
		}
		if !clock.Sleep(ctx, readerTurn) {
			return ctx.Err()
		}
	}
}

// outwaitOlderSnapshots waits for the transactions that began before a version was loaded.
// Postgres would show them the new views.<name>, and none of its rows.
func (w *Warehouse) outwaitOlderSnapshots(ctx context.Context, o objects, deadline time.Time) error {
	type transaction struct {
		ID      string
		Process int
	}
	var older []transaction
	for {
		rows, _ := w.control.Query(ctx, fixed("snapshot_list_older"), o.result())
		open, err := pgx.CollectRows(rows, pgx.RowToStructByPos[transaction])
		if older != nil {
			// One that began since our first look sees the rows, however far back its horizon lies.
			open = slices.DeleteFunc(open, func(t transaction) bool { return !slices.Contains(older, t) })
		}
		if older = open; err != nil || len(older) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return &plan.Refusal{
				Cause: fmt.Sprintf("the open transaction of warehouse process %d may be older than %s, and would find it empty", older[0].Process, o),
				Cure:  "end it, or try again later",
			}
		}
		if !clock.Sleep(ctx, readerTurn/5) {
			return ctx.Err()
		}
	}
}

// nameSubject is locked by whatever changes which version views.<name> shows.
func (o objects) nameSubject() string { return "name " + o.name }

// switchTo points views.<name> at a version. The caller has locked nameSubject.
func switchTo(ctx context.Context, tx pgx.Tx, o objects) error {
	name := publicSchema + "." + plan.Spell(o.name)
	exposed, err := readExposure(ctx, tx, o)
	switch {
	case err != nil || exposed.pointsAt(o):
		return err
	case !exposed.Versioned:
		return &plan.Refusal{Cause: o.String() + " is not in the warehouse", Cure: "run `datasponge wait " + o.versionedName() + "` first"}
	case !exposed.Taken:
		return run(ctx, tx, point(o))
	case exposed.Target == "":
		return &plan.Refusal{Cause: name + " already exists in the warehouse and is not ours", Cure: "rename or drop it, or read " + o.String()}
	}
	old, err := selectAll[Column](ctx, tx, fixed("column_list"), o.promoted())
	if err != nil {
		return err
	}
	columns, err := selectAll[Column](ctx, tx, fixed("column_list"), o.versioned())
	if err != nil {
		return err
	}
	shown := userView{Name: o.promoted()}
	if err := tx.QueryRow(ctx, fixed("view_describe"), shown.Name).Scan(&shown.Owner, &shown.Options); err != nil {
		return err
	}
	query := "SELECT * FROM " + o.versioned()
	if extends(columns, old) {
		if err := seize(ctx, tx, shown); err != nil {
			return err
		}
		return run(ctx, tx, shown.replace(query))
	}
	err = recreate(ctx, tx, shown, query)
	if blocked := new(hindrance); errors.As(err, &blocked) {
		return &plan.Refusal{
			Cause: fmt.Sprintf("%s has other columns than %s, and %s", o, name, blocked),
			Cure:  "change or drop that first, and create it again afterwards",
		}
	}
	return err
}
