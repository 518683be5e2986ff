package manager

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/capture"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/feed"
	"github.com/data-sponge/datasponge/connectors/internal/netguard"
	"github.com/data-sponge/datasponge/streams"
)

// permitLife keeps a permit from being used much later, as after a restore.
const permitLife = time.Hour

// AllowAddresses lets HTTP sources reach link-local or metadata addresses, given as IPs or CIDR ranges. It must come before Run.
func (m *Manager) AllowAddresses(allowed []string) error {
	guard, err := netguard.New(allowed)
	if err == nil {
		m.feeds.Guard(guard)
		m.addresses = guard
	}
	return err
}

// setAddress also sets the source's kind. A user's own connector goes before ours.
func (m *Manager) setAddress(source *definition.Source, address definition.Address) error {
	if err := source.SetAddress(address, m.lake.Seal); err != nil {
		return err
	}
	parsed, err := url.Parse(source.URL)
	if source.Kind = ""; err == nil && !slices.ContainsFunc(m.connectors, func(c contract.Connector) bool { return slices.Contains(c.Schemes, parsed.Scheme) }) {
		source.Kind = feed.KindOf(parsed.Scheme)
	}
	if source.Kind == definition.Import && (source.URL != definition.ImportURL || source.Password != nil) {
		return streams.Refuse("a source of imported files has the URL %s, and no password; `datasponge import` makes one", definition.ImportURL)
	}
	return err
}

// checkSuccessor refuses a change that would leave a source's tables behind unawares.
func (m *Manager) checkSuccessor(source definition.Source) error {
	present, exists := m.sources.Get(source.Name)
	switch was, is := feed.TableOf(present), feed.TableOf(source); {
	case !exists:
	case present.Kind != source.Kind:
		return streams.Refuse("there is a source of another kind named %q; remove it first, or choose another name", source.Name)
	case source.ID != "" && source.Kind == definition.HTTP && was != is && source.Table == "":
		return streams.Refuse("this would rename the table %s to %s; add --table %[1]s to keep its name, or --table %[2]s", was, is)
	}
	return nil
}

func (m *Manager) sourceOfKind(ctx context.Context, name, kind, cure string) (definition.Source, error) {
	source, exists, err := m.sources.Latest(ctx, name)
	switch {
	case err != nil:
		return source, err
	case !exists:
		return source, m.unknown(name)
	case source.Kind != kind:
		return source, streams.Refuse("source %s %s", name, cure)
	}
	return m.governed(ctx, source), nil
}

const notHTTP = "is no HTTP source; use `datasponge import` for a file, and `datasponge wait` for a database"

// Fetch has an HTTP source fetch its file now, and returns once the ledger has that.
func (m *Manager) Fetch(ctx context.Context, name string, permit definition.Permit) (run contract.Run, err error) {
	if _, err := m.sourceOfKind(ctx, name, definition.HTTP, notHTTP); err != nil {
		return run, err
	}
	var number int
	status, err := m.edit(ctx, name, func(source *definition.Source) error {
		if number = source.Demand.Number + 1; source.Paused {
			return streams.Refuse("source %s is paused; run `datasponge source resume %[1]s`", name)
		}
		source.Demand = definition.Demand{Number: number, Permit: permit, Expires: time.Now().Add(permitLife).UTC()}
		return nil
	})
	if err != nil {
		return run, err
	}
	err = m.lake.Await(ctx, func() (bool, error) {
		if status, err = m.Status(name); err != nil || status.State == capture.Starting {
			return false, err
		}
		if len(status.Tables) == 1 && status.Tables[0].LastRun != nil && status.Tables[0].LastRun.Fetches >= number {
			if run = *status.Tables[0].LastRun; run.Outcome == contract.Failed {
				return false, streams.Refuse("the fetch changed nothing: %s", run.Fault)
			}
			return true, nil
		}
		if len(status.Tables) == 0 && status.State == capture.Running {
			return false, streams.Refuse("source %s captures no table; take away its --tables or --exclude-tables", name)
		}
		return false, obstacle(name, capture.Report{State: status.State, Fault: status.Fault, Tables: status.Tables}, nil)
	})
	return run, cmp.Or(err, m.lake.History(name).Sync(ctx))
}

// A TableRun is one fetch or import of a table.
type TableRun struct {
	Table string `json:"table"`
	contract.Run
}

