package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// reportPace is the shortest time between two reports of a job that answer nothing.
const reportPace = 500 * time.Millisecond

// A Ticket stands for one request to a job. Later requests have higher tickets, and 0 is none.
type Ticket int64

// A Board carries requests to the jobs of one kind, and their reports of type R back.
// It lives in Kafka, so the asker and the job need not share a node.
type Board[R any] struct {
	lake *Lake
	kind string
}

type posting[R any] struct {
	Answered Ticket `json:"answered"`
	Report   R      `json:"report"`
}

// NewBoard returns the board of the named kind of job.
func NewBoard[R any](lake *Lake, kind string) Board[R] { return Board[R]{lake, kind} }

func (b Board[R]) requestKey(job string) string { return "request/" + b.kind + "/" + job }
func (b Board[R]) reportKey(job string) string  { return "report/" + b.kind + "/" + job }

// Ask asks jobs to catch up with the present, and calls check with each one's answer as it comes.
// It stops at check's first error. A job that is forgotten meanwhile needs to give no answer.
func (b Board[R]) Ask(ctx context.Context, jobs []string, check func(job string, answer R) error) error {
	if len(jobs) == 0 {
		return nil
	}
	waiting, keys := map[string]int64{}, make([]string, len(jobs))
	for i, job := range jobs {
		waiting[job], keys[i] = 0, b.requestKey(job)
	}
	control := b.lake.control
	if _, err := b.lake.cluster.Ensure(ctx, control.name, 1, ownTopics); err != nil {
		return err
	}
	ticket, err := control.put(ctx, struct{}{}, keys...)
	if err == nil {
		err = control.follower.Sync(ctx)
	}
	if err != nil {
		return err
	}
	within, cancel := control.during(ctx)
	defer cancel()
	err = b.lake.Await(within, func() (bool, error) {
		if err := within.Err(); err != nil {
			return false, err
		}
		for job, seen := range waiting {
			stored := control.get(b.reportKey(job))
			if b.Asked(job) == 0 {
				delete(waiting, job)
			} else if stored.revision != seen {
				waiting[job] = stored.revision
				if posted, _ := decodeEntry[posting[R]](stored); posted.Answered >= Ticket(ticket) {
					delete(waiting, job)
					if err := check(job, posted.Report); err != nil {
						return false, err
					}
				}
			}
		}
		return len(waiting) == 0, nil
	})
	if within.Err() != nil {
		return cmp.Or(ctx.Err(), errors.New("the lake's control topic was deleted meanwhile; try again"))
	}
	return err
}

// Asked returns the ticket of the newest request to a job.
func (b Board[R]) Asked(job string) Ticket {
	return Ticket(b.lake.control.get(b.requestKey(job)).revision)
}

// Report returns what a job last reported.
func (b Board[R]) Report(job string) (R, bool) {
	posted, found := decodeEntry[posting[R]](b.lake.control.get(b.reportKey(job)))
	return posted.Report, found
}

// Forget removes a job's request and report.
func (b Board[R]) Forget(ctx context.Context, job string) error {
	_, err := b.lake.control.put(ctx, nil, b.requestKey(job), b.reportKey(job))
	return err
}

// Forgotten returns once a job has no report.
func (b Board[R]) Forgotten(ctx context.Context, job string) error {
	return b.lake.Await(ctx, func() (bool, error) { return b.lake.control.get(b.reportKey(job)).revision == 0, nil })
}

// A Reporter publishes one job's reports in the background, so that the job never waits for it.
type Reporter[R any] struct {
	board Board[R]
	job   string
	wake  chan struct{}

	mu      sync.Mutex
	pending posting[R]
	urgent  kafka.Signal
}

// Work runs a job's attempts until ctx ends. An attempt that fails is reported as failed(err)
// and tried again with backoff, or at once when the job is asked.
func (b Board[R]) Work(ctx context.Context, job string, attempt func(context.Context, *Reporter[R]) error, failed func(error) R) {
	// Tickets mean nothing once the control topic is re-created, so the job starts over.
	for ctx.Err() == nil {
		within, cancel := b.lake.control.during(ctx)
		b.work(within, job, attempt, failed)
		cancel()
	}
}

func (b Board[R]) work(ctx context.Context, job string, attempt func(context.Context, *Reporter[R]) error, failed func(error) R) {
	reporter := &Reporter[R]{board: b, job: job, wake: make(chan struct{}, 1)}
	var publishing sync.WaitGroup
	defer publishing.Wait()
	publishing.Go(func() { reporter.publish(ctx) })

	var lastFault string
	for pause := time.Duration(0); ctx.Err() == nil; {
		started, ticket := time.Now(), b.Asked(job)
		_, unanswered := reporter.Unanswered()
		err := attempt(ctx, reporter)
		if err == nil || ctx.Err() != nil {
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
		_ = b.lake.Await(backoff, func() (bool, error) { return b.Asked(job) > ticket, nil })
		cancel()
	}
}

// Unanswered returns the newest request's ticket, and whether it still needs an answer.
func (r *Reporter[R]) Unanswered() (Ticket, bool) {
	ticket := r.board.Asked(r.job)
	r.mu.Lock()
	defer r.mu.Unlock()
	return ticket, ticket > r.pending.Answered
}

// Report replaces the job's report. The reporter keeps it, so the caller must not change it.
func (r *Reporter[R]) Report(report R) { r.Answer(0, report) }

// Answer reports, and says that the requests up to ticket have been served.
func (r *Reporter[R]) Answer(ticket Ticket, report R) {
	r.mu.Lock()
	answers := ticket > r.pending.Answered
	r.pending = posting[R]{max(ticket, r.pending.Answered), report}
	r.mu.Unlock()
	if answers {
		r.urgent.Fire()
	}
	r.nudge()
}

// Idle answers every request with the same report, until ctx ends.
func (r *Reporter[R]) Idle(ctx context.Context, report R) error {
	r.Report(report)
	return r.board.lake.Await(ctx, func() (bool, error) {
		if ticket, unanswered := r.Unanswered(); unanswered {
			r.Answer(ticket, report)
		}
		return false, nil
	})
}

func (r *Reporter[R]) nudge() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Reporter[R]) publish(ctx context.Context) {
	control, key := r.board.lake.control, r.board.reportKey(r.job)
	var published string
	for {
		select {
		case <-r.wake:
		case <-ctx.Done():
			return
		}
		urgent := r.urgent.Changed()
		r.mu.Lock()
		encoded, err := json.Marshal(r.pending)
		r.mu.Unlock()
		if err == nil && string(encoded) == published && control.get(key).revision > 0 {
			continue
		}
		if ctx.Err() != nil {
			return
		}
		if _, err = control.put(ctx, json.RawMessage(encoded), key); err == nil {
			published = string(encoded)
		} else if !errors.Is(err, context.Canceled) {
			// If the topic is gone, nobody else may be about to make it again.
			_, _ = control.cluster.Ensure(ctx, control.name, 1, ownTopics)
			r.nudge()
		}
		select {
		case <-urgent:
		case <-time.After(reportPace):
		case <-ctx.Done():
		}
	}
}
