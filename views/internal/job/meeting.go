package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/clock"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

const (
	// ceilingPace is how often a busy applier asks whether a meeting wants it to stop.
	ceilingPace = 200 * time.Millisecond
	meetingPace = 25 * time.Millisecond
)

// ErrNotMet means that two versions were never at one checkpoint in the time given.
var ErrNotMet = errors.New("the versions did not reach the same checkpoint")

// Meet returns once the meeting has a snapshot in which two versions, which have these inputs,
// show the same checkpoint of each source that they share. With no time to wait, it only looks.
//
// Under steady writes that never happens by chance, so both are told to stop at the newest checkpoint.
// One that hears too late stops beyond it, and then the mark is moved up.
func Meet(ctx context.Context, lake *streams.Lake, meeting warehouse.Comparer, inputs [2][]Input, within time.Duration) error {
	pair, deadline := newPair(lake, inputs), time.Now().Add(within)
	var ceilings [2]warehouse.Offsets
	for {
		passed := false
		met, err := meeting.Try(ctx, func(applied [2]warehouse.Offsets) bool {
			passed = !covers(ceilings[0], pair.shared(0, applied[0])) || !covers(ceilings[1], pair.shared(1, applied[1]))
			return pair.together(applied)
		})
		switch {
		case met || err != nil:
			return err
		case !time.Now().Before(deadline):
			return ErrNotMet
		}
		if newest, found := pair.newest(); passed && found && (!maps.Equal(newest[0], ceilings[0]) || !maps.Equal(newest[1], ceilings[1])) {
			ceilings = newest
			if err := meeting.Limit(ctx, ceilings, time.Until(deadline)); err != nil {
				return err
			}
		}
		if !clock.Sleep(ctx, meetingPace) {
			return ctx.Err()
		}
	}
}

// A pair is the inputs of two versions.
type pair struct {
	lake   *streams.Lake
	inputs [2][]Input
	// tables has, for each source that both read, the tables that either does.
	tables map[string][]string
}

func newPair(lake *streams.Lake, inputs [2][]Input) pair {
	p := pair{lake, inputs, map[string][]string{}}
	for side, own := range inputs {
		for _, input := range own {
			if slices.ContainsFunc(inputs[1-side], func(other Input) bool { return other.Source == input.Source }) {
				p.tables[input.Source] = append(p.tables[input.Source], input.Name)
			}
		}
	}
	return p
}

// shared cuts one version's offsets down to the sources that both read.
func (p pair) shared(side int, offsets warehouse.Offsets) warehouse.Offsets {
	offsets = maps.Clone(offsets)
	maps.DeleteFunc(offsets, func(partition warehouse.Partition, _ int64) bool {
		return partition.Input >= len(p.inputs[side]) || p.tables[p.inputs[side][partition.Input].Source] == nil
	})
	return offsets
}

// each visits every partition that either version reads of a source's checkpoint.
func (p pair) each(source string, checkpoint streams.Checkpoint, visit func(side int, partition warehouse.Partition, end int64)) {
	for side, inputs := range p.inputs {
		for number, input := range inputs {
			if input.Source == source {
				for partition, end := range checkpoint.Tables[input.Name].Ends {
					visit(side, warehouse.Partition{Input: number, Number: int32(partition)}, end)
				}
			}
		}
	}
}

// newest returns each version's offsets at the newest checkpoints that are consistent for both.
func (p pair) newest() (offsets [2]warehouse.Offsets, found bool) {
	offsets = [2]warehouse.Offsets{{}, {}}
	for source, tables := range p.tables {
		checkpoint, found := p.lake.History(source).Find(tables, Consistent)
		if !found {
			return offsets, false
		}
		p.each(source, checkpoint, func(side int, partition warehouse.Partition, end int64) { offsets[side][partition] = end })
	}
	return offsets, true
}

// together reports whether, for each shared source, one consistent checkpoint has the offsets of both versions.
// Equal offsets on the shared tables would not do: the versions may read different tables of one transaction.
func (p pair) together(applied [2]warehouse.Offsets) bool {
	for source, tables := range p.tables {
		_, found := p.lake.History(source).Find(tables, func(checkpoint streams.Checkpoint) bool {
			same := Consistent(checkpoint)
			p.each(source, checkpoint, func(side int, partition warehouse.Partition, end int64) {
				same = same && applied[side][partition] == end
			})
			return same
		})
		if !found {
			return false
		}
	}
	return true
}

// Consistent reports whether a checkpoint is a consistent point of all its tables.
func Consistent(checkpoint streams.Checkpoint) bool {
	for _, table := range checkpoint.Tables {
		if !table.Consistent {
			return false
		}
	}
	return true
}

// heedMeetings tells the feeds how far they may go.
func (a *applier) heedMeetings(ctx context.Context) error {
	if !a.state.Loaded || covers(a.state.Applied, a.newest) || time.Now().Before(a.nextCeiling) {
		return nil
	}
	ceiling, err := a.Warehouse.Ceiling(ctx, a.Definition.Spec())
	for _, source := range a.feeds {
		source.ceiling = ceiling
	}
	// A ceiling is watched closely, so that the view goes on as soon as it is moved or lifted.
	if len(ceiling) == 0 {
		a.nextCeiling = time.Now().Add(ceilingPace)
	}
	return err
}

// permitted cuts offsets down to the feed's ceiling.
func (f *feed) permitted(offsets warehouse.Offsets) warehouse.Offsets {
	if len(f.ceiling) == 0 {
		return offsets
	}
	offsets = maps.Clone(offsets)
	for partition, limit := range f.ceiling {
		offsets[partition] = min(offsets[partition], limit)
	}
	return offsets
}
