package manager

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/capture"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/streams"
)

// reserved names are schemas in a view's SQL that are no source.
var reserved = []string{"views", "events", "history"}

func checkName(name string) error {
	if slices.Contains(reserved, name) {
		return streams.Refuse("the name %q is reserved, as are %v; choose another", name, reserved)
	}
	return streams.CheckName("source", name)
}

// Add checks a source and stores it. It returns once its tables are registered.
// Adding the same source again changes nothing.
func (m *Manager) Add(ctx context.Context, name string, address definition.Address, options definition.Options) (Status, error) {
	if err := checkName(name); err != nil {
		return Status{}, err
	}
	source := definition.Source{Name: name, Options: options}
	if err := m.setAddress(&source, address); err != nil {
		return Status{}, err
	}
	if present, exists := m.sources.Get(name); exists && present.URL == source.URL {
		source.ID = present.ID
	}
	if _, err := m.admit(ctx, source); err != nil {
		return Status{}, err
	}
	return m.add(ctx, source)
}

// add stores a source that has been admitted.
func (m *Manager) add(ctx context.Context, source definition.Source) (Status, error) {
	name := source.Name
	source.ID, source.Revision = streams.NewID(), 1
	err := m.sources.Update(ctx, name, func(present *definition.Source) (*definition.Source, error) {
		if present == nil {
			return &source, nil
		}
		if present.URL != source.URL || !reflect.DeepEqual(present.Options, source.Options) || m.password(*present) != m.password(source) {
			return nil, streams.Refuse("there is another source named %q; change it with `datasponge source update %[1]s`, or choose another name", name)
		}
		return present, nil
	})
	if err != nil {
		return Status{}, err
	}
	status, err := m.started(ctx, name)
	if err != nil || status.State != capture.Held || len(status.Tables) > 0 {
		return status, err
	}
	// The check passed a moment ago, so the first failure is likely to pass too.
	patience, cancel := context.WithTimeout(ctx, registerPatience)
	defer cancel()
	if m.lake.Await(patience, func() (bool, error) {
		status, err = m.Status(name)
		return status.State != capture.Held, err
	}) != nil {
		return status, cmp.Or(err, ctx.Err(), fmt.Errorf("source %s is stored, but its tables are not registered yet; it is tried again by itself: %s", name, status.Fault))
	}
	return m.started(ctx, name)
}

const registerPatience = 10 * time.Second

// started waits until a source's job runs its present definition.
func (m *Manager) started(ctx context.Context, name string) (status Status, err error) {
	err = m.lake.Await(ctx, func() (bool, error) {
		status, err = m.Status(name)
		return status.State != capture.Starting, err
	})
	if err == nil {
		err = m.lake.History(name).Sync(ctx)
	}
	return status, err
}
