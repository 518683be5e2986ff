package job

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/clock"
	"github.com/data-sponge/datasponge/views/internal/stage"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

const (
	// The applier asks the warehouse how far the other nodes have staged, at first at once and then less often.
	firstPoll = 2 * time.Millisecond
	lastPoll  = 250 * time.Millisecond
	lossPace  = 10 * time.Second
	// helpPatience is how long a helper gives the owner to take up what it has itself found out of date.
	helpPatience = 500 * time.Millisecond
)

// help stages this node's share of a version that another node applies, until ctx ends or something fails.
// It follows the generation that the applier reports, and starts none of its own.
func (j Job) help(ctx context.Context) error {
	for restarts := 0; ; restarts++ {
		var generation int64
		if err := j.Lake.Await(ctx, func() (bool, error) { generation = j.announced(); return generation != 0, nil }); err != nil {
			return err
		}
		started := time.Now()
		err := j.helpOnce(ctx, generation)
		if time.Since(started) > 10*time.Second || j.announced() != generation {
			restarts = 0
		}
		outdated := errors.Is(err, errReplan) || errors.Is(err, warehouse.ErrStale) || errors.Is(err, warehouse.ErrRebuild) || errors.Is(err, streams.ErrNoTopic)
		if restarts >= 5 && errors.Is(err, errReplan) {
			return errors.New("it does not find the state and the plan that the view's owner reports; unless an upgrade is under way, check that all nodes have the same --warehouse")
		}
		if restarts >= 5 || !outdated && !lostConnection(err) {
			return err
		}
		waiting, cancel := context.WithTimeout(ctx, helpPatience)
		_ = j.Lake.Await(waiting, func() (bool, error) { return j.announced() != generation, nil })
		cancel()
	}
}

// announced returns the generation that the applier is at work on, or 0.
func (j Job) announced() int64 {
	if report, _ := streams.NewBoard[Report](j.Lake, "view").Report(j.Definition.Name()); report.ID == j.Definition.ID && report.Revision == j.Definition.Revision {
		return report.Generation
	}
	return 0
}

func (j Job) helpOnce(ctx context.Context, generation int64) error {
	planned, inputs, err := Plan(ctx, j.Lake, j.Warehouse, j.Definition)
	if err != nil {
		return err
	}
	state, err := j.Warehouse.State(ctx, j.Definition.Spec())
	if err != nil {
		return err
	}
	tables := tablesOf(inputs)
	var built label
	if state == nil || state.Generation != generation || state.Fingerprint != planned.Fingerprint ||
		json.Unmarshal(state.Label, &built) != nil || !slices.Equal(built.Inputs, labelsOf(tables)) {
		return errReplan
	}
	// Joining would write over a rewind that the owner has yet to see.
	if rewound, err := j.group().Rewound(ctx, stage.ByTopic(tables, state.Staged)); err != nil {
		return err
	} else if rewound {
		return errReplan
	}
	workers, ctx := errgroup.WithContext(ctx)
	stager := j.stage(ctx, workers, planned, tables, state, built)
	workers.Go(func() error { return awaitLoss(ctx, stager) })
	workers.Go(func() error { return j.awaitReplan(ctx, newFeeds(j.Lake, inputs), generation) })
	return workers.Wait()
}

// awaitReplan returns once an input is no longer as planned, or the applier has left the generation.
func (j Job) awaitReplan(ctx context.Context, feeds map[string]*feed, generation int64) error {
	for {
		changed := j.Lake.Changed()
		for _, source := range feeds {
			if _, err := source.newest(); err != nil {
				return err
			}
		}
		if j.announced() != generation {
			return errReplan
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
		// Every report of every job is a change, so looking at each would cost views times views.
		if !clock.Sleep(ctx, reportPace) {
			return ctx.Err()
		}
	}
}

// awaitLoss returns once the warehouse lacks a batch that this node has stored. Without a new record, nothing else would show that.
func awaitLoss(ctx context.Context, stager *stage.Stager) error {
	for {
		if !clock.Sleep(ctx, lossPace) {
			return ctx.Err()
		}
		if err := stager.Refresh(ctx); errors.Is(err, warehouse.ErrStale) {
			return err
		}
	}
}

// hearFromHelpers returns when to ask again, or 0 if the applier waits for no other node.
func (a *applier) hearFromHelpers(ctx context.Context) (time.Duration, error) {
	if !a.stager.AwaitsOthers(a.newest) {
		a.poll = 0
		return 0, nil
	}
	before := a.stager.Offsets()
	if err := a.stager.Refresh(ctx); err != nil {
		return 0, err
	}
	if a.poll = min(max(2*a.poll, firstPoll), lastPoll); !covers(before, a.stager.Offsets()) {
		a.poll = firstPoll
	}
	return a.poll, nil
}
