package archive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
)

// A Point is a source at one of its checkpoints.
type Point struct {
	Time   time.Time
	Tables map[string]Table
}

// A step is a batch, or a checkpoint within one, with what it takes to go back behind it.
type step struct {
	time   time.Time
	usable bool
	// undo has the tables that the step changed, as they were before. A Life of 0 stands for none.
	undo  map[string]Table
	batch *Batch
}

func (s *step) set(tables map[string]Table, name string, table Table) {
	if _, noted := s.undo[name]; !noted {
		s.undo[name] = tables[name]
	}
	if tables[name] = table; table.Life == 0 {
		delete(tables, name)
	}
}

func (s *step) revert(tables map[string]Table) {
	for name, table := range s.undo {
		if tables[name] = table; table.Life == 0 {
			delete(tables, name)
		}
	}
}

var errFound = errors.New("the point is found")

// Points visits a source's checkpoints up to a time, newest first, until visit returns true.
// It leaves out those whose records the archive may lack. visit must clone tables that it keeps.
func (c *Catalog) Points(ctx context.Context, source string, until time.Time, visit func(Point) bool) error {
	tables := map[string]Table{}
	var steps []*step
	for _, manifest := range c.manifests {
		if batch := manifest.Sources[source]; batch != nil {
			steps = append(steps, stepOf(batch, tables))
		}
	}
	for i, s := range slices.Backward(steps) {
		if !s.time.After(until) && visit(Point{s.time, tables}) {
			return nil
		}
		s.revert(tables)
		if !s.usable || i > 0 && steps[i-1].time.After(until) {
			continue
		}
		if err := c.innerPoints(ctx, s.batch, maps.Clone(tables), until, visit); errors.Is(err, errFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// stepOf applies a batch to tables. The step is usable if the checkpoints within the batch are.
func stepOf(batch *Batch, tables map[string]Table) *step {
	s := &step{time: batch.Time, usable: batch.Gap == nil && (!batch.Checkpoints.Fresh || len(tables) == 0), undo: map[string]Table{}, batch: batch}
	if batch.Checkpoints.Fresh {
		for name := range tables {
			s.set(tables, name, Table{})
		}
	}
	for name, table := range batch.Tables {
		s.usable = s.usable && table.From == nil
		s.set(tables, name, table)
	}
	return s
}

// innerPoints visits the checkpoints before a batch's last. tables are as they were before the batch.
func (c *Catalog) innerPoints(ctx context.Context, batch *Batch, tables map[string]Table, until time.Time, visit func(Point) bool) error {
	replay, steps := checkpoint.NewReplay(statesOf(tables)), []*step{{undo: map[string]Table{}}}
	err := c.bucket.readLog(ctx, batch.Checkpoints, func(entry Entry) error {
		whole, err := replay.Apply(entry.Key, entry.Value)
		if err != nil || !whole {
			return err
		}
		s := &step{time: replay.Time, usable: replay.Time.Before(batch.Time) && !replay.Time.After(until), undo: map[string]Table{}}
		for _, name := range replay.Changed {
			s.set(tables, name, Table{Table: replay.Tables[name], Life: batch.Tables[name].Life})
		}
		steps = append(steps, s)
		return nil
	})
	if err != nil {
		return err
	}
	for _, s := range slices.Backward(steps) {
		if s.usable && visit(Point{s.time, tables}) {
			return errFound
		}
		s.revert(tables)
	}
	return nil
}
