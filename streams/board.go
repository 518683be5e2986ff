package streams

import (
	"cmp"
	"context"
	"errors"
)

// A Ticket stands for one request to a job. Later requests have higher tickets, and 0 is none.
type Ticket int64

// A Board carries requests to the jobs of one kind, and their reports of type R back.
// It lives in Kafka, so the asker and the job need not share a node.
type Board[R any] struct {
	lake *Lake
	kind string
	// Help, if set, is what the other nodes do for a job. It is tried again after a failure.
	Help func(context.Context) error
	// Regardless is for jobs that must go on without Kafka. They run on every node that cannot know who owns them.
	Regardless bool
}

type posting[R any] struct {
	Answered Ticket `json:"answered"`
	Report   R      `json:"report"`
}

// NewBoard returns the board of the named kind of job.
func NewBoard[R any](lake *Lake, kind string) Board[R] { return Board[R]{lake: lake, kind: kind} }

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
			if b.asked(job) == 0 {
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

// asked returns the ticket of the newest request to a job.
func (b Board[R]) asked(job string) Ticket {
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
