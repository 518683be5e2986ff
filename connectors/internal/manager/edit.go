package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/streams"
)

func (m *Manager) password(source definition.Source) string {
	if source.Password == nil {
		return ""
	}
	password, _ := m.lake.Reveal(*source.Password)
	return password
}

// edit changes a stored source, and waits for its job to take that up.
func (m *Manager) edit(ctx context.Context, name string, change func(*definition.Source) error) (Status, error) {
	err := m.sources.Update(ctx, name, func(present *definition.Source) (*definition.Source, error) {
		if present == nil {
			return nil, m.unknown(name)
		}
		present.Revision++
		return present, change(present)
	})
	if err != nil {
		return Status{}, err
	}
	return m.started(ctx, name)
}

// Update checks and stores new options for a source, and a new address unless that is empty.
func (m *Manager) Update(ctx context.Context, name string, address definition.Address, options definition.Options) (Status, error) {
	present, exists := m.sources.Get(name)
	if !exists {
		return Status{}, m.unknown(name)
	}
	changed := present
	if address != (definition.Address{}) {
		address.URL = cmp.Or(address.URL, changed.URL)
		if err := m.setAddress(&changed, address); err != nil {
			return Status{}, err
		}
	}
	changed.Options = options
	if _, err := m.admit(ctx, changed); err != nil {
		return Status{}, err
	}
	return m.update(ctx, present, changed)
}

// update stores the address and options of a source that has been admitted.
func (m *Manager) update(ctx context.Context, present, changed definition.Source) (Status, error) {
	name, moved := present.Name, !present.SameDatabase(changed)
	// Once the change is stored, nothing would watch the old slot, and a paused source would never drop it.
	leavesLog := moved || present.MayUseLog() && !changed.MayUseLog()
	var leftover error
	if leavesLog {
		if _, err := m.SetPaused(ctx, name, true); err != nil {
			return Status{}, err
		}
		leftover = m.release(ctx, present)
	}
	status, err := m.edit(ctx, name, func(source *definition.Source) error {
		if moved {
			// No cursor or position holds in another database.
			source.ID = streams.NewID()
		}
		if leavesLog {
			source.Paused = present.Paused
		}
		source.URL, source.Password, source.Variable, source.Options = changed.URL, changed.Password, changed.Variable, changed.Options
		return nil
	})
	if leftover != nil {
		status.Warnings = append(status.Warnings, m.leftBehind(present, leftover).Error())
	}
	return status, err
}

// SetPaused stops or resumes capture.
func (m *Manager) SetPaused(ctx context.Context, name string, paused bool) (Status, error) {
	return m.edit(ctx, name, func(source *definition.Source) error {
		source.Paused = paused
		return nil
	})
}

// Resync has one table reconciled, or all of them if table is empty.
func (m *Manager) Resync(ctx context.Context, name, table string) (Status, error) {
	if table != "" {
		if _, err := m.Table(ctx, name, table); err != nil {
			return Status{}, err
		}
	}
	return m.edit(ctx, name, func(source *definition.Source) error {
		if source.Resyncs == nil {
			source.Resyncs = map[string]int{}
		}
		source.Resyncs[table]++
		return nil
	})
}

// Remove stops capture, drops what was set up in the source, and forgets it. Its topics stay,
// unless purge is set. With force, it goes on even if the source cannot be reached.
func (m *Manager) Remove(ctx context.Context, name string, purge, force bool) error {
	if source, exists := m.sources.Get(name); exists {
		// A paused job has let go of the source, and has a report for its clean-up to remove.
		if _, err := m.SetPaused(ctx, name, true); err != nil {
			return err
		}
		if err := m.archiveBeforePurge(ctx, name, purge); err != nil && !force {
			_, undoErr := m.SetPaused(ctx, name, source.Paused)
			return errors.Join(streams.Refuse("%w; mend that, or add --force to lose the changes that it lacks", err), undoErr)
		}
		if err := m.release(ctx, source); err != nil && !force {
			_, undoErr := m.SetPaused(ctx, name, source.Paused)
			return errors.Join(streams.Refuse("%w; try again, or add --force and drop them yourself", m.leftBehind(source, err)), undoErr)
		}
		if source.Kind != "" {
			if err := m.feeds.Forget(ctx, name); err != nil {
				return err
			}
		}
		if err := m.sources.Update(ctx, name, func(*definition.Source) (*definition.Source, error) { return nil, nil }); err != nil {
			return err
		}
		if err := m.board.Forgotten(ctx, name); err != nil {
			return err
		}
	} else if !purge || streams.CheckName("source", name) != nil {
		return m.unknown(name)
	} else if history := m.lake.History(name); history.Sync(ctx) == nil && history.Newest().Number == 0 {
		return errors.Join(m.unknown(name), m.lake.Purge(ctx, name))
	}
	if purge {
		return m.lake.Purge(ctx, name)
	}
	return nil
}

func (m *Manager) archiveBeforePurge(ctx context.Context, name string, purge bool) error {
	if !purge {
		return nil
	}
	return m.lake.Archive().CatchUp(ctx, name)
}

// SetAside puts an undecodable record on record, and has its table reconciled.
func (m *Manager) SetAside(ctx context.Context, topic string, partition int32, offset int64) (streams.Aside, error) {
	var topics []string
	for _, source := range m.sources.All() {
		history := m.lake.History(source.Name)
		if err := history.Sync(ctx); err != nil {
			return streams.Aside{}, err
		}
		for name, table := range history.Newest().Tables {
			if topics = append(topics, table.Topic); table.Topic != topic {
				continue
			}
			aside, err := m.lake.SetAside(ctx, table, partition, offset)
			if err == nil {
				_, err = m.Resync(ctx, source.Name, name)
			}
			return aside, err
		}
	}
	return streams.Aside{}, streams.Unknown("ledger topic", topic, topics, "`datasponge status` names the record that holds a view")
}

// Table returns a table's state in the source's newest checkpoint.
func (m *Manager) Table(ctx context.Context, source, table string) (streams.TableState, error) {
	if _, exists := m.sources.Get(source); !exists {
		return streams.TableState{}, m.unknown(source)
	}
	history := m.lake.History(source)
	if err := history.Sync(ctx); err != nil {
		return streams.TableState{}, err
	}
	tables := history.Newest().Tables
	state, found := tables[table]
	if !found {
		return state, streams.Unknown(fmt.Sprintf("table in %s named", source), table, slices.Sorted(maps.Keys(tables)), "`datasponge status` lists the tables")
	}
	return state, nil
}

func (m *Manager) unknown(name string) error {
	return streams.Unknown("source", name, m.Names(), "add it with `datasponge source add`")
}
