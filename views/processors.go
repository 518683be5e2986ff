package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// A Go processor's version has two jobs, each on its own board. One runs the code, and writes its
// rows to a table in Kafka. The other is an ordinary view of that table.

// AddProcessors stores a version for each Go processor that has none yet, and lets Run run them,
// with their caches in dir. Call it before Run, and again after an error that is no *streams.Refusal.
func (m *Manager) AddProcessors(ctx context.Context, dir string, processors ...*streams.Processor) error {
	m.processorDir, m.code = dir, map[string]*streams.Processor{}
	// A view's lowest version is its first, and so is promoted.
	byVersion := func(a, b *streams.Processor) int { return a.Outline().Version - b.Outline().Version }
	for _, code := range slices.SortedFunc(slices.Values(processors), byVersion) {
		outline := code.Outline()
		name := job.Definition{View: outline.Name, Version: job.Version{Number: outline.Version}}.Name()
		err := checkName(outline.Name)
		if m.code[name] != nil {
			err = streams.Refuse("two processors have this name and version; give one the next version")
		}
		if m.code[name] = code; err == nil {
			err = m.views.Update(ctx, outline.Name, func(present *view) (*view, error) { return m.withProcessor(present, code) })
		}
		if err != nil {
			return fmt.Errorf("add processor %s: %w", name, err)
		}
	}
	return nil
}

func (m *Manager) withProcessor(stored *view, code *streams.Processor) (*view, error) {
	outline := code.Outline()
	if stored == nil {
		stored = &view{Name: outline.Name, Promoted: outline.Version}
	}
	place := stored.home()
	if outline.Warehouse != "" {
		place = storedName(outline.Warehouse)
	}
	if !slices.ContainsFunc(stored.Versions, func(v job.Version) bool { return v.Number == outline.Version }) {
		stored.Versions = append(stored.Versions, job.Version{Number: outline.Version, ID: streams.NewID(), Created: time.Now().UTC(), Warehouse: place})
		slices.SortFunc(stored.Versions, func(a, b job.Version) int { return a.Number - b.Number })
		stored.Last = max(stored.Last, outline.Version)
	}
	version := &stored.Versions[slices.IndexFunc(stored.Versions, func(v job.Version) bool { return v.Number == outline.Version })]
	if version.Processor == nil && version.SQL != "" {
		return nil, streams.Refuse("that version of the view is SQL; give the processor version %d", stored.Last+1)
	}
	if outline.Warehouse != "" && version.Warehouse != place {
		return nil, streams.Refuse("that version is in warehouse %s; to move it, give the processor version %d", shownName(version.Warehouse), stored.Last+1)
	}
	before := *version
	if version.Describe(m.lake, code); !reflect.DeepEqual(before, *version) {
		version.Revision++
	}
	return stored, nil
}

// workProcessor runs both jobs of a Go processor.
func (m *Manager) workProcessor(ctx context.Context, d job.Definition) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	jobs.Go(func() {
		m.workOn(ctx, m.processors, d, func(ctx context.Context, j job.Job) error {
			code := m.code[d.Name()]
			if code == nil {
				return fmt.Errorf("this build of datasponge lacks its Go processor; run a build that has it, or drop it with `datasponge view drop %s --version %d`", d.View, d.Number)
			}
			return j.Process(ctx, code, filepath.Join(m.processorDir, d.Name()))
		})
	})
	// A rebuild gives the output a new topic, and that is what rebuilds the table.
	table := d
	table.Rebuilds = 0
	m.workOn(ctx, m.board, table, func(ctx context.Context, j job.Job) error {
		history := m.lake.History(d.Processor.Source)
		if err := m.lake.Await(ctx, func() (bool, error) { return history.Newest().Number > 0, nil }); err != nil {
			return err
		}
		return j.Run(ctx)
	})
}

func (m *Manager) cleanUpProcessor(ctx context.Context, d job.Definition) error {
	return errors.Join(m.lake.PurgeProcessor(ctx, d.View, d.Number), m.lake.Group(d.View, d.Number).Output().Delete(ctx), m.processors.Forget(ctx, d.Name()))
}

func (m *Manager) removeCaches(d job.Definition) error {
	if d.Processor == nil || m.processorDir == "" {
		return nil
	}
	return os.RemoveAll(filepath.Join(m.processorDir, d.Name()))
}

// processorsBeneath returns the Go processors whose output a version reads. A processor reads its own.
func (m *Manager) processorsBeneath(d job.Definition) []job.Definition {
	var found []job.Definition
	inputs := m.inputsOf(d)
	for _, name := range append(d.ViewsBeneath(), d.View) {
		stored, _ := m.views.Get(name)
		for _, other := range stored.definitions() {
			if other.Processor != nil && inputs[other.Processor.Source] != nil {
				found = append(found, other)
			}
		}
	}
	return found
}

// describeProcessors makes a status tell of the Go code beneath it, and of the tables which that reads.
func (m *Manager) describeProcessors(status *Status, d job.Definition) {
	for _, beneath := range m.processorsBeneath(d) {
		code := m.reportedStatus(m.processors, beneath)
		status.Inputs = maps.Clone(status.Inputs)
		delete(status.Inputs, beneath.Processor.Source)
		for source, tables := range beneath.Processor.Reads {
			status.addInputs(source, slices.Collect(maps.Keys(tables))...)
		}
		status.LagRecords, status.LagSeconds = status.LagRecords+code.LagRecords, max(status.LagSeconds, code.LagSeconds)
		switch {
		case beneath.ID == d.ID:
			status.SQL, status.Strategy = "", job.Go
			if code.State != job.Running && (code.State != job.Paused || status.State != job.Starting) {
				status.State, status.Fault, status.Progress = code.State, code.Fault, code.Progress
			}
		case code.State == job.Held || code.State == job.Paused:
			status.Warnings = append(slices.Clip(status.Warnings), fmt.Sprintf("%s is %s, so this view gets no changes from it", code.Table, code.State))
			if status.State == job.Running {
				status.State = "stale"
			}
		}
	}
}

func explainProcessor(d job.Definition) Explanation {
	explanation := Explanation{
		Name: d.View, Version: d.Number, Strategy: job.Go, Stages: []warehouse.Stage{}, Inputs: map[string][]string{},
		Reason: "a Go processor folds each change into its key's state, and makes that key's rows again",
	}
	for source, tables := range d.Processor.Reads {
		for table, columns := range tables {
			explanation.Inputs[plan.Ref{Source: source, Table: table}.String()] = columns
		}
	}
	return explanation
}