// Runs returns the last runs of a source's tables, or of one if table is not empty, newest first.
func (m *Manager) Runs(ctx context.Context, name, table string, limit int) ([]TableRun, error) {
	source, exists := m.sources.Get(name)
	if !exists {
		return nil, m.unknown(name)
	}
	tables := m.tablesOf(source)
	switch source.Kind {
	case "":
		return nil, streams.Refuse("source %s is a database, which has no runs; `datasponge status` shows how it is", name)
	case definition.HTTP:
		tables = []string{feed.TableOf(source)}
	}
	if table != "" && !slices.Contains(tables, table) {
		return nil, streams.Unknown(fmt.Sprintf("table in %s named", name), table, tables, "`datasponge status` lists the tables")
	} else if table != "" {
		tables = []string{table}
	}
	all := []TableRun{}
	for _, table := range tables {
		runs, err := m.feeds.Runs(ctx, name, table, limit)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			all = append(all, TableRun{table, run})
		}
	}
	slices.SortStableFunc(all, func(a, b TableRun) int { return b.Started.Compare(a.Started) })
	return all[:min(len(all), limit)], nil
}

// A Sample is the start of what an HTTP source would give.
type Sample struct {
	feed.Preview
	Sample []json.RawMessage `json:"sample"`
}

// maxSampleBytes ends a sample early.
const maxSampleBytes = 8 << 20

// A sampler takes one row at each write.
type sampler struct {
	rows  []json.RawMessage
	bytes int
}

func (s *sampler) Write(line []byte) (int, error) {
	if s.bytes += len(line); s.bytes <= maxSampleBytes {
		s.rows = append(s.rows, bytes.Clone(bytes.TrimSpace(line)))
	}
	return len(line), nil
}

// Preview reads an HTTP source under other options, and stores nothing. With a name, it reads that source's
// last file, unless the options ask the server differently. No policy is applied.
func (m *Manager) Preview(ctx context.Context, name string, address definition.Address, options definition.Options, limit int) (sample Sample, err error) {
	var source definition.Source
	if name != "" {
		source, err = m.sourceOfKind(ctx, name, definition.HTTP, notHTTP)
	} else if err = m.setAddress(&source, address); err == nil && source.Kind != definition.HTTP {
		err = streams.Refuse("only an http:// or https:// source has a preview; use `datasponge source check` for a database, and `datasponge import --dry-run` for a file")
	}
	if err != nil {
		return sample, err
	}
	source.Options = options
	if _, err := source.Timing(); err != nil {
		return sample, err
	}
	return sampleOf(func(rows io.Writer) (feed.Preview, error) {
		return m.feeds.PreviewHTTP(ctx, source, int64(limit), rows)
	})
}

// PreviewFile is Preview for a file that has not been imported.
func (m *Manager) PreviewFile(ctx context.Context, request Import, limit int) (Sample, error) {
	return sampleOf(func(rows io.Writer) (feed.Preview, error) { return PreviewImport(ctx, request, int64(limit), rows) })
}

// PreviewImport writes the rows that a first import of a file would give, as JSON lines. A limit of 0 is none.
func PreviewImport(ctx context.Context, request Import, limit int64, rows io.Writer) (feed.Preview, error) {
	if err := request.Settings.Check(); err != nil {
		return feed.Preview{}, err
	}
	original, err := feed.Receive(os.TempDir(), request.Name, request.File, request.Settings.MaxBytes())
	if err != nil {
		return feed.Preview{}, err
	}
	defer original.Close()
	return feed.PreviewFile(ctx, os.TempDir(), original, request.Settings, limit, rows)
}

func sampleOf(read func(rows io.Writer) (feed.Preview, error)) (Sample, error) {
	rows := &sampler{rows: []json.RawMessage{}}
	preview, err := read(rows)
	if refusal, refused := errors.AsType[*streams.Refusal](err); refused && len(preview.Log) > 0 {
		err = streams.Refuse("%w\nThe last line that it logged: %s", refusal, preview.Log[len(preview.Log)-1])
	}
	return Sample{preview, rows.rows}, err
}

// IsProtected reports whether policies keep some of a source's values out of the ledger.
func (m *Manager) IsProtected(ctx context.Context, name string) bool {
	return len(m.governor.Rules(ctx, name).Tables) > 0
}
