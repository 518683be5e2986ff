package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// Naming says which of its lake's warehouses a database is. The database records that, so it cannot
// serve under two names, whatever addresses lead to it. Each would take the other's versions for leftovers.
type Naming struct {
	// Name is empty for the default warehouse.
	Name string
	// Removed, if set, reports whether the lake no longer has a warehouse of that name.
	Removed func(ctx context.Context, name string) (bool, error)
}

// claim is what the bookkeeping stores as its lake.
func (n Naming) claim(lakeID string) string { return strings.TrimSuffix(lakeID+"/"+n.Name, "/") }

var errOnlyTrying = errors.New("nothing is to be kept")

// Probe fails where Setup would, and changes nothing.
func (w *Warehouse) Probe(ctx context.Context, lakeID string) error {
	if err := w.create(ctx, lakeID, errOnlyTrying); !errors.Is(err, errOnlyTrying) {
		return err
	}
	return nil
}

// Place is where the database is, as its URL has it.
func (w *Warehouse) Place() string {
	config := w.control.Config().ConnConfig
	return fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database)
}

// checkClaim returns the stored format, or 0 for none.
func (w *Warehouse) checkClaim(ctx context.Context, tx pgx.Tx, lakeID string) (format int, err error) {
	var claim string
	err = tx.QueryRow(ctx, "SELECT format, lake FROM datasponge.warehouse").Scan(&format, &claim)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return 0, nil
	case err != nil:
		return 0, err
	case format > Format:
		return 0, &plan.Refusal{Cause: fmt.Sprintf("the warehouse has format %d, and this build knows format %d", format, Format), Cure: "run a newer datasponge"}
	case claim == w.claim(lakeID):
		return format, nil
	}
	lake, name, _ := strings.Cut(claim, "/")
	if lake != lakeID {
		err = w.checkSuccession(ctx, tx, lake, lakeID)
	}
	if err == nil && name != w.Name {
		err = w.checkVacated(ctx, name)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE datasponge.warehouse SET lake = $1", w.claim(lakeID))
	}
	return format, err
}

func (w *Warehouse) checkSuccession(ctx context.Context, tx pgx.Tx, lake, successor string) error {
	if w.Predecessors == nil || !slices.Contains(w.Predecessors(), lake) {
		return &plan.Refusal{
			Cause: fmt.Sprintf("the warehouse belongs to lake %s, and this is lake %s", lake, successor),
			Cure: "use another database; or start with that lake's --archive and run `datasponge restore`; " +
				"or if it is gone for good, run DROP SCHEMA datasponge CASCADE, which removes its views",
		}
	}
	// Someone chose the default warehouse for this lake. The others' addresses came with the archive, in a rehearsal too.
	if w.Name == "" {
		return nil
	}
	backends, err := selectAll[backend](ctx, tx, fixed("session_list"), lakePrefix(lake))
	if err == nil && slices.ContainsFunc(backends, func(b backend) bool { return b.Quiet < cutOffLooks*lookPace }) {
		return &plan.Refusal{
			Cause: fmt.Sprintf("lake %s, which this one was restored from, is still at work in the warehouse", lake),
			Cure:  fmt.Sprintf("stop its nodes, or give this lake another database with `datasponge warehouse update %s URL`", w.Name),
		}
	}
	return err
}

func (w *Warehouse) checkVacated(ctx context.Context, name string) error {
	if name != "" && w.Removed != nil {
		if removed, err := w.Removed(ctx, name); removed || err != nil {
			return err
		}
	}
	return &plan.Refusal{
		Cause: fmt.Sprintf("this database is the lake's warehouse %s already, or a copy of it", cmp.Or(name, "default")),
		Cure:  "use that name, or another database; or if it is a copy that nobody reads, run DROP SCHEMA datasponge CASCADE in it",
	}
}
