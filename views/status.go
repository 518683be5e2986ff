package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A Status is the definition and state of one version of a view.
type Status struct {
	Request
	Version  int    `json:"version"`
	Promoted bool   `json:"promoted"`
	Table    string `json:"table" doc:"The version's name in the warehouse"`
	Group    string `json:"group" doc:"The version's Kafka consumer group"`
	State    string `json:"state" doc:"starting, loading, rebuilding, running, stale, paused or held"`
	Strategy string `json:"strategy,omitempty" doc:"delta, keyed or full, or go for a Go processor"`
	// Reads names the versions of other views that the SQL is pinned to.
	Reads []string `json:"reads,omitempty"`
	// Inputs names, for each source, the tables that the version reads, through other views too.
	Inputs     map[string][]string `json:"inputs,omitempty"`
	LagRecords int64               `json:"lag_records" doc:"Ledger offsets not yet applied"`
	LagSeconds float64             `json:"lag_seconds" doc:"Age of the oldest ledger change not yet applied"`
	Progress   float64             `json:"progress" doc:"From 0 to 1 during a load or rebuild, and 1 otherwise"`
	Fault      string              `json:"fault,omitempty" doc:"The cause and the cure"`
	Warnings   []string            `json:"warnings,omitempty"`
	Publishing *Publishing         `json:"publishing,omitempty" doc:"Set for the promoted version of a published view"`
}

// addInputs needs Inputs to be the status's own.
func (s *Status) addInputs(source string, tables ...string) {
	s.Inputs[source] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Inputs[source], tables))))
}

// Names lists the views.
func (m *Manager) Names() []string {
	var names []string
	for _, stored := range m.views.All() {
		names = append(names, stored.Name)
	}
	return names
}

// List returns the status of every version of every view.
func (m *Manager) List() []Status {
	statuses := []Status{}
	for _, stored := range m.views.All() {
		for _, definition := range stored.definitions() {
			statuses = append(statuses, m.statusOf(definition))
		}
	}
	return statuses
}

// Show returns the status of one version of a view, or of all for 0.
func (m *Manager) Show(name string, number int) ([]Status, error) {
	definitions, err := m.find(name, number)
	statuses := make([]Status, len(definitions))
	for i, definition := range definitions {
		statuses[i] = m.statusOf(definition)
	}
	return statuses, err
}

func (m *Manager) statusOf(d job.Definition) Status {
	status := m.reportedStatus(m.board, d)
	m.describeProcessors(&status, d)
	m.describeHistories(&status)
	m.describePins(&status, d.Pins)
	m.describePublishing(&status, d)
	return status
}

func (m *Manager) reportedStatus(board streams.Board[job.Report], d job.Definition) Status {
	status := Status{
		Request: requestOf(d),
		Version: d.Number, Promoted: d.Promoted, Table: "views." + d.Name(), Group: m.lake.Group(d.View, d.Number).Name(),
		State: job.Starting, Inputs: m.inputsOf(d),
	}
	status.Warehouse = shownName(d.Warehouse)
	report, _ := board.Report(d.Name())
	if report.ID != d.ID {
		return status
	}
	status.Strategy, status.Warnings = report.Strategy, report.Warnings
	if report.Revision >= d.Revision {
		status.State, status.Fault, status.Progress = report.State, report.Fault, report.Progress
		if status.State != job.Loading && status.State != job.Rebuilding {
			status.Progress = 1
		}
	}
	if len(report.Inputs) > 0 {
		// The SQL may spell a table with its default schema, and a source's status never does.
		status.Inputs = map[string][]string{}
	}
	for _, input := range report.Inputs {
		if !slices.Contains(status.Inputs[input.Source], input.Table) {
			status.Inputs[input.Source] = append(status.Inputs[input.Source], input.Table)
		}
		records, since := m.lagOf(input, report.CurrentAt)
		if status.LagRecords += records; records > 0 {
			status.LagSeconds = max(status.LagSeconds, time.Since(since).Seconds())
		}
	}
	return status
}

