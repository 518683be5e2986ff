package streams

import (
	"context"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/roster"
)

// recoveryTime is how long help must go well before its last failure is no longer shown.
const recoveryTime = 5 * time.Second

// Work runs a job's attempts whenever it falls to this node, until ctx ends. An attempt that fails is
// reported as failed(err) and tried again with backoff, or at once when the job is asked.
func (b Board[R]) Work(ctx context.Context, job string, attempt func(context.Context, *Reporter[R]) error, failed func(error) R) {
	b.lake.enlist()
	b.lake.roster.Play(ctx, roster.Job{Kind: b.kind, Name: job}, func(ctx context.Context, role roster.Role) {
		switch {
		case role == roster.Helping && b.Help != nil:
			b.help(ctx, job)
		case role == roster.Owning || role == roster.Adrift && b.Regardless:
			// Tickets mean nothing once the control topic is re-created, so the job starts over.
			for ctx.Err() == nil {
				within, cancel := b.lake.control.during(ctx)
				b.work(within, job, attempt, failed)
				cancel()
			}
		}
	})
}

// mayStart waits until this node is sure to own the job, and to know its present definition.
func (b Board[R]) mayStart(ctx context.Context, job string) bool {
	for !b.Regardless {
		owns, _ := b.lake.roster.Confirm(ctx, roster.Job{Kind: b.kind, Name: job})
		if owns {
			// If this fails, so will the attempt, and say why.
			_ = b.lake.definitions.follower.SyncSettled(ctx)
			break
		}
		if !clock.Sleep(ctx, 50*time.Millisecond) {
			break
		}
	}
	return ctx.Err() == nil
}

func (b Board[R]) work(ctx context.Context, job string, attempt func(context.Context, *Reporter[R]) error, failed func(error) R) {
	reporter := b.newReporter(job)
	var publishing sync.WaitGroup
	defer publishing.Wait()
	publishing.Go(func() { reporter.publish(ctx) })

	var lastFault string
	for pause := time.Duration(0); b.mayStart(ctx, job); {
		started, ticket := time.Now(), b.asked(job)
		_, unanswered := reporter.Unanswered()
		err := attempt(ctx, reporter)
		// A node that was fenced has nothing to report: the job is well, elsewhere.
		if err == nil || !b.mayStart(ctx, job) {
			continue
		}
		if time.Since(started) > time.Minute {
			pause, lastFault = 0, ""
		}
		if err.Error() != lastFault {
			b.lake.Logger().Warn("held, and trying again", b.kind, job, "error", err)
		}
		// Only an attempt that began after the request may fail it: a connection
		// that broke long ago says nothing about the present.
		if unanswered {
			reporter.Answer(ticket, failed(err))
		} else {
			reporter.Report(failed(err))
		}
		lastFault, pause = err.Error(), min(max(2*pause, 250*time.Millisecond), 15*time.Second)
		backoff, cancel := context.WithTimeout(ctx, pause)
		_ = b.lake.Await(backoff, func() (bool, error) { return b.asked(job) > ticket, nil })
		cancel()
	}
}

// help rests for long after a failure. Its partitions meanwhile reach the owner, which reports the fault if it meets it too.
func (b Board[R]) help(ctx context.Context, job string) {
	name := roster.Job{Kind: b.kind, Name: job}.String()
	defer b.lake.noteTrouble(name, nil)
	for pause := time.Duration(0); clock.Sleep(ctx, pause); {
		started, recovery := time.Now(), time.AfterFunc(recoveryTime, func() { b.lake.noteTrouble(name, nil) })
		err := b.Help(ctx)
		if recovery.Stop(); ctx.Err() == nil {
			b.lake.Logger().Warn("leaving a job to the other nodes for a while", b.kind, job, "error", err)
			b.lake.noteTrouble(name, err)
		}
		if time.Since(started) > time.Minute {
			pause = 0
		}
		pause = min(max(2*pause, 5*time.Second), time.Minute)
	}
}

// retirePatience is how long other nodes leave a clean-up to the owner, which may have started too late to know of the job.
const retirePatience = 15 * time.Second

// Retire has the owner of a job that is no longer defined clean up after it, and forget it. Other nodes
// wait in case it does not. Nothing is done once defined says that there is a new job of that name.
func (b Board[R]) Retire(ctx context.Context, job string, defined func() bool, cleanUp func() error) error {
	owns := func() bool { return b.lake.roster.Role(roster.Job{Kind: b.kind, Name: job}) == roster.Owning }
	done := func() bool { return defined() || !owns() && b.lake.control.get(b.reportKey(job)).revision == 0 }
	waiting, cancel := context.WithTimeout(ctx, retirePatience)
	defer cancel()
	_ = b.lake.Await(waiting, func() (bool, error) { return owns() || done(), nil })
	for !done() {
		if b.lake.definitions.follower.SyncSettled(ctx) == nil && !defined() {
			if failure := cleanUp(); b.Forget(ctx, job) == nil {
				return failure
			}
		}
		if !clock.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
	return nil
}
