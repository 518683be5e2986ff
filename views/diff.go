package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// A Diff says how one version of a view differs from another.
type Diff = warehouse.Diff

// A DiffRequest names two versions of a view to compare.
type DiffRequest struct {
	Name     string
	From, To int
	// Key pairs rows up. If it is empty, one is inferred where possible.
	Key []string
	// Samples is how many rows to show of each kind of difference.
	Samples int
	// Timeout bounds the wait for the versions to reach one checkpoint, and is 30 seconds if zero.
	Timeout time.Duration
}

// Diff compares two versions at the same checkpoint of the sources that they share.
// The one that gets there first waits for the other. Both go on during the comparison itself.
func (m *Manager) Diff(ctx context.Context, request DiffRequest) (diff Diff, err error) {
	timeout := cmp.Or(request.Timeout, 30*time.Second)
	deadline := time.Now().Add(timeout)
	leave, err := warehouse.EnterCallerLane(ctx, timeout)
	if err != nil {
		return diff, err
	}
	defer leave()
	var (
		specs  [2]warehouse.Spec
		inputs [2][]job.Input
		places [2]*site
		paused string
		clock  bool
	)
	for side, number := range []int{request.From, request.To} {
		version, err := m.findOne(request.Name, number)
		if err != nil {
			return diff, err
		}
		// Catching up comes first, or one version would stand still for as long as the other is behind.
		if version.Paused {
			paused = version.Name()
		} else if err := m.awaitCaughtUp(ctx, version, timeout/3); err != nil {
			return diff, err
		}
		if places[side], err = m.site(ctx, version.Warehouse); err != nil {
			return diff, err
		}
		planned, tables, err := job.Plan(ctx, m.lake, places[side].Warehouse, version)
		if err != nil {
			return diff, refused(fmt.Errorf("views.%s: %w", version.Name(), err))
		}
		specs[side], inputs[side], clock = version.Spec(), tables, clock || planned.ReadsClock
	}
	meeting, err := warehouse.Convene(ctx, [2]*warehouse.Warehouse{places[0].Warehouse, places[1].Warehouse}, specs)
	if err != nil {
		return diff, err
	}
	defer meeting.Close()
	if paused != "" {
		deadline = time.Now()
	}
	switch err := job.Meet(ctx, m.lake, meeting, inputs, time.Until(deadline)); {
	case errors.Is(err, job.ErrNotMet) && paused != "":
		return diff, streams.Refuse("views.%s is paused at another checkpoint; run `datasponge view resume %s`", paused, request.Name)
	case errors.Is(err, job.ErrNotMet):
		return diff, streams.Refuse("%w within %s; see `datasponge status`, or give a longer --timeout", err, timeout)
	case err != nil:
		return diff, refused(err)
	}
	diff, err = meeting.Diff(ctx, request.Key, request.Samples)
	if clock {
		diff.Warnings = append(diff.Warnings, "a version reads the clock, so rows may differ only because the two were refreshed at different times")
	}
	if sources := unsharedSources(inputs); len(sources) > 0 {
		diff.Warnings = append(diff.Warnings, fmt.Sprintf(
			"the versions have no checkpoint in common for %s, so rows may differ only because changes are on their way", strings.Join(sources, ", ")))
	}
	return diff, refused(err)
}

// unsharedSources returns the sources that only one version reads, if each has some. They may hold the same data.
func unsharedSources(inputs [2][]job.Input) []string {
	sources := map[string]bool{}
	for side, own := range inputs {
		before := len(sources)
		for _, input := range own {
			if !slices.ContainsFunc(inputs[1-side], func(other job.Input) bool { return other.Source == input.Source }) {
				sources[input.Source] = true
			}
		}
		if len(sources) == before {
			return nil
		}
	}
	return slices.Sorted(maps.Keys(sources))
}
