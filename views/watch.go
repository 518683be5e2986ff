package views

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

const watchPace = 3 * time.Second

// watch looks after what no record would bring to light: an idle view whose tables were emptied or
// restored, and what a restored warehouse has that no running job would put right.
func (m *Manager) watch(ctx context.Context) {
	ticker := time.NewTicker(watchPace)
	defer ticker.Stop()
	var last string
	for tidy := false; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		// A failure gives an empty survey, and the jobs then report its cause.
		survey, err := m.warehouse.Survey(ctx)
		if survey != last {
			last, tidy = survey, false
			m.alarm.Raise()
		}
		if err == nil && !tidy {
			tidy = m.tidy(ctx)
		}
	}
}

// tidy reports whether it has left nothing to do.
func (m *Manager) tidy(ctx context.Context) bool {
	// Setup refuses another lake's warehouse. During a restore, its views are not defined yet.
	if m.warehouse.Setup(ctx, m.lake.ID()) != nil || m.lake.Restoring() {
		return false
	}
	present, err := m.warehouse.Versions(ctx)
	if err != nil {
		return false
	}
	var warnings []string
	for _, spec := range present {
		if err := m.tidyVersion(ctx, spec); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	m.leftovers.Store(&warnings)
	return len(warnings) == 0
}

func (m *Manager) tidyVersion(ctx context.Context, spec warehouse.Spec) error {
	find := func(stored view) int {
		return slices.IndexFunc(stored.Versions, func(v job.Version) bool { return v.Number == spec.Version })
	}
	stored, _ := m.views.Get(spec.Name)
	if at := find(stored); at >= 0 {
		if stored.Promoted != spec.Version || !stored.Versions[at].Paused {
			return nil
		}
		return m.warehouse.Expose(ctx, spec, true, func(ctx context.Context) (bool, error) {
			latest, _, err := m.views.Latest(ctx, spec.Name)
			return latest.Promoted == spec.Version, err
		})
	}
	// A definition is stored before its tables are made, so one that is missing now has been dropped.
	stored, defined, err := m.views.Latest(ctx, spec.Name)
	if err != nil || find(stored) >= 0 {
		return err
	}
	name := fmt.Sprintf("views.%s_v%d", spec.Name, spec.Version)
	if err := m.warehouse.Drop(ctx, spec.Name, !defined, spec.Version); err != nil {
		return fmt.Errorf("%s was dropped, but the warehouse still has its old rows: %w", name, err)
	}
	m.lake.Logger().Info("removed a dropped version that the warehouse still had", "table", name)
	return nil
}

// Warnings says what the warehouse shows that it should not.
func (m *Manager) Warnings() []string {
	if warnings := m.leftovers.Load(); warnings != nil {
		return *warnings
	}
	return nil
}
