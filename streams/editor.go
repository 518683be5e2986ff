package streams

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// All nodes write definitions under one transactional id. Taking it fences the node that had it, so a
// write that commits proves that nobody else wrote since. If node A reads version 3 of a view, and B takes
// the id and stores version 4, then A's own version 4 is refused, and A reads again.

const (
	// An edit gives up once it has had editTries and editTime. The latter also bounds a write that goes on after its caller has left.
	editTries = 6
	editTime  = 30 * time.Second
)

// edit stores the record that draft makes of the present definitions, unless that is nil.
// It calls draft again if another node has written meanwhile.
func (l *Lake) edit(ctx context.Context, draft func() (*kgo.Record, error)) error {
	l.editing.Lock()
	defer l.editing.Unlock()
	for try, deadline := 1, time.Now().Add(editTime); ; try++ {
		started := time.Now()
		again, err := l.tryEdit(ctx, draft)
		if !again || errors.Is(err, kafka.ErrDenied) {
			return err
		}
		if try >= editTries && time.Now().After(deadline) {
			return fmt.Errorf("%w; nothing was changed, so try again", err)
		}
		// Rivals go on fencing each other until one rests for longer than a try takes.
		if !clock.Sleep(ctx, rand.N(min((time.Since(started)+time.Millisecond)<<min(try, 4), editTime/3))) {
			return ctx.Err()
		}
	}
}

// tryEdit reports whether it has failed in a way that stored nothing, and that another try may get past.
func (l *Lake) tryEdit(ctx context.Context, draft func() (*kgo.Record, error)) (again bool, err error) {
	follower := l.definitions.follower
	if err := follower.SyncSettled(ctx); err != nil {
		return false, err
	}
	seen := follower.Offset()
	record, err := draft()
	if record == nil || err != nil {
		return false, err
	}
	if l.editor == nil {
		if l.editor, err = l.cluster.NewTransactor(l.background, l.definitions.name, 1); err != nil {
			return true, err
		}
		if err := follower.SyncSettled(ctx); err != nil {
			return false, err
		}
		if follower.Offset() != seen {
			return l.tryEdit(ctx, draft)
		}
	}
	failure := l.commitEdit(ctx, record)
	if failure == nil {
		return false, l.awaitEdit(ctx, record)
	}
	stored, err := l.settleEdit(ctx, record)
	if err != nil {
		return false, fmt.Errorf("%w; the change may have been stored, so look before you try again", failure)
	} else if stored {
		return false, l.awaitEdit(ctx, record)
	}
	return true, failure
}

func (l *Lake) dropEditor() {
	l.editor.Close()
	l.editor = nil
}

// commitEdit leaves the record's offset negative unless Kafka took it.
func (l *Lake) commitEdit(ctx context.Context, record *kgo.Record) error {
	// An open transaction would hide what is written after it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), editTime)
	defer cancel()
	sent := *record
	record.Offset = -1
	err := l.editor.Produce(ctx, &sent)
	if err == nil {
		_, err = l.editor.Flush(ctx)
	}
	if err == nil {
		record.Offset = sent.Offset
		err = l.editor.Commit(ctx)
	}
	if err != nil {
		l.dropEditor()
	}
	return err
}

// awaitEdit returns once this node sees the record. Any other then does after SyncSettled.
func (l *Lake) awaitEdit(ctx context.Context, record *kgo.Record) error {
	return l.definitions.follower.SyncTo(ctx, record.Offset+1)
}

// settleEdit finds out whether a commit that failed, or whose answer was lost, has stored the record.
func (l *Lake) settleEdit(ctx context.Context, record *kgo.Record) (stored bool, err error) {
	if record.Offset < 0 {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, editTime)
	defer cancel()
	ends, err := l.cluster.StableEnds(ctx, record.Topic)
	if err != nil {
		return false, err
	}
	// Taking the id again ends the transaction. If a rival is taking it too, that does as well.
	if ends[0] <= record.Offset {
		l.editor, _ = l.cluster.NewTransactor(l.background, l.definitions.name, 1)
	}
	return l.cluster.HasRecord(ctx, record.Topic, "", 0, record.Offset, record.Offset+1)
}
