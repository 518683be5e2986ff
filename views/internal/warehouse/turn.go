package warehouse

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// overdue is how long work may stay in the quick lane without a place that is meant for long work.
	overdue = 2 * time.Second
	// briefLoad is how many records a load may have to be tried in the quick lane.
	briefLoad = 100_000
)

// A schedule keeps the quick lane moving, whatever work turns out to be slow or locked.
type schedule struct {
	// A place in either of these comes with one in the quick lane, and together they have fewer than it.
	// overtime is for long work whose own lane is full, and express for short work that waits behind long work there.
	overtime, express     lane
	overdue, lockPatience time.Duration
	// blockages has a blockage for each subject of outwaitLocks that has met a lock.
	blockages sync.Map
}

func newSchedule() *schedule {
	return &schedule{overtime: make(lane, concurrentBatches/2), express: make(lane, 1), overdue: overdue, lockPatience: lockPatience}
}

// A turn is one caller's right to a connection for applying. It is not safe for concurrent use.
type turn struct {
	w *Warehouse
	// home is the lane that the work belongs in, and hopeful says that it may yet be quick enough for the quick lane.
	home    lane
	hopeful bool
	// cut is true once it has been turned out of the quick lane.
	cut    bool
	places []lane
	// watched is true while it has a place that is only for short work.
	watched bool
}

type turnKey struct{}

// turnIn returns the turn that the caller has taken, or else a new one.
func (w *Warehouse) turnIn(ctx context.Context) (_ context.Context, t *turn, leave func()) {
	if t, taken := ctx.Value(turnKey{}).(*turn); taken {
		return ctx, t, func() {}
	}
	t = &turn{w: w, home: w.quick, hopeful: true}
	return context.WithValue(ctx, turnKey{}, t), t, t.leave
}

func (t *turn) leave() {
	for _, l := range t.places {
		<-l
	}
	t.places, t.watched = nil, false
}

// moveTo gives up the turn's place. The next transaction waits for one in another lane.
func (t *turn) moveTo(home lane, hopeful bool) {
	t.leave()
	t.home, t.hopeful = home, hopeful
}

func (t *turn) enter(ctx context.Context) error {
	if len(t.places) > 0 {
		return nil
	}
	var side lane
	var impatience <-chan time.Time
	if t.cut {
		side = t.w.overtime
	} else if t.hopeful && t.home != t.w.quick {
		impatience = time.After(t.w.overdue)
	}
	for {
		select {
		case t.home <- struct{}{}:
			t.places, t.watched = []lane{t.home}, t.home == t.w.quick
			return nil
		case <-impatience:
			side = t.w.express
		case side <- struct{}{}:
			if _, err := t.w.quick.enter(ctx); err != nil {
				<-side
				return err
			}
			t.places, t.watched = []lane{t.w.quick, side}, !t.cut
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// extend finds work that is overdue a place where it may go on.
func (t *turn) extend() bool {
	if t.home == t.w.quick {
		t.home = t.w.slow
	}
	select {
	case t.home <- struct{}{}:
		t.leave()
		t.places = []lane{t.home}
		return true
	default:
	}
	select {
	case t.w.overtime <- struct{}{}:
		// The first place is the one in the quick lane.
		t.places = t.places[1:]
		t.leave()
		t.places = []lane{t.w.quick, t.w.overtime}
		return true
	default:
		return false
	}
}

var errOverdue = errors.New("there is no room for more long work")

// transact runs work in a transaction. It does so again if work met a lock, or had to make room for other views.
func (t *turn) transact(ctx context.Context, subject string, work func(context.Context, pgx.Tx) error) error {
	return t.w.outwaitLocks(ctx, subject, func() error {
		for {
			if err := t.enter(ctx); err != nil {
				return err
			}
			err := pgx.BeginFunc(ctx, t.w.applying, func(tx pgx.Tx) error { return t.watch(ctx, tx, work) })
			if errors.Is(err, errOverdue) {
				t.cut = true
				t.leave()
				continue
			}
			if hasCode(err, lockNotAvailable) {
				t.leave()
			}
			return err
		}
	})
}

// watch does not cover the commit, whose outcome would be unknown if it were cut short.
func (t *turn) watch(ctx context.Context, tx pgx.Tx, work func(context.Context, pgx.Tx) error) error {
	if !t.watched {
		return work(ctx, tx)
	}
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	judged := make(chan struct{})
	timer := time.AfterFunc(t.w.overdue, func() {
		defer close(judged)
		if !t.extend() {
			cancel(errOverdue)
		}
	})
	err := work(watched, tx)
	if !timer.Stop() {
		<-judged
	}
	// The cancellation may have reached the connection, even if work came to its end.
	if cause := context.Cause(watched); errors.Is(cause, errOverdue) {
		return cause
	}
	return err
}
