// Package spool queues a table's logged changes on disk while the table is being scanned.
//
// Nothing here outlasts the process. After a crash the table is scanned again, in a snapshot
// that includes whatever was queued.
package spool

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/disk"
	"github.com/data-sponge/datasponge/schemas"
)

// An Entry is a queued change.
type Entry struct {
	contract.Change
	Doubtful bool
}

type stored struct {
	Kind                contract.Kind
	Tx                  *contract.Transaction
	Layout              int
	Old, New            storedRow
	Unchanged           []int
	Underived, Doubtful bool
}

// storedRow spells out what gob would blur: nil and empty, for the row and for each value.
type storedRow struct {
	Present bool
	Values  [][]byte
	Nulls   []int
}

// A Spool is a queue. It makes its file at the first Push.
type Spool struct {
	dir     string
	file    *os.File
	out     *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
	layouts []*contract.Layout
	queued  int
}

// A growing file has no lasting end. The decoder's buffer would keep an EOF that came with the last
// bytes, and fail with it after the next Push.
type growing struct{ io.Reader }

func (g growing) Read(into []byte) (int, error) {
	count, err := g.Reader.Read(into)
	if count > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return count, err
}

// New returns an empty spool, whose file will be in dir.
func New(dir string) *Spool { return &Spool{dir: dir} }

// Len is the number of queued changes.
func (s *Spool) Len() int { return s.queued }

// Push adds a change at the end.
func (s *Spool) Push(entry Entry) (err error) {
	if s.file == nil {
		if s.file, err = disk.Scratch(s.dir); err != nil {
			return explain(err)
		}
		s.out = bufio.NewWriterSize(s.file, 64<<10)
		s.encoder, s.decoder = gob.NewEncoder(s.out), gob.NewDecoder(growing{io.NewSectionReader(s.file, 0, 1<<62)})
	}
	if len(s.layouts) == 0 || s.layouts[len(s.layouts)-1] != entry.Layout {
		s.layouts = append(s.layouts, entry.Layout)
	}
	s.queued++
	return explain(s.encoder.Encode(stored{
		entry.Kind, entry.Tx, len(s.layouts) - 1, store(entry.Old), store(entry.New), entry.Unchanged, entry.Underived, entry.Doubtful,
	}))
}

// Pop removes the first change. The spool must not be empty.
func (s *Spool) Pop() (Entry, error) {
	var next stored
	if err := errors.Join(s.out.Flush(), s.decoder.Decode(&next)); err != nil {
		return Entry{}, explain(err)
	}
	s.queued--
	return Entry{Doubtful: next.Doubtful, Change: contract.Change{
		Kind: next.Kind, Tx: next.Tx, Layout: s.layouts[next.Layout], Old: next.Old.row(), New: next.New.row(),
		Unchanged: next.Unchanged, Underived: next.Underived,
	}}, nil
}

// Close frees the file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func store(row schemas.Row) storedRow {
	kept := storedRow{Present: row != nil, Values: row}
	for i, value := range row {
		if value == nil {
			kept.Nulls = append(kept.Nulls, i)
		}
	}
	return kept
}

func (r storedRow) row() schemas.Row {
	if !r.Present {
		return nil
	}
	row := make(schemas.Row, len(r.Values))
	for i, value := range r.Values {
		if row[i] = value; value == nil {
			row[i] = []byte{}
		}
	}
	for _, i := range r.Nulls {
		row[i] = nil
	}
	return row
}

func explain(err error) error { return disk.Explain("queue changes during a scan", err) }
