package streams

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

const (
	// reportPace is the shortest time between two reports of a job that answer nothing.
	reportPace = 500 * time.Millisecond
	// rereadPace is how often a job looks whether an earlier owner's late report has replaced its own.
	rereadPace = 2 * time.Second
)

// A Reporter publishes one job's reports in the background, so that the job never waits for it.
type Reporter[R any] struct {
	board Board[R]
	job   string
	wake  chan struct{}

	mu      sync.Mutex
	pending posting[R]
	urgent  kafka.Signal
}

func (b Board[R]) newReporter(job string) *Reporter[R] {
	return &Reporter[R]{board: b, job: job, wake: make(chan struct{}, 1)}
}

// Confirm returns once Kafka has said that the job is still this node's. Call it before starting over within an attempt.
func (r *Reporter[R]) Confirm(ctx context.Context) error {
	r.board.mayStart(ctx, r.job)
	return ctx.Err()
}

// Unanswered returns the newest request's ticket, and whether it still needs an answer.
func (r *Reporter[R]) Unanswered() (Ticket, bool) {
	ticket := r.board.asked(r.job)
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
	var revision int64
	reread := time.NewTicker(rereadPace)
	defer reread.Stop()
	for {
		select {
		case <-r.wake:
		case <-reread.C:
			if published == "" || control.get(key).revision <= revision {
				continue
			}
			published = ""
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
		if written, err := control.put(ctx, json.RawMessage(encoded), key); err == nil {
			published, revision = string(encoded), written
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
