package job

import (
	"context"

	"github.com/data-sponge/datasponge/streams"
)

// stillPromoted asks Kafka, since the job's own definition may be about to be replaced.
func (j Job) stillPromoted(ctx context.Context) (bool, error) {
	view, _, err := streams.NewStore[struct{ Promoted int }](j.Lake, "view").Latest(ctx, j.Definition.View)
	return view.Promoted == j.Definition.Number, err
}
