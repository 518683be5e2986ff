package capture

import (
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
)

// A table rests for a multiple of the time that its last read took, so that a short interval
// cannot keep the source busy. A request from `wait` does not wait for the rest to end.
const (
	restPerScan     = 4
	restPerWidePoll = 20
)

func (l *loop) isDue(t *table, now time.Time) bool {
	return t.served < l.discovered && t.waiting == "" || !now.Before(t.nextLook)
}

// needsLooks reports whether a table is read from the source at all just now.
func (l *loop) needsLooks(t *table) bool {
	if t.Mode == definition.Log {
		return t.token != "" && t.progress.Stale && t.join == nil && !l.stream.currentAt.IsZero()
	}
	return t.codec != nil && t.look == nil && (l.publisher == nil || t.progress.Stale)
}

func (l *loop) kindFor(t *table, now time.Time) lookKind {
	switch {
	case t.Mode != definition.Poll || t.progress.Stale || t.progress.Cursor == nil,
		l.timing.Reconcile > 0 && now.Sub(t.progress.Reconciled) >= l.timing.Reconcile:
		return reconcile
	case t.served < l.discovered || !t.state.Consistent || !now.Before(t.nextWide):
		return widePoll
	}
	return quickPoll
}

func (l *loop) laneFor(t *table, now time.Time) int {
	if l.kindFor(t, now) == reconcile && t.Table.Rows > definition.SmallTable {
		return 1
	}
	return 0
}

// startLooks fills the free lanes with the tables that have waited longest.
// It returns when the next table is due.
func (l *loop) startLooks(ctx context.Context) (wake time.Time, err error) {
	for lane := range l.lanes {
		for l.lanes[lane] == nil {
			var first *table
			now := time.Now()
			for _, t := range l.tables {
				switch {
				case !l.needsLooks(t) || l.laneFor(t, now) != lane:
				case !l.isDue(t, now):
					wake = clock.Earlier(wake, t.nextLook)
				case first == nil || l.goesBefore(t, first):
					first = t
				}
			}
			if first == nil {
				break
			}
			if err := l.startLook(ctx, first, lane); errors.As(err, new(heldError)) {
				l.hold(first, l.discovered, err)
			} else if err != nil && !errors.Is(err, contract.ErrNotYet) {
				return wake, err
			}
		}
	}
	return wake, nil
}

func (l *loop) goesBefore(t, other *table) bool {
	if t.served != other.served {
		return t.served < other.served
	}
	return t.nextLook.Before(other.nextLook)
}

// rest sets when a table is next looked at, after a look that ended well.
func (l *loop) rest(t *table, finished *look) {
	now := time.Now()
	took := now.Sub(finished.started)
	t.nextLook = finished.started.Add(l.timing.Interval)
	switch {
	case t.Mode == definition.Diff && l.timing.Interval < (restPerScan+1)*took:
		t.nextLook = now.Add(restPerScan * took)
	case finished.kind == widePoll:
		t.nextWide = now.Add(restPerWidePoll * took)
	}
}
