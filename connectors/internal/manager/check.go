package manager

import (
	"context"
	"fmt"
	"strings"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/streams"
)

// A Verdict is what a check of a source found.
type Verdict struct {
	// Ready is true if capture could start as asked.
	Ready    bool               `json:"ready"`
	Tables   []PlannedTable     `json:"tables"`
	Findings []contract.Finding `json:"findings"`
}

// A PlannedTable is how a table would be captured.
type PlannedTable struct {
	Name string   `json:"name"`
	Key  []string `json:"key"`
	Rows int64    `json:"rows" doc:"An estimate"`
	Mode string   `json:"mode"`
	Why  string   `json:"why"`
}

// Check tells whether and how a source could be captured. It changes nothing.
func (m *Manager) Check(ctx context.Context, address definition.Address, options definition.Options) (Verdict, error) {
	source := definition.Source{Name: "check", Options: options}
	if err := source.SetAddress(address, m.lake.Seal); err != nil {
		return Verdict{}, err
	}
	return m.check(ctx, source)
}

func (m *Manager) check(ctx context.Context, source definition.Source) (Verdict, error) {
	if _, err := source.Timing(); err != nil {
		return Verdict{}, err
	}
	_, opened, err := m.open(ctx, source)
	if err != nil {
		return Verdict{}, streams.Refuse("%w", err)
	}
	defer opened.Close()
	offered, err := opened.Tables(ctx)
	if err != nil {
		return Verdict{}, streams.Refuse("%w", err)
	}
	if err := source.CheckNames(offered); err != nil {
		return Verdict{}, streams.Refuse("%s", err.Error())
	}
	verdict := Verdict{Tables: []PlannedTable{}, Findings: []contract.Finding{}}
	var tables []contract.Table
	_, canPoll := opened.(contract.Poller)
	for _, choice := range source.Choose(offered, canPoll) {
		tables = append(tables, choice.Table)
		verdict.Tables = append(verdict.Tables, PlannedTable{choice.Name, choice.Table.Key, choice.Table.Rows, choice.Mode, choice.Why})
	}
	if checker, can := opened.(contract.Checker); can {
		findings, err := checker.Check(ctx, tables)
		if err != nil {
			return Verdict{}, streams.Refuse("%w", err)
		}
		verdict.Findings = append(verdict.Findings, findings...)
	}
	verdict.Ready = len(verdict.Findings) == 0
	return verdict, nil
}

// admit refuses a source that is not ready, with all that it lacks.
func (m *Manager) admit(ctx context.Context, source definition.Source) error {
	verdict, err := m.check(ctx, source)
	if err != nil || verdict.Ready {
		return err
	}
	var list strings.Builder
	for _, finding := range verdict.Findings {
		fmt.Fprintf(&list, "\n  -- %s\n  %s", finding.Cause, finding.Cure)
	}
	return streams.Refuse("the source is not ready; do this, or leave the tables out with --tables:%s", list.String())
}
