package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// errNeverRan is in the error of a query whose time ran out while it waited for others.
var errNeverRan = errors.New("so this one did not start")

type callerLaneKey struct{}

// WithCallerLane has a query hold a place in a channel while it runs.
func WithCallerLane(ctx context.Context, places chan struct{}) context.Context {
	return context.WithValue(ctx, callerLaneKey{}, lane(places))
}

// EnterCallerLane waits for up to timeout for the caller's other queries, if ctx has a lane.
func EnterCallerLane(ctx context.Context, timeout time.Duration) (leave func(), err error) {
	own, limited := ctx.Value(callerLaneKey{}).(lane)
	if !limited {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if leave, err = own.enter(ctx); errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("this token was running another query or diff, %w within %s; a token runs one at a time on a node, so let that end, or use another token", errNeverRan, timeout)
	}
	return leave, err
}

// acquireForQuery tells a wait for other callers from a warehouse that is slow to answer.
func acquireForQuery(ctx context.Context, pool *pgxpool.Pool, timeout time.Duration) (*pgxpool.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := pool.Acquire(ctx)
	if state := pool.Stat(); errors.Is(err, context.DeadlineExceeded) && state.AcquiredConns() == state.MaxConns() {
		err = fmt.Errorf("all query connections are busy with other queries, %w within %s; try again later, or on another node", errNeverRan, timeout)
	}
	return conn, err
}
