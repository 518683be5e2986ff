package streams

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// All nodes write definitions under one transactional id. Taking it fences the node that had it, so a
// write that commits proves that nobody else wrote since. If node A reads version 3 of a view, and B takes
// the id and stores version 4, then A's own version 4 is refused, and A reads again.

// editTime bounds an edit's tries, and each write that goes on after its caller has left.
const editTime = 30 * time.Second

// edit stores the record that draft makes of the present definitions, unless that is nil.
// It calls draft again if another node has written meanwhile.
func (l *Lake) edit(ctx context.Context, draft func() (*kgo.Record, error)) error {
	l.editing.Lock()
	defer l.editing.Unlock()
	follower, deadline := l.definitions.follower, time.Now().Add(editTime)
	if err := follower.SyncSettled(ctx); err != nil {
		return err
	}
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		seen := follower.Offset()
		record, err := draft()
		if record == nil || err != nil {
			return err
		}
		if l.editor == nil {
			if err := l.takeEditor(ctx); err != nil {
				return err
			}
			if follower.Offset() != seen {
				continue
			}
		}
		failure := l.commitEdit(ctx, record)
		if failure == nil {
			return l.awaitEdit(ctx, record)
		}
		if record.Offset < 0 && errors.Is(failure, kafka.ErrDenied) {
			return failure
		}
		if !kafka.Sleep(ctx, rand.N(pause)) {
			return ctx.Err()
		}
		// Taking the id again settles a commit whose answer was lost.
		if err := l.takeEditor(ctx); err != nil {
			return fmt.Errorf("%w; the change may have been stored, so look before you try again", failure)
		}
		if stored, err := l.hasRecord(ctx, record); stored || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w; nothing was changed, so try again", failure)
		}
	}
}

func (l *Lake) takeEditor(ctx context.Context) (err error) {
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		// Another node may be taking the id at the same moment.
		if l.editor, err = l.cluster.NewTransactor(l.background, l.definitions.name, 1); err == nil || pause > 100*time.Millisecond || !kafka.Sleep(ctx, pause) {
			break
		}
	}
	if err == nil {
		if err = l.definitions.follower.SyncSettled(ctx); err != nil {
			l.dropEditor()
		}
	}
	return err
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

func (l *Lake) hasRecord(ctx context.Context, record *kgo.Record) (bool, error) {
	if record.Offset < 0 {
		return false, nil
	}
	topic, err := l.cluster.Topic(ctx, record.Topic, "")
	if err == nil {
		err = l.cluster.Read(ctx, topic, 0, record.Offset, record.Offset+1, func(*kgo.Record) error { return errStored })
	}
	if errors.Is(err, errStored) {
		return true, l.awaitEdit(ctx, record)
	}
	return false, err
}

var errStored = errors.New("the record is there")
