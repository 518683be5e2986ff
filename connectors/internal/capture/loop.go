// Package capture is the loop that turns any source into ledger records.
//
// One goroutine owns a source's writer and row store. Readers bring it pages; it compares them
// with the row store, emits the differences, and commits them with a checkpoint. The row store
// is written only after Kafka has committed, so it never knows more than the ledger.
package capture

import (
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/disk"
	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/streams"
)

const (
	// transactionBytes bounds a Kafka transaction, and with it the loop's memory.
	transactionBytes = 4 << 20
	// commitPace is the longest that a change waits for others to share its transaction.
	commitPace = 200 * time.Millisecond
	// logPace is the least time between two commits while the log trickles.
	logPace    = 10 * time.Millisecond
	reportPace = 500 * time.Millisecond
)

// A Job is all that capturing one source takes.
type Job struct {
	Lake       *streams.Lake
	Store      *rowstore.Store
	Metrics    *Metrics
	Definition definition.Source
	// Connector is the name that records carry.
	Connector string
	Source    contract.Source
	Reporter  *streams.Reporter[Report]
	// Reviewed is asked about a new table that looks like a protected one.
	Reviewed func(table string) bool
}

type loop struct {
	Job
	timing  definition.Timing
	writer  *streams.Writer
	session *rowstore.Session
	tables  map[string]*table
	// lanes hold the looks under way: one for small reads, and one for scans of large tables.
	lanes [2]*look
	// publisher is nil unless the source's tables come in editions.
	publisher contract.Publisher
	// stream is nil unless a table is in log mode. joining lists the tables that have a join.
	stream  *stream
	joining []*table

	// discovered is the newest request that came before the last listing of tables.
	discovered    streams.Ticket
	answered      streams.Ticket
	listedAt      time.Time
	nextDiscovery time.Time
	nextReport    time.Time
	nextRemarks   time.Time

	sequence int64
	// position goes into the next checkpoint. positionDue makes it worth one by itself.
	position    string
	positionDue bool
	committedAt time.Time
	// changed holds the tables' states for the next checkpoint.
	changed      map[string]*streams.TableState
	pendingBytes int
	pendingSince time.Time
	scratch
}

// errStartOver ends a run that can go on at once from the last checkpoint.
var errStartOver = errors.New("start over")

// Run captures until ctx ends or something fails that is not one table's own fault.
func Run(ctx context.Context, job Job) error {
	err := job.Store.Use(ctx, func(ctx context.Context) error {
		for {
			if err := runOnce(ctx, job); !errors.Is(err, errStartOver) {
				return err
			}
			if err := job.Reporter.Confirm(ctx); err != nil {
				return err
			}
		}
	})
	if errors.Is(err, disk.ErrFailed) {
		job.Lake.StepAside(err)
	}
	return err
}

func runOnce(ctx context.Context, job Job) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timing, err := job.Definition.Timing()
	if err != nil {
		return err
	}
	writer, err := job.Lake.NewWriter(ctx, job.Definition.Name)
	if err != nil {
		return err
	}
	defer writer.Close()
	if claimer, claims := job.Source.(contract.Claimer); claims {
		if err := claimer.Claim(ctx, writer.Confirm); err != nil {
			return err
		}
	}
	l := &loop{
		Job: job, timing: timing, writer: writer, session: job.Store.Session(job.Definition.Name),
		tables: map[string]*table{}, changed: map[string]*streams.TableState{},
		sequence: writer.Last().Sequence, position: writer.Last().Position,
	}
	l.publisher, _ = job.Source.(contract.Publisher)
	defer l.close()
	if err := l.recoverSequence(ctx); err != nil {
		return err
	}
	for {
		if err := l.step(ctx); err != nil {
			return err
		}
	}
}

func (l *loop) close() {
	for _, look := range l.lanes {
		if look != nil {
			look.stop()
		}
	}
	for _, t := range l.joining {
		t.join.spool.Close()
	}
	if l.stream != nil {
		l.stream.stop()
	}
	l.session.Close()
}

func (l *loop) step(ctx context.Context) error {
	asked := l.Lake.Changed()
	if ticket, _ := l.Reporter.Unanswered(); ticket != l.discovered || time.Now().After(l.nextDiscovery) {
		survey := l.discover
		if l.publisher != nil {
			survey = l.refresh
		}
		if err := survey(ctx, ticket); err != nil {
			return err
		}
	}
	if err := l.announceApplied(ctx); err != nil {
		return err
	}
	wake, err := l.startLooks(ctx)
	if err != nil {
		return err
	}
	l.notePosition(idlePace)
	if due := l.commitDue(); !due.IsZero() && !time.Now().Before(due) {
		if err := l.commit(ctx); err != nil {
			return err
		}
	}
	if err := l.report(ctx); err != nil {
		return err
	}

	var unspooling <-chan page
	joined := l.unspoolable()
	if joined != nil {
		unspooling = ready
	}
	if !l.isApplying() {
		wake = clock.Earlier(wake, l.nextDiscovery)
	}
	timer := time.NewTimer(time.Until(clock.Earlier(clock.Earlier(wake, l.commitDue()), l.nextReport)))
	defer timer.Stop()
	select {
	case page := <-l.lanes[0].next():
		return l.advance(ctx, l.lanes[0], page)
	case page := <-l.lanes[1].next():
		return l.advance(ctx, l.lanes[1], page)
	case batch := <-l.stream.next():
		return l.takeBatches(ctx, batch)
	case <-unspooling:
		return l.unspool(ctx, joined)
	case <-asked:
	case <-timer.C:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}
