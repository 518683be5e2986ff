package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/data-sponge/datasponge/views/internal/clock"
)

const (
	// DefaultTimeLimit is for a statement whose time follows a view's size: a load, a batch, an index, verify and diff.
	DefaultTimeLimit = time.Hour
	// statementLimit is for all others. session_pin.sql sets it, and the lock limit in patient.
	statementLimit = time.Minute
	// briefLockLimit is for staging and batches, which give their connection back and try again.
	briefLockLimit = 100 * time.Millisecond
	// lockPatience is how long they do so before it is a fault.
	lockPatience = 10 * time.Second
	// ownerPatience is the same for the locks of the version's last owner. It outlasts that one's idle limit.
	ownerPatience = 90 * time.Second
	// longestSetting is the most that Postgres takes for a limit, rounded down.
	longestSetting = 24 * 24 * time.Hour

	// impatient bounds the wait for a lock that readers hold, since new readers queue behind it.
	impatient = "SET LOCAL lock_timeout = '2s'"
	patient   = "SET LOCAL lock_timeout = '10s'"
	setLimits = "SELECT set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true)"

	timeLimitCure = "create a version with a cheaper query, or start the server with a longer --view-timeout"
)

func (w *Warehouse) timeLimit() time.Duration { return cmp.Or(w.TimeLimit, DefaultTimeLimit) }

// milliseconds spells a limit for Postgres, to which 0 would mean none.
func milliseconds(limit time.Duration) string {
	return fmt.Sprint(max(1, min(limit, longestSetting).Milliseconds()))
}

func setTimeout(setting string, limit time.Duration) string {
	return "SET LOCAL " + setting + " = " + milliseconds(limit)
}

// limitTransaction bounds each statement, and each pause between two. That ends the transaction even if this node freezes.
func limitTransaction(limit time.Duration) []string {
	return []string{setTimeout("statement_timeout", limit), setTimeout("lock_timeout", limit+time.Second), setTimeout("idle_in_transaction_session_timeout", limit+time.Second)}
}

var (
	errTimeLimit  = errors.New(timeLimitCure)
	errOtherOwner = errors.New("a repair is under way, or the view's last owner has not let go; it goes on by itself once that ends")
)

// blameTimeLimit is for work that runs under timeLimit.
func (w *Warehouse) blameTimeLimit(err error) error {
	if hasCode(err, queryCanceled) {
		return fmt.Errorf("%w, and a statement may run for %s; %w", err, w.timeLimit(), errTimeLimit)
	}
	return err
}

// blameOtherOwner is for statements that lock only our bookkeeping.
func blameOtherOwner(err error) error {
	if hasCode(err, lockNotAvailable) {
		return fmt.Errorf("%w; %w", err, errOtherOwner)
	}
	return err
}

// A blockage is a run of tries that all met a lock.
type blockage struct{ first, last time.Time }

// outwaitLocks repeats work that meets a lock, and holds no connection in between. The patience is the subject's
// and not the call's: a job that starts again fails at once, so its fault stays in status while the lock does.
func (w *Warehouse) outwaitLocks(ctx context.Context, subject string, work func() error) error {
	for pause := briefLockLimit / 2; ; pause = min(2*pause, time.Second) {
		err := work()
		if !hasCode(err, lockNotAvailable) {
			if err == nil {
				w.blockages.Delete(subject)
			}
			return err
		}
		now := time.Now()
		blocked := blockage{now, now}
		if before, known := w.blockages.Load(subject); known && now.Sub(before.(blockage).last) < time.Minute {
			blocked.first = before.(blockage).first
		}
		w.blockages.Store(subject, blocked)
		patience := w.lockPatience
		if errors.Is(err, errOtherOwner) {
			patience = ownerPatience
		}
		if now.Sub(blocked.first) >= patience {
			return err
		}
		if !clock.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}
