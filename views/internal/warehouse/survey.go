package warehouse

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Survey returns a text that changes when something may have happened to a version behind our back.
// It takes one query, however many versions there are.
func (w *Warehouse) Survey(ctx context.Context) (survey string, err error) {
	err = w.control.QueryRow(ctx, fixed("warehouse_survey")).Scan(&survey)
	return survey, explain("survey the warehouse", err)
}

// Versions returns the name and number of each version that the bookkeeping has.
func (w *Warehouse) Versions(ctx context.Context) ([]Spec, error) {
	rows, _ := w.control.Query(ctx, "SELECT name, version FROM datasponge.versions ORDER BY name, version")
	specs, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[Spec])
	return specs, explain("list the warehouse's versions", err)
}
