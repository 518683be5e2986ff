package job

import (
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

const (
	// stallTime is how long staging may stand still before we ask Kafka if anything is left to read.
	stallTime = 500 * time.Millisecond
	// slowTime is how long we then leave it, if there was. That record can still be compacted away.
	slowTime = 10 * time.Second
)

var errFound = errors.New("a record is there")

// passOverGaps lets staging reach a checkpoint whose last record is no longer there to be read.
func (a *applier) passOverGaps(ctx context.Context) error {
	staged, behind := a.stager.Offsets(), false
	for _, source := range a.feeds {
		behind = behind || source.pinned != nil && !covers(staged, source.pinned.offsets)
	}
	switch {
	case !behind || a.stager.Busy():
		a.nextProbe = time.Time{}
		return nil
	case a.nextProbe.IsZero():
		a.nextProbe = time.Now().Add(stallTime)
		return nil
	case time.Now().Before(a.nextProbe):
		return nil
	}
	a.nextProbe = time.Time{}
	for _, source := range a.feeds {
		if source.pinned == nil {
			continue
		}
		for partition, end := range source.pinned.offsets {
			if staged[partition] >= end {
				continue
			}
			table := a.inputs[partition.Input].State
			switch err := a.Lake.ReadPartition(ctx, table, partition.Number, staged[partition], end, func(streams.Record) error { return errFound }); {
			case errors.Is(err, errFound):
				// Staging is only slow, and the other partitions can wait for it.
				a.nextProbe = time.Now().Add(slowTime)
				return nil
			case err != nil:
				return err
			}
			a.stager.Skip(partition, staged[partition], end)
		}
	}
	return nil
}
