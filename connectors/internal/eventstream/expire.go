package eventstream

import (
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

var (
	errYoung = errors.New("this event is still to be kept")
	errLater = errors.New("more events are to expire")
)

// expire deletes the events that are older than the stream's retention. It returns errLater once it has filled a transaction.
func (k *keeper) expire(ctx context.Context, t *table) error {
	retention, _ := time.ParseDuration(t.Retention)
	for partition := 0; retention > 0 && partition < len(t.unexpired); partition++ {
		if t.unexpired[partition] >= t.state.Ends[partition] {
			continue
		}
		err := k.lake.ReadPartition(ctx, t.state, int32(partition), t.unexpired[partition], t.state.Ends[partition], func(record streams.Record) error {
			if err := k.expireRecord(ctx, t, record, retention); err != nil {
				return err
			}
			if t.unexpired[partition] = record.Offset + 1; k.pendingBytes >= transactionBytes {
				return errLater
			}
			return nil
		})
		if err != nil && !errors.Is(err, errYoung) {
			return err
		}
	}
	return nil
}

func (k *keeper) expireRecord(ctx context.Context, t *table, record streams.Record, retention time.Duration) error {
	if record.Value == nil {
		return nil
	}
	change, err := t.codec.DecodeEnvelope(record.Value)
	switch {
	case err != nil:
		return k.lake.Undecodable(t.state.Epoch, record, err)
	case change.After == nil || change.Origin.Sequence <= t.note.Expired[record.Partition]:
		return nil
	case time.Since(change.Time) < retention:
		return errYoung
	}
	if k.image, err = t.codec.AppendImage(k.image[:0], change.After); err != nil {
		return err
	}
	t.note.Expired[record.Partition], record.Value = change.Origin.Sequence, nil
	if err := k.append(ctx, t, record.Partition, record.Key, 'd', k.image, nil); err != nil {
		return err
	}
	return errors.Join(k.writer.AppendTo(ctx, t.state.Topic, record.Partition, record.Key, nil), t.remember(record))
}
