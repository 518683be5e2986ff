package streams

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/archive"
)

// A Past is tables of one source as they were at a checkpoint. Close it.
type Past struct {
	Tables   map[string]TableState
	Warnings []string

	read  func(ctx context.Context, table string, visit func(Record) error) error
	close func()
}

// Read visits a table's records, each key's in order. Partitions and offsets are not Kafka's, but offsets rise.
func (p *Past) Read(ctx context.Context, table string, visit func(Record) error) error {
	var offset int64
	return p.read(ctx, table, func(record Record) error {
		record.Topic, record.Partition, record.Offset = p.Tables[table].Topic, 0, offset
		offset++
		return visit(record)
	})
}

// Close lets go of the archive.
func (p *Past) Close() { p.close() }

// open brings the archive up to date, and returns a source's part of it. spans says what a table is read from.
func (a *Archive) open(ctx context.Context, source string, spans func(*archive.Catalog, string) []archive.Span) (*Past, *archive.Catalog, error) {
	if err := a.CatchUp(ctx, source); err != nil {
		return nil, nil, err
	}
	bucket, err := a.address.Open(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	catalog, err := bucket.Catalog(ctx, source, 0)
	if err != nil {
		bucket.Close()
		return nil, nil, err
	}
	past := &Past{Tables: map[string]TableState{}, close: bucket.Close, read: func(ctx context.Context, table string, visit func(Record) error) error {
		for _, span := range spans(catalog, table) {
			if err := catalog.Read(ctx, span, visit); err != nil {
				return err
			}
		}
		return nil
	}}
	return past, catalog, nil
}

// AsOf returns a source at its last checkpoint up to a time at which those tables were consistent.
// Names that it did not have then are passed over.
func (a *Archive) AsOf(ctx context.Context, source string, tables []string, at time.Time) (*Past, error) {
	if a.address == nil {
		return nil, Refuse("this lake has no archive, and so no past; start the server with --archive")
	}
	var found archive.Point
	past, catalog, err := a.open(ctx, source, func(c *archive.Catalog, table string) []archive.Span {
		return c.Rows(source, table, found.Tables[table])
	})
	if err != nil {
		return nil, err
	}
	loading := ""
	err = catalog.Points(ctx, source, at, func(point archive.Point) bool {
		if _, existed := point.Tables[loading]; loading != "" && !existed {
			return true
		}
		for _, name := range tables {
			if table, exists := point.Tables[name]; exists && !table.Consistent && !table.Dropped {
				loading = name
				return false
			}
		}
		found = archive.Point{Time: point.Time, Tables: maps.Clone(point.Tables)}
		return true
	})
	if err == nil && found.Tables == nil {
		err = Refuse("the archive has no consistent point of source %s up to %s, as its tables were not yet loaded or archived; give a later time", source, at.UTC().Format(time.RFC3339))
	}
	if err != nil {
		past.Close()
		return nil, err
	}
	for name, table := range found.Tables {
		past.Tables[name] = table.Table
	}
	if loading != "" {
		past.Warnings = append(past.Warnings, fmt.Sprintf("source %s was in the middle of a scan or a transaction, so its rows are as of %s", source, found.Time.Format(time.RFC3339)))
	}
	for _, gap := range catalog.Gaps(source) {
		if gap.To.After(found.Time) && gap.From.Before(at) {
			past.Warnings = append(past.Warnings, fmt.Sprintf("%s, so its rows are as of %s", gap, found.Time.Format(time.RFC3339)))
		}
	}
	return past, nil
}

// Everything returns a source as it is now, with every change of its tables to read: the archive's, or if
// there is none the ledger's. After a gap a change may come twice, with the same sequence number.
func (a *Archive) Everything(ctx context.Context, source string) (*Past, error) {
	if a.address == nil {
		return a.ledgerAlone(ctx, source)
	}
	past, catalog, err := a.open(ctx, source, func(c *archive.Catalog, table string) []archive.Span { return c.Changes(source, table) })
	if err != nil {
		return nil, err
	}
	if total := catalog.Sources[source]; total != nil {
		for name, table := range total.Tables {
			past.Tables[name] = table.Table
		}
	}
	for _, gap := range slices.Backward(catalog.Gaps(source)) {
		if past.Warnings = append(past.Warnings, gap.String()); len(past.Warnings) == 3 {
			break
		}
	}
	return past, nil
}

func (a *Archive) ledgerAlone(ctx context.Context, source string) (*Past, error) {
	history := a.lake.History(source)
	if err := history.Sync(ctx); err != nil {
		return nil, err
	}
	newest := history.Newest()
	warning := fmt.Sprintf("this lake has no archive, so changes may be missing that were over %s old when they were read; start the server with --archive", a.lake.identity.CompactionLag)
	return &Past{Tables: newest.Tables, Warnings: []string{warning}, close: func() {}, read: func(ctx context.Context, table string, visit func(Record) error) error {
		return a.lake.readTable(ctx, newest.Tables[table], make([]int64, a.lake.identity.Partitions), visit)
	}}, nil
}
