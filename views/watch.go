package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

const (
	watchPace = 3 * time.Second
	// sitePace is how soon a node takes up a warehouse that was added, changed or removed, if no command has it do so.
	sitePace = time.Second
)

// watch has a loop of its own look after each warehouse.
func (m *Manager) watch(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	ticker := time.NewTicker(sitePace)
	defer ticker.Stop()
	for watched := map[string]*site{}; ; {
		for _, place := range slices.Concat(m.places(), slices.Collect(maps.Keys(watched))) {
			// Its jobs and status report why a warehouse cannot be opened.
			if at, err := m.site(ctx, place); err != nil {
				delete(watched, place)
			} else if watched[place] != at {
				watched[place] = at
				loops.Go(func() { _ = at.during(ctx, m.watchSite) })
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// watchSite looks after what no record would bring to light: an idle view whose tables were emptied or
// restored, and what a warehouse has that no running job would put right.
func (m *Manager) watchSite(ctx context.Context, at *site) error {
	ticker := time.NewTicker(watchPace)
	defer ticker.Stop()
	var last, lastPlan string
	for tidy, away := false, true; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		// A failure gives an empty survey, and the jobs then report its cause.
		survey, err := at.Survey(ctx)
		if survey != last {
			last, tidy = survey, false
			at.alarm.Raise()
		}
		if placements := m.placements(); placements != lastPlan {
			lastPlan, tidy = placements, false
		}
		if away && err == nil {
			m.wakeHeld(ctx, at)
		}
		if away = err != nil; !away && !tidy {
			tidy = m.tidy(ctx, at)
		}
	}
}

// placements returns a text that changes when a view moves, or a version in another warehouse than the promoted one is dropped.
func (m *Manager) placements() string {
	var text strings.Builder
	for _, stored := range m.views.All() {
		if places := placesOf(stored.definitions()); len(places) > 1 || stored.home() != "" {
			fmt.Fprintln(&text, stored.Name, stored.home(), places)
		}
	}
	return text.String()
}

// wakeHeld cuts short the rest of the jobs that failed while their warehouse was away.
func (m *Manager) wakeHeld(ctx context.Context, at *site) {
	var held []string
	for _, definition := range m.versionsAt(at.Name) {
		if report, _ := m.board.Report(definition.Name()); report.State == job.Held && report.Generation == 0 {
			held = append(held, definition.Name())
		}
	}
	// The request is all that counts, and no answer.
	ctx, cancel := context.WithTimeout(ctx, watchPace)
	defer cancel()
	_ = m.board.Ask(ctx, held, func(string, job.Report) error { return nil })
}

// tidy reports whether it has left nothing to do.
func (m *Manager) tidy(ctx context.Context, at *site) bool {
	// Setup refuses another lake's warehouse. During a restore, its views are not defined yet.
	if at.Setup(ctx, m.lake.ID()) != nil || m.lake.Restoring() {
		return false
	}
	present, err := at.Versions(ctx)
	if err != nil {
		return false
	}
	var warnings []string
	for _, spec := range present {
		if err := m.tidyVersion(ctx, at, spec); err != nil && !slices.Contains(warnings, err.Error()) {
			warnings = append(warnings, err.Error())
		}
	}
	rolesWarning, err := at.TendRoles(ctx)
	done := len(warnings) == 0 && err == nil
	if rolesWarning != "" {
		warnings = append(warnings, inWarehouse(at.Name, errors.New(rolesWarning)).Error())
	}
	at.leftovers.Store(&warnings)
	return done
}

func (m *Manager) tidyVersion(ctx context.Context, at *site, spec warehouse.Spec) error {
	belongs := func(stored view) bool {
		version := stored.version(spec.Version)
		return version != nil && version.Warehouse == at.Name
	}
	stored, defined := m.views.Get(spec.Name)
	if defined && stored.home() != at.Name {
		if err := m.unname(ctx, at, spec.Name); err != nil {
			return leftBehind(spec.Name, at.Name, err)
		}
	}
	if belongs(stored) {
		if stored.Promoted != spec.Version || !stored.version(spec.Version).Paused {
			return nil
		}
		return at.Expose(ctx, spec, true, func(ctx context.Context) (bool, error) {
			latest, _, err := m.views.Latest(ctx, spec.Name)
			return latest.Promoted == spec.Version, err
		})
	}
	// A definition is stored before its tables are made, so one that is missing now has been dropped.
	stored, defined, err := m.views.Latest(ctx, spec.Name)
	if err != nil || belongs(stored) {
		return err
	}
	name := fmt.Sprintf("views.%s_v%d", spec.Name, spec.Version)
	if err := at.Drop(ctx, spec.Name, !defined, spec.Version); err != nil {
		return inWarehouse(at.Name, fmt.Errorf("%s was dropped, but the warehouse still has its old rows: %w", name, err))
	}
	m.lake.Logger().Info("removed a dropped version that the warehouse still had", "table", name, "warehouse", shownName(at.Name))
	return nil
}

// Warnings says what the warehouses show that they should not.
func (m *Manager) Warnings() (all []string) {
	m.sites.mu.Lock()
	defer m.sites.mu.Unlock()
	for _, place := range slices.Sorted(maps.Keys(m.sites.open)) {
		if warnings := m.sites.open[place].leftovers.Load(); warnings != nil {
			all = append(all, *warnings...)
		}
	}
	return all
}
