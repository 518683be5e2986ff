package views

import (
	"context"
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
)

// find returns a view's version of that number, or all its versions for 0.
func (m *Manager) find(name string, number int) ([]job.Definition, error) {
	stored, exists := m.views.Get(name)
	if !exists {
		return nil, streams.Unknown("view", name, m.Names(), "make it with `datasponge view create`")
	}
	definitions := slices.DeleteFunc(stored.definitions(), func(d job.Definition) bool { return number != 0 && d.Number != number })
	if len(definitions) == 0 {
		return nil, streams.Unknown("version", fmt.Sprintf("%s_v%d", name, number), nil, "`datasponge view list` shows the versions")
	}
	return definitions, nil
}

// edit changes the versions that find returns, and waits for their jobs to take that up.
func (m *Manager) edit(ctx context.Context, name string, number int, change func(*job.Version) error) (statuses []Status, err error) {
	err = m.views.Update(ctx, name, func(present *view) (*view, error) {
		if _, err := m.find(name, number); err != nil {
			return nil, err
		}
		for i := range present.Versions {
			if version := &present.Versions[i]; number == 0 || version.Number == number {
				version.Revision++
				if err := change(version); err != nil {
					return nil, err
				}
			}
		}
		return present, nil
	})
	if err != nil {
		return nil, err
	}
	err = m.lake.Await(ctx, func() (bool, error) {
		statuses, err = m.Show(name, number)
		return !slices.ContainsFunc(statuses, func(s Status) bool { return s.State == job.Starting }), err
	})
	return statuses, err
}

// SetPaused stops or resumes one version, or all for 0. Once it returns, a paused version's
// consumer group is empty.
func (m *Manager) SetPaused(ctx context.Context, name string, number int, paused bool) ([]Status, error) {
	return m.edit(ctx, name, number, func(version *job.Version) error {
		version.Paused = paused
		return nil
	})
}

// Rebuild starts to replay one version, or the promoted one for 0. Readers keep their rows.
func (m *Manager) Rebuild(ctx context.Context, name string, number int) ([]Status, error) {
	return m.edit(ctx, name, m.orPromoted(name, number), func(version *job.Version) error {
		version.Rebuilds++
		return nil
	})
}

func (m *Manager) orPromoted(name string, number int) int {
	if stored, _ := m.views.Get(name); number == 0 {
		return stored.Promoted
	}
	return number
}