// lagOf works lag out from the ledger, so that it keeps growing for a view that is held or paused.
func (m *Manager) lagOf(input job.InputReport, currentAt time.Time) (records int64, since time.Time) {
	first := true
	reached, found := m.lake.History(input.Source).Find([]string{input.Table}, func(checkpoint streams.Checkpoint) bool {
		var behind int64
		for partition, end := range checkpoint.Tables[input.Table].Ends {
			if partition < len(input.Applied) {
				behind += max(end-input.Applied[partition], 0)
			}
		}
		if first {
			records, first = behind, false
		}
		return behind == 0
	})
	if found && reached.Superseded.After(currentAt) {
		return records, reached.Superseded
	}
	return records, currentAt
}

// inputsOf reads a version's tables from its SQL, so that they are known before it first runs.
func (m *Manager) inputsOf(d job.Definition) map[string][]string {
	if known, found := m.inputs.Load(d.ID); found {
		return known.(map[string][]string)
	}
	inputs := map[string][]string{}
	texts := []string{d.SQL}
	for _, pin := range d.Pins {
		texts = append(texts, pin.SQL)
	}
	for _, sql := range texts {
		query, err := plan.Parse(sql)
		if err != nil {
			continue
		}
		for _, ref := range query.Refs() {
			if ref.Source != plan.Views && !slices.Contains(inputs[ref.Source], ref.Table) {
				inputs[ref.Source] = append(inputs[ref.Source], ref.Table)
			}
		}
	}
	m.inputs.Store(d.ID, inputs)
	return inputs
}

// Wait returns once the versions show the ledger's newest consistent checkpoints.
func (m *Manager) Wait(ctx context.Context, versions []Status) error {
	var histories []string
	waiting, processors, jobs := map[string]job.Definition{}, map[string]job.Definition{}, m.jobs()
	for _, status := range versions {
		name := job.Definition{View: status.Name, Version: job.Version{Number: status.Version}}.Name()
		if definition, exists := jobs[name]; exists {
			waiting[name], histories = definition, append(histories, m.inputsOf(definition)[streams.HistorySource]...)
			for _, beneath := range m.processorsBeneath(definition) {
				processors[beneath.Name()] = beneath
			}
		}
	}
	if err := m.lake.Archive().AwaitHistories(ctx, histories); err != nil {
		return err
	}
	if err := m.ask(ctx, m.processors, processors); err != nil {
		return err
	}
	return m.ask(ctx, m.board, waiting)
}

var errPublishing = errors.New("the publishing")

// ask returns once the jobs on a board have caught up.
func (m *Manager) ask(ctx context.Context, board streams.Board[job.Report], waiting map[string]job.Definition) error {
	// An answer from a job that is about to be replaced does not count, and it is asked again.
	for len(waiting) > 0 {
		err := board.Ask(ctx, slices.Collect(maps.Keys(waiting)), func(name string, answer job.Report) error {
			definition := waiting[name]
			if answer.ID == definition.ID && (answer.Revision < definition.Revision || answer.Publication != definition.PublicationRevision()) {
				return nil
			}
			delete(waiting, name)
			switch answer.State {
			case job.Paused:
				return fmt.Errorf("view %s is paused; run `datasponge view resume %s`", name, definition.View)
			case job.Held:
				return fmt.Errorf("view %s is held at its last good rows: %s", name, answer.Fault)
			}
			if fault := answer.Publishing.Fault; fault != "" {
				return fmt.Errorf("%w of view %s is held: %s", errPublishing, definition.View, fault)
			}
			return nil
		})
		if err != nil {
			return err
		}
		jobs := m.jobs()
		for name, definition := range waiting {
			if waiting[name] = jobs[name]; jobs[name].ID != definition.ID {
				delete(waiting, name)
			}
		}
	}
	return nil
}
