package views

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// QueryAsOf is Query on the tables as they were at the last consistent point up to a time.
// A view stands for its query of today.
func (m *Manager) QueryAsOf(ctx context.Context, sql string, moment time.Time, limit int, timeout time.Duration) (*Rows, error) {
	pins, err := m.pinInScope(ctx, Request{SQL: sql})
	if err != nil {
		return nil, refused(err)
	}
	inlined, err := job.Version{SQL: sql, Pins: pins}.Inline()
	if err != nil {
		return nil, refused(err)
	}
	query, err := plan.Parse(inlined.SQL)
	if err != nil {
		return nil, refused(inlined.Trace(err))
	}
	at, err := m.siteOfPins(ctx, pins)
	if err != nil {
		return nil, err
	}
	rows, err := job.TryAsOf(ctx, m.lake, at.Warehouse, query, moment, limit, timeout)
	return rows, refused(inlined.Trace(err))
}

// describeHistories makes a status tell of the tables whose history it reads, and of any trouble with that.
func (m *Manager) describeHistories(status *Status) {
	names := status.Inputs[streams.HistorySource]
	if names == nil {
		return
	}
	status.Inputs = maps.Clone(status.Inputs)
	delete(status.Inputs, streams.HistorySource)
	for _, name := range names {
		source, table, _ := strings.Cut(name, ".")
		status.addInputs(source, table)
		warnings, fault := m.lake.Archive().HistoryTrouble(name)
		if status.Warnings = slices.Concat(status.Warnings, warnings); fault != nil && status.Fault == "" && status.State != job.Paused {
			status.State, status.Fault = job.Held, fault.Error()
		}
	}
}
