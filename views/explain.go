package views

import (
	"context"

	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// An Explanation says how a version is kept current.
type Explanation struct {
	Name     string              `json:"name"`
	Version  int                 `json:"version"`
	Strategy string              `json:"strategy" doc:"delta, keyed or full: that of the costliest stage. go for a Go processor"`
	Reason   string              `json:"reason"`
	Rewrite  string              `json:"rewrite,omitempty" doc:"How to avoid full, where there is a way"`
	Stages   []warehouse.Stage   `json:"stages"`
	Inputs   map[string][]string `json:"inputs" doc:"The columns that are kept of each table"`
	Warnings []string            `json:"warnings,omitempty"`
	Compiled string              `json:"compiled,omitempty" doc:"The query that an object's shape was compiled to"`
}

// Explain plans one version, or the promoted one for 0.
func (m *Manager) Explain(ctx context.Context, name string, number int) (Explanation, error) {
	definitions, err := m.find(name, m.orPromoted(name, number))
	if err != nil {
		return Explanation{}, err
	}
	if definitions[0].Processor != nil {
		return explainProcessor(definitions[0]), nil
	}
	return m.explain(ctx, definitions[0])
}

// ExplainQuery tells how a view of a query would be kept current, and makes none.
func (m *Manager) ExplainQuery(ctx context.Context, sql string) (Explanation, error) {
	pins, err := m.pinInScope(ctx, Request{SQL: sql})
	if err != nil {
		return Explanation{}, refused(err)
	}
	// Planning needs a name, and stores nothing under it.
	explanation, err := m.explain(ctx, job.Definition{View: "query", Version: job.Version{Number: 1, SQL: sql, Pins: pins}})
	explanation.Name, explanation.Version = "", 0
	return explanation, err
}

func (m *Manager) explain(ctx context.Context, definition job.Definition) (Explanation, error) {
	planned, _, err := m.plan(ctx, definition)
	if err != nil {
		return Explanation{}, refused(err)
	}
	explanation := Explanation{definition.View, definition.Number, planned.Strategy, planned.Reason, planned.Rewrite, planned.Stages, map[string][]string{}, planned.Warnings, ""}
	if definition.Object != nil {
		explanation.Compiled = definition.SQL
	}
	for _, input := range planned.Inputs {
		explanation.Inputs[input.Ref.String()] = input.Columns
	}
	return explanation, nil
}
