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

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/streams"
)

const (
	// transactionBytes bounds a Kafka transaction, and with it the loop's memory.
	transactionBytes = 4 << 20
	// commitPace is the longest that a change waits for others to share its transaction.
	commitPace = 200 * time.Millisecond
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
}

type loop struct {
	Job
	timing  definition.Timing
	writer  *streams.Writer
	session *rowstore.Session
	tables  map[string]*table
	// lanes hold the looks under way: one for small reads, and one for scans of large tables.
	lanes [2]*look

	// discovered is the newest request that came before the last listing of tables.
	discovered    streams.Ticket
	answered      streams.Ticket
	nextDiscovery time.Time
	nextReport    time.Time

	sequence int64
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
	for {
		if err := runOnce(ctx, job); !errors.Is(err, errStartOver) {
			return err
		}
	}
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
	l := &loop{
		Job: job, timing: timing, writer: writer, session: job.Store.Session(job.Definition.Name),
		tables: map[string]*table{}, changed: map[string]*streams.TableState{}, sequence: writer.Last().Sequence,
	}
	defer l.close()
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
	l.session.Close()
}

func (l *loop) step(ctx context.Context) error {
	asked := l.Lake.Changed()
	if ticket, _ := l.Reporter.Unanswered(); ticket != l.discovered || time.Now().After(l.nextDiscovery) {
		if err := l.discover(ctx, ticket); err != nil {
			return err
		}
	}
	wake, err := l.startLooks(ctx)
	if err != nil {
		return err
	}
	if l.commitIsDue() {
		if err := l.commit(ctx); err != nil {
			return err
		}
	}
	if err := l.report(ctx); err != nil {
		return err
	}

	if !l.pendingSince.IsZero() {
		wake = earlier(wake, l.pendingSince.Add(commitPace))
	}
	timer := time.NewTimer(time.Until(earlier(wake, earlier(l.nextDiscovery, l.nextReport))))
	defer timer.Stop()
	select {
	case page := <-l.lanes[0].next():
		return l.advance(ctx, l.lanes[0], page)
	case page := <-l.lanes[1].next():
		return l.advance(ctx, l.lanes[1], page)
	case <-asked:
	case <-timer.C:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// touch puts a table into the next checkpoint.
func (l *loop) touch(t *table) {
	l.changed[t.Name] = &t.state
	l.notePending()
}

func (l *loop) notePending() {
	if l.pendingSince.IsZero() {
		l.pendingSince = time.Now()
	}
}

func (l *loop) commitIsDue() bool {
	idle := l.lanes == [2]*look{}
	return !l.pendingSince.IsZero() && (idle || l.isFull() || time.Since(l.pendingSince) >= commitPace)
}

func (l *loop) isFull() bool { return max(l.pendingBytes, l.session.Bytes()) >= transactionBytes }

// commit makes all pending work durable: first in Kafka, and then in the row store.
func (l *loop) commit(ctx context.Context) error {
	if len(l.changed) > 0 {
		started := time.Now()
		next := streams.Checkpoint{Sequence: l.sequence, Tables: map[string]streams.TableState{}}
		for name, state := range l.changed {
			if t := l.tables[name]; t != nil {
				state.Progress = t.progress.encode()
			}
			next.Tables[name] = *state
		}
		if err := l.writer.Commit(ctx, next); err != nil {
			return err
		}
		l.Metrics.commits.WithLabelValues(l.Definition.Name).Observe(time.Since(started).Seconds())
	}
	for name := range l.changed {
		if t := l.tables[name]; t != nil {
			if err := l.committed(t); err != nil {
				return err
			}
		}
	}
	for _, look := range l.lanes {
		if look != nil {
			if err := look.saveNote(); err != nil {
				return err
			}
		}
	}
	clear(l.changed)
	l.pendingBytes, l.pendingSince = 0, time.Time{}
	return l.session.Commit()
}

func (l *loop) committed(t *table) error {
	t.state = l.writer.Last().Tables[t.Name]
	if t.uncounted > 0 {
		l.Metrics.records.WithLabelValues(l.Definition.Name, t.Name).Add(float64(t.uncounted))
		t.uncounted = 0
	}
	if t.rows == nil {
		return nil
	}
	t.rows.Ends, t.rows.Time = t.state.Ends, t.state.Time
	return t.rows.Save()
}
