package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/stage"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// An Audit checks one version against the ledger. It runs beside the version's job, and meets it only in Postgres.
type Audit struct {
	Lake       *streams.Lake
	Warehouse  *warehouse.Warehouse
	Definition Definition
	// Progress is told what is being done, and what share of that is done.
	Progress func(doing string, share float64)
}

// Verify returns a concluded check.
func (a Audit) Verify(ctx context.Context) streams.Check {
	var check streams.Check
	err := a.attempt(ctx, func(r *replay) (err error) {
		check, err = a.Warehouse.Verify(ctx, r.plan, r)
		return err
	})
	check.Subject = "views." + a.Definition.Name()
	return check.Conclude(err)
}

// Repair mends what Verify would find.
func (a Audit) Repair(ctx context.Context) error {
	return a.attempt(ctx, func(r *replay) error { return a.Warehouse.Repair(ctx, r.plan, r) })
}

// attempt tries again where a later state of the version may do better.
func (a Audit) attempt(ctx context.Context, work func(*replay) error) error {
	for tries := 1; ; tries++ {
		planned, inputs, err := Plan(ctx, a.Lake, a.Warehouse, a.Definition)
		if err == nil {
			err = work(&replay{Audit: a, plan: planned, inputs: inputs})
		}
		behind := errors.Is(err, warehouse.ErrNotLoaded) || errors.Is(err, warehouse.ErrDecayed)
		switch {
		case behind && a.Definition.Paused:
			return fmt.Errorf("%w, and paused; run `datasponge view resume %s`", err, a.Definition.View)
		case behind && tries == 3:
			return fmt.Errorf("%w; run `datasponge wait %s`, and try again", err, a.Definition.Name())
		case lostConnection(err) && tries < 3:
			a.Warehouse.Reconnect()
		case !behind:
			return err
		}
	}
}

type replay struct {
	Audit
	plan   *warehouse.Plan
	inputs []Input
	built  label
}

func (r *replay) Admit(state *warehouse.State) error {
	_ = json.Unmarshal(state.Label, &r.built)
	if !slices.EqualFunc(r.built.Inputs, r.inputs, func(built inputLabel, input Input) bool {
		return built == inputLabel{input.State.Topic, input.State.Epoch, input.State.KeySchema}
	}) {
		return warehouse.ErrNotLoaded
	}
	return nil
}

func (r *replay) Read(ctx context.Context, from, to warehouse.Offsets, store func(*warehouse.Batch) error) error {
	tables, starts := make([]streams.TableState, len(r.inputs)), warehouse.Offsets{}
	var total, done int64
	for i, input := range r.inputs {
		left, err := r.Lake.Starts(ctx, input.State.Topic)
		if err != nil {
			return err
		}
		tables[i] = input.State
		for number, first := range left {
			partition := warehouse.Partition{Input: i, Number: int32(number)}
			starts[partition] = max(from[partition], first)
			total += max(0, to[partition]-starts[partition])
		}
	}
	defer r.Progress("Comparing views."+r.Definition.Name(), 1)
	return stage.ReadFrom(ctx, r.Lake, r.plan, tables, func(batch *warehouse.Batch) error {
		done += int64(batch.Len())
		r.Progress("Reading the ledger for views."+r.Definition.Name(), float64(done)/float64(max(total, 1)))
		return store(batch)
	}, func(input int, take func(streams.Record) error) (err error) {
		for number := 0; err == nil && number < len(tables[input].Ends); number++ {
			if partition := (warehouse.Partition{Input: input, Number: int32(number)}); starts[partition] < to[partition] {
				err = r.Lake.ReadPartition(ctx, tables[input], partition.Number, starts[partition], to[partition], take)
			}
		}
		return err
	})
}

func (r *replay) Decay(ctx context.Context, state *warehouse.State) (decay warehouse.Decay, err error) {
	settings, age := r.Lake.Settings(), time.Since(currentAt(state, r.built))
	if age < settings.CompactionLag-compactionMargin {
		return decay, nil
	}
	decay.Until = warehouse.Offsets{}
	for i, input := range r.inputs {
		history := r.Lake.History(input.Source)
		if err := history.Sync(ctx); err != nil {
			return decay, err
		}
		newest := history.Newest().Tables[input.Name]
		if newest.Epoch != input.State.Epoch {
			return decay, warehouse.ErrNotLoaded
		}
		for number, end := range newest.Ends {
			partition := warehouse.Partition{Input: i, Number: int32(number)}
			decay.Until[partition] = end
			decay.Deletes = decay.Deletes || end > state.Applied[partition] && age >= settings.CompactionLag+settings.TombstoneRetention
		}
	}
	return decay, nil
}
