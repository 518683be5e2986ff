package capture

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/streams"
)

// The states of a source or table.
const (
	Starting    = "starting"
	Loading     = "loading"
	Reconciling = "reconciling"
	// CatchingUp is a table whose row store is being filled from the ledger.
	CatchingUp = "catching-up"
	Running    = "running"
	Paused     = "paused"
	Held       = "held"
)

// A Report is what a source's job says of itself.
type Report struct {
	// ID and Revision name the definition that the job runs.
	ID       string        `json:"definition_id,omitempty"`
	Revision int           `json:"definition_revision"`
	State    string        `json:"state"`
	Fault    string        `json:"fault,omitempty" doc:"The cause and the cure"`
	Tables   []TableReport `json:"tables"`
}

// A TableReport is one table's part of a Report.
type TableReport struct {
	Name    string `json:"name"`
	Topic   string `json:"topic"`
	Mode    string `json:"mode"`
	Why     string `json:"why" doc:"How the mode was chosen"`
	State   string `json:"state"`
	Rows    int64  `json:"rows" doc:"Rows in the ledger"`
	Changes int64  `json:"changes,omitempty" doc:"Changes committed since its capture last started"`
	// Scanned and Estimate give the progress of a scan, or in records that of catching up.
	Scanned   int64     `json:"scanned,omitempty"`
	Estimate  int64     `json:"estimate,omitempty"`
	CurrentAt time.Time `json:"current_at,omitzero" doc:"When the ledger last matched the source"`
	Fault     string    `json:"fault,omitempty" doc:"The cause and the cure"`
	Warning   string    `json:"warning,omitempty"`
	// LastRun and NextRun are for a table that is made from files.
	LastRun *contract.Run `json:"last_run,omitempty"`
	NextRun time.Time     `json:"next_run,omitzero"`
}

// report publishes the loop's state, and answers the requests that every table has served.
func (l *loop) report(ctx context.Context) error {
	served := l.discovered
	for _, t := range l.tables {
		served = min(served, l.servedBy(t))
	}
	now := time.Now()
	if served <= l.answered && now.Before(l.nextReport) {
		return nil
	}
	if served > l.answered || l.nextReport.IsZero() {
		// An answer says that the ledger has it all, and a first report that its tables are registered.
		l.notePosition(0)
		if err := l.commit(ctx); err != nil {
			return err
		}
	}
	l.Reporter.Answer(served, l.currentReport())
	l.answered, l.nextReport = max(served, l.answered), now.Add(reportPace)
	return nil
}

func (l *loop) currentReport() Report {
	report := Report{ID: l.Definition.ID, Revision: l.Definition.Revision, State: Running, Tables: make([]TableReport, 0, len(l.tables))}
	for _, name := range slices.Sorted(maps.Keys(l.tables)) {
		table := l.reportOf(l.tables[name])
		if table.State == Loading || table.State == CatchingUp {
			report.State = Loading
		}
		report.Tables = append(report.Tables, table)
	}
	return report
}

// reportCatchingUp says how far a table's row store has come, since the loop does nothing else meanwhile.
func (l *loop) reportCatchingUp(t *table, rows *rowstore.Table, records int64) {
	t.filling = &filling{rows: rows.Rows, done: records - recordsBetween(rows.Ends, t.state.Ends), records: records}
	l.Reporter.Report(l.currentReport())
	t.filling = nil
}

// A filling is the progress of catching up.
type filling struct{ rows, done, records int64 }

func recordsBetween(from, to []int64) (records int64) {
	for partition, end := range to {
		records += max(0, end-from[partition])
	}
	return records
}

// servedBy returns the newest request that a table has met, or has failed at.
func (l *loop) servedBy(t *table) streams.Ticket {
	if t.token != "" && !t.progress.Stale {
		return l.stream.served
	}
	if t.announced && !t.progress.Stale {
		return l.discovered
	}
	return t.served
}

func (l *loop) reportOf(t *table) TableReport {
	if t.token != "" && !t.progress.Stale {
		t.currentAt = l.stream.currentAt
	}
	if s := l.stream; t.Mode == definition.Log && s != nil && s.log == nil && time.Since(s.since) > 2*time.Second {
		t.waiting = "waiting for the source to open its log, which it does once the transactions that were writing have ended"
	} else if t.token != "" && !t.progress.Stale {
		t.waiting = ""
	}
	if t.announced && !t.progress.Stale {
		t.currentAt = t.edition.CurrentAt
	}
	report := TableReport{
		Name: t.Name, Topic: t.state.Topic, Mode: t.Mode, Why: cmp.Or(t.edition.Why, t.Why), State: Running,
		Changes: t.counted, LastRun: t.edition.LastRun, NextRun: t.edition.NextRun,
		CurrentAt: t.currentAt.UTC().Truncate(time.Second),
		Warning:   strings.Join(slices.DeleteFunc([]string{t.Warning, t.waiting, t.edition.Warning, t.progress.Break}, func(s string) bool { return s == "" }), "; "),
	}
	if t.rows != nil {
		report.Rows = t.rows.Rows
	}
	switch {
	case t.filling != nil:
		report.State, report.Rows, report.Scanned, report.Estimate = CatchingUp, t.filling.rows, t.filling.done, t.filling.records
	case t.fault != nil:
		report.State, report.Fault = Held, t.fault.Error()
	case t.edition.Fault != nil:
		report.State, report.Fault = Held, t.edition.Fault.Error()
	case !t.progress.Loaded:
		report.State = Loading
	case t.progress.Stale:
		report.State = Reconciling
	}
	if report.State == Loading || report.State == Reconciling {
		if t.look != nil {
			report.Scanned = t.look.Scanned
		}
		report.Estimate = max(t.Table.Rows, report.Scanned)
	}
	return report
}
