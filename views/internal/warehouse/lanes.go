package warehouse

import (
	"context"
	"time"
)

// slowRerun is the run time from which a query that is run again in full keeps to the slow lane.
const slowRerun = 250 * time.Millisecond

// A lane lets a fixed number through at once, in the order in which they came.
type lane chan struct{}

func (l lane) enter(ctx context.Context) (leave func(), err error) {
	select {
	case l <- struct{}{}:
		return func() { <-l }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Turn waits until a loaded version may call Apply. rerun is how long that is expected to spend on running
// a query in full. Slow reruns have connections of their own, so any number of them hold up no other view.
// The context carries the turn to Apply.
func (w *Warehouse) Turn(ctx context.Context, rerun time.Duration) (_ context.Context, done func(), err error) {
	ctx, t, done := w.turnIn(ctx)
	if rerun >= slowRerun {
		t.moveTo(w.slow, rerun < w.overdue)
	}
	return ctx, done, t.enter(ctx)
}
