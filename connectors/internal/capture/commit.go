package capture

import (
	"context"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/streams"
)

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

// commitDue returns when the pending work should be committed, or zero if there is none.
func (l *loop) commitDue() time.Time {
	switch s := l.stream; {
	case l.pendingSince.IsZero() || l.isFull():
		return l.pendingSince
	case s != nil && s.tx != nil:
		// The rest of the transaction is on its way, and views cannot use a checkpoint before its end.
		return l.pendingSince.Add(10 * commitPace)
	case l.lanes == [2]*look{} && len(s.next()) == 0:
		return clock.Later(l.pendingSince, l.committedAt.Add(logPace))
	}
	return l.pendingSince.Add(commitPace)
}

func (l *loop) pendingSize() int { return max(l.pendingBytes, l.session.Bytes()) }

func (l *loop) isFull() bool { return l.pendingSize() >= transactionBytes }

func (l *loop) commitIfFull(ctx context.Context) error {
	if l.isFull() {
		return l.commit(ctx)
	}
	return nil
}

// commit makes all pending work durable: first in Kafka, and then in the row store.
func (l *loop) commit(ctx context.Context) error {
	if len(l.changed) > 0 || l.positionDue {
		started := time.Now()
		l.notePosition(0)
		next := streams.Checkpoint{Sequence: l.sequence, Position: l.position, Tables: map[string]streams.TableState{}}
		for name, state := range l.changed {
			if t := l.tables[name]; t != nil {
				state.Progress = t.progress.encode()
			}
			next.Tables[name] = *state
		}
		if err := l.writer.Commit(ctx, next); err != nil {
			return err
		}
		l.stream.confirm()
		l.positionDue, l.committedAt = false, time.Now()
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
	t.state, t.openIsStored = l.writer.Last().Tables[t.Name], t.progress.Open.Tx != ""
	if t.uncounted > 0 {
		l.Metrics.records.WithLabelValues(l.Definition.Name, t.Name).Add(float64(t.uncounted))
		t.counted, t.uncounted = t.counted+t.uncounted, 0
	}
	if t.rows == nil {
		return nil
	}
	t.rows.Ends, t.rows.Time = t.state.Ends, t.state.Time
	return t.rows.Save()
}
