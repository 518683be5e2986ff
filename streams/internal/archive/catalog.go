package archive

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams/internal/consumer"
)

const concurrentReads = 16

// A Catalog is an archive's manifests, checked from the first to the last.
type Catalog struct {
	State
	bucket    *Bucket
	manifests []Manifest
}

// Catalog reads the manifests up to last, or all for 0. It keeps only that source's batches, or all for "".
func (b *Bucket) Catalog(ctx context.Context, source string, last int64) (_ *Catalog, err error) {
	if last == 0 {
		if last, err = b.lastNumber(ctx); err != nil {
			return nil, err
		}
	}
	c := &Catalog{bucket: b}
	const page = 32 * concurrentReads
	for c.Number < last {
		manifests := make([]Manifest, min(page, last-c.Number))
		sums := make([]string, len(manifests))
		readers, ctx := errgroup.WithContext(ctx)
		readers.SetLimit(concurrentReads)
		for i := range manifests {
			key := manifestKey(c.Number + int64(i) + 1)
			readers.Go(func() (err error) {
				if sums[i], err = b.getSealed(ctx, key, &manifests[i]); err == nil && sums[i] == "" {
					err = b.damaged(key, "is missing")
				}
				return err
			})
		}
		if err := readers.Wait(); err != nil {
			return nil, err
		}
		for i, manifest := range manifests {
			if err := b.checkLink(c.State, manifest); err != nil {
				return nil, err
			}
			if batch := manifest.Sources[source]; batch != nil {
				manifest.Sources = map[string]*Batch{source: batch}
			} else if source != "" {
				manifest.Sources = nil
			}
			if c.apply(manifest, sums[i]); source == "" || manifest.Sources != nil {
				c.manifests = append(c.manifests, manifest)
			}
		}
	}
	return c, nil
}

// lastNumber asks latest.json as well as the listing, or the loss of the last manifests would go unnoticed.
func (b *Bucket) lastNumber(ctx context.Context) (int64, error) {
	var latest State
	if _, err := b.getSealed(ctx, latestKey, &latest); err != nil && !errors.Is(err, ErrDamaged) {
		return 0, err
	}
	_, err := b.list(ctx, manifestsFolder, func(key string) bool {
		if number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(key), ".json"), 10, 64); err == nil {
			latest.Number = max(latest.Number, number)
		}
		return false
	})
	return latest.Number, err
}

// Gaps returns all of a source's gaps.
func (c *Catalog) Gaps(source string) (gaps []Gap) {
	for _, manifest := range c.manifests {
		if batch := manifest.Sources[source]; batch != nil && batch.Gap != nil {
			gaps = append(gaps, *batch.Gap)
		}
	}
	return gaps
}

// A Span is the files of one life of a table. Only its records before Ends count, unless that is nil.
type Span struct {
	Ends    []int64
	batches [][]File
}

// Rows returns the spans, oldest first, whose records make up a table as it was at a point.
func (c *Catalog) Rows(source, table string, at Table) []Span {
	var spans []Span
	for link := (&Link{at.Life, at.Ends}); link != nil && link.Ends != nil; {
		var span Span
		span, link = c.span(source, table, *link)
		spans = slices.Insert(spans, 0, span)
	}
	return spans
}

// Changes returns the spans, oldest first, with every change of a table but those that a restore undid.
// After a gap, one may come twice.
func (c *Catalog) Changes(source, table string) []Span {
	var spans []Span
	if total := c.Sources[source]; total != nil {
		for link := (&Link{Life: total.Tables[table].Life}); link != nil; {
			var span Span
			span, link = c.span(source, table, *link)
			spans = slices.Insert(spans, 0, span)
		}
	}
	return spans
}

func (c *Catalog) span(source, name string, of Link) (span Span, from *Link) {
	span.Ends = of.Ends
	for _, manifest := range c.manifests {
		batch := manifest.Sources[source]
		if batch == nil || batch.Tables[name].Life != of.Life {
			continue
		}
		table := batch.Tables[name]
		if span.batches = append(span.batches, table.Files); table.From != nil && table.From.Life < of.Life {
			from = table.From
		}
		if of.Ends != nil && slices.EqualFunc(table.Ends, of.Ends, func(have, want int64) bool { return have >= want }) {
			break
		}
	}
	return span, from
}

// Read visits a span's records, each key's in order. They have no topic, and visit may keep them.
func (c *Catalog) Read(ctx context.Context, span Span, visit func(consumer.Record) error) error {
	for _, files := range span.batches {
		err := c.bucket.readChanges(ctx, files, func(record consumer.Record) error {
			if span.Ends != nil && (record.Partition < 0 || int(record.Partition) >= len(span.Ends) || record.Offset >= span.Ends[record.Partition]) {
				return nil
			}
			return visit(record)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Files lists every file of the archive.
func (c *Catalog) Files() (files []File) {
	for _, manifest := range c.manifests {
		logs := []Log{manifest.Definitions, manifest.Schemas}
		for _, batch := range manifest.Sources {
			logs = append(logs, batch.Checkpoints)
			for _, table := range batch.Tables {
				files = append(files, table.Files...)
			}
		}
		for _, log := range logs {
			if log.File != nil {
				files = append(files, *log.File)
			}
		}
	}
	return files
}

// Check fails unless a file is there, and as it was written.
func (c *Catalog) Check(ctx context.Context, file File) error {
	_, err := c.bucket.scan(ctx, file)
	return err
}

// ReadDefinitions returns each definition as it was at a time.
func (c *Catalog) ReadDefinitions(ctx context.Context, at time.Time) (map[string][]byte, error) {
	values := map[string][]byte{}
	for i, manifest := range c.manifests {
		// A manifest has what was written since the one before it.
		if i > 0 && c.manifests[i-1].Time.After(at) {
			break
		}
		replaces := manifest.Definitions.Fresh
		err := c.bucket.readLog(ctx, manifest.Definitions, func(entry Entry) error {
			if entry.Time.After(at) {
				return nil
			}
			if replaces {
				clear(values)
				replaces = false
			}
			if values[string(entry.Key)] = entry.Value; entry.Value == nil {
				delete(values, string(entry.Key))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// ReadSchemas returns the built-in registry's log. A lake with an outside registry has none.
func (c *Catalog) ReadSchemas(ctx context.Context) (entries []Entry, err error) {
	for _, manifest := range c.manifests {
		if manifest.Schemas.Fresh {
			entries = nil
		}
		if err := c.bucket.readLog(ctx, manifest.Schemas, func(entry Entry) error { entries = append(entries, entry); return nil }); err != nil {
			return nil, fmt.Errorf("read the schemas: %w", err)
		}
	}
	return entries, nil
}
