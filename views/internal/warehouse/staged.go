package warehouse

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Staged returns how far a generation's inbox goes, or ErrStale if there is no such generation.
func (w *Warehouse) Staged(ctx context.Context, p *Plan, generation int64) (staged Offsets, err error) {
	err = w.control.QueryRow(ctx, fixed("staged_get"), p.Spec.Name, p.Spec.Version, generation).Scan(&staged)
	if errors.Is(err, pgx.ErrNoRows) || isMissing(err) {
		return nil, ErrStale
	}
	return staged, explain("read the offsets of "+p.program.objects.String(), err)
}
