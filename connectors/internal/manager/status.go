package manager

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/data-sponge/datasponge/connectors/internal/capture"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
)

// A Status is a source's definition, without its password, and its state.
type Status struct {
	Name             string                `json:"name"`
	URL              string                `json:"url" doc:"Without the password"`
	Options          definition.Options    `json:"options"`
	State            string                `json:"state" doc:"starting, loading, running, paused or held"`
	Fault            string                `json:"fault,omitempty" doc:"The cause and the cure"`
	Warnings         []string              `json:"warnings,omitempty"`
	RetainedLogBytes int64                 `json:"retained_log_bytes" doc:"How much log the source keeps for us"`
	Tables           []capture.TableReport `json:"tables"`
}

// Names lists the sources.
func (m *Manager) Names() []string {
	var names []string
	for _, source := range m.sources.All() {
		names = append(names, source.Name)
	}
	return names
}

// List returns the status of every source.
func (m *Manager) List() []Status {
	statuses := []Status{}
	for _, source := range m.sources.All() {
		statuses = append(statuses, m.statusOf(source))
	}
	return statuses
}

// Status returns the status of one source.
func (m *Manager) Status(name string) (Status, error) {
	source, exists := m.sources.Get(name)
	if !exists {
		return Status{}, m.unknown(name)
	}
	return m.statusOf(source), nil
}

func (m *Manager) statusOf(source definition.Source) Status {
	status := Status{Name: source.Name, URL: source.URL, Options: source.Options, State: capture.Starting, Tables: []capture.TableReport{}}
	report, _ := m.board.Report(source.Name)
	if report.ID == source.ID {
		status.Tables = append(status.Tables, report.Tables...)
		if report.Revision >= source.Revision {
			status.State, status.Fault = report.State, report.Fault
		}
	}
	guarded, _ := m.guards.Report(source.Name)
	if status.RetainedLogBytes = guarded.RetainedBytes; status.State != capture.Held {
		status.Warnings = guarded.Warnings
	}
	return status
}

// Wait returns once the ledger has all that the sources had committed when it was called.
// For each source, wanted names the tables whose faults count, and nil stands for all.
func (m *Manager) Wait(ctx context.Context, wanted map[string][]string) error {
	revisions := map[string]int{}
	for name := range wanted {
		source, exists := m.sources.Get(name)
		if !exists {
			return m.unknown(name)
		}
		revisions[name] = source.Revision
	}
	// An answer from a job that is about to be replaced does not count, and it is asked again.
	for len(revisions) > 0 {
		err := m.board.Ask(ctx, slices.Collect(maps.Keys(revisions)), func(name string, answer capture.Report) error {
			if answer.Revision < revisions[name] {
				return nil
			}
			delete(revisions, name)
			return obstacle(name, answer, wanted[name])
		})
		if err != nil {
			return err
		}
		maps.DeleteFunc(revisions, func(name string, _ int) bool {
			_, exists := m.sources.Get(name)
			return !exists
		})
	}
	return nil
}

// Obstacle returns what, by their last reports, keeps the tables in wanted from being captured.
func (m *Manager) Obstacle(wanted map[string][]string) error {
	for name, tables := range wanted {
		report, _ := m.board.Report(name)
		if err := obstacle(name, report, tables); err != nil {
			return err
		}
	}
	return nil
}

func obstacle(name string, answer capture.Report, tables []string) error {
	switch answer.State {
	case capture.Paused:
		return fmt.Errorf("source %s is paused; run `datasponge source resume %[1]s`", name)
	case capture.Held:
		return fmt.Errorf("source %s is held: %s", name, answer.Fault)
	}
	for _, table := range answer.Tables {
		if table.Fault != "" && (tables == nil || slices.Contains(tables, table.Name)) {
			return fmt.Errorf("table %s.%s is held: %s", name, table.Name, table.Fault)
		}
	}
	return nil
}
