package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

const (
	pageBytes = 1 << 20
	rangeRows = 2000
)

var errAltered = fmt.Errorf("%w: the table was altered meanwhile", contract.ErrInterrupted)

// A scan streams a table from one statement. Its transaction holds the table's metadata lock
// from the first page to the last, so nothing can alter the table, and a watch ends the scan
// when something tries to. An engine without transactions is read a range of keys at a time.
type scan struct {
	source  *source
	request contract.ScanRequest
	name    string
	tag     string
	// life ends the session, and with it the lock.
	life    context.Context
	end     context.CancelFunc
	conn    *sql.Conn
	session int64
	watch   *watch

	// These are set once the table is locked.
	transactional bool
	targets       []any
	// key is nil unless the rows come in its order. after is the key of the last row read.
	key   []*column
	after [][]byte

	statement *sql.Stmt
	rows      *sql.Rows
	rowsRead  int
	builder   rowBuilder
	// failure is why a value of the present row could not be read.
	failure error
}

func (s *source) Scan(ctx context.Context, request contract.ScanRequest) (contract.Scan, error) {
	reading, err := s.beginScan(ctx, request, "START TRANSACTION READ ONLY")
	if err != nil {
		return nil, explain(err)
	}
	return reading, nil
}

func (s *source) beginScan(ctx context.Context, request contract.ScanRequest, begin string) (*scan, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	conn, err := s.scans.Conn(ctx)
	if err != nil {
		return nil, err
	}
	reading := &scan{source: s, request: request, conn: conn, name: quote(request.Table.Schema, request.Table.Name), tag: "/* datasponge " + rand.Text() + " */"}
	reading.life, reading.end = context.WithCancel(context.WithoutCancel(ctx))
	if err = conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&reading.session); err == nil {
		_, err = conn.ExecContext(ctx, begin)
	}
	if err != nil {
		_ = reading.Close()
		return nil, err
	}
	return reading, nil
}

func (s *scan) Next(ctx context.Context) (contract.Page, error) {
	defer context.AfterFunc(ctx, s.end)()
	limit := time.AfterFunc(sockets.WorkLimit, s.end)
	page, err := s.read()
	overworked := !limit.Stop()
	if err == nil && page.Done {
		err = s.finish(ctx)
	}
	switch {
	case err == nil:
		return page, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case overworked:
		err = sockets.ErrOverworked
	case s.watch != nil && s.watch.yielded.Load():
		err = fmt.Errorf("%w: it gave way to a session that it blocked, and is tried again", contract.ErrInterrupted)
	case hasCode(err, wire.ER_LOCK_WAIT_TIMEOUT, wire.ER_LOCK_DEADLOCK):
		err = fmt.Errorf("%w: another session holds a lock on the table", contract.ErrInterrupted)
	case errors.Is(err, errAltered) || hasCode(err, wire.ER_TABLE_DEF_CHANGED, wire.ER_NO_SUCH_TABLE, wire.ER_BAD_FIELD_ERROR):
		err = errAltered
	default:
		err = explain(err)
	}
	_ = s.Close()
	return contract.Page{}, err
}

// prepare locks the table, and then learns how to read it.
func (s *scan) prepare() error {
	if _, err := s.conn.ExecContext(s.life, "SELECT 1 FROM "+s.name+" LIMIT 0"); err != nil {
		return err
	}
	now, err := s.unchangedTable(s.life)
	if err != nil {
		return err
	}
	if s.transactional = now.isTransactional(); s.transactional {
		s.watch = s.startWatch()
	}
	table := s.request.Table
	if len(s.request.Any) == 0 {
		s.key = orderedKey(table, now)
	}
	if s.request.After != "" {
		if json.Unmarshal([]byte(s.request.After), &s.after) != nil || len(s.after) != len(s.key) {
			s.after = nil
		}
	}
	for _, wanted := range table.Columns {
		column := now.column(wanted.Name)
		s.targets = append(s.targets, &scannedColumn{
			format: format{kind: column.kind(), charset: s.source.charsets.named(column.charset), bits: int(column.precision), inKey: slices.Contains(table.Key, column.name)},
			scan:   s, name: column.name, keyPart: slices.Index(s.key, column),
		})
	}
	return nil
}

func (s *scan) unchangedTable(ctx context.Context) (*relation, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	asked := s.request.Table
	relations, err := s.source.describe(ctx, databaseScope(asked.Schema)+scope(" AND table_name = "+literal(asked.Name)))
	if err != nil {
		return nil, err
	}
	// Listing the files would read InnoDB's whole dictionary, and it refuses an older snapshot new files by itself.
	asked.Version, _, _ = strings.Cut(asked.Version, filesSeparator)
	now := relations[s.source.tableID(asked.Schema, asked.Name)]
	if now == nil || !asked.StillIs(s.source.tableOf(now)) {
		return nil, errAltered
	}
	return now, nil
}

func (s *scan) readsRanges() bool { return !s.transactional && s.key != nil }

// start prepares the query, because only then are FLOAT values sent without rounding.
func (s *scan) start() (err error) {
	if s.targets == nil {
		if err := s.prepare(); err != nil {
			return err
		}
	}
	if s.statement, err = s.conn.PrepareContext(s.life, s.query()); err != nil {
		return err
	}
	s.rows, err = s.statement.QueryContext(s.life)
	s.rowsRead = 0
	return err
}

func (s *scan) read() (page contract.Page, err error) {
	if s.rows == nil {
		if err := s.start(); err != nil {
			return page, err
		}
	}
	s.builder.copier = contract.RowCopier{}
	for s.builder.copier.Bytes() < pageBytes && s.rows != nil {
		if !s.rows.Next() {
			if err := s.rows.Err(); err != nil {
				return page, err
			}
			s.closeStatement()
			page.Done = !s.readsRanges() || s.rowsRead < rangeRows
			break
		}
		if err := s.rows.Scan(s.targets...); err != nil {
			return page, err
		}
		if s.failure != nil {
			return page, s.failure
		}
		page.Rows, s.rowsRead = append(page.Rows, s.builder.finish()), s.rowsRead+1
	}
	if s.after != nil && !page.Done {
		resume, err := json.Marshal(s.after)
		page.Resume = string(resume)
		return page, err
	}
	return page, nil
}

func (s *scan) closeStatement() {
	if s.rows != nil {
		_ = s.rows.Close()
	}
	if s.statement != nil {
		_ = s.statement.Close()
	}
	s.rows, s.statement = nil, nil
}

// finish frees the lock, and gives the session back.
func (s *scan) finish(ctx context.Context) error {
	s.watch.stop()
	if _, err := s.conn.ExecContext(s.life, "ROLLBACK"); err != nil {
		return err
	}
	_ = s.conn.Close()
	if s.conn = nil; s.transactional {
		return nil
	}
	_, err := s.unchangedTable(ctx)
	return err
}

func (s *scan) Close() error {
	s.end()
	s.watch.stop()
	if s.conn == nil {
		return nil
	}
	if s.statement != nil {
		// The driver would otherwise read the rest of the rows first, with no time limit.
		s.source.sockets.Cut(s.session)
		s.killStatement(sockets.Grace)
	}
	s.closeStatement()
	// The pool must not get a session that is in a transaction.
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	s.conn = nil
	return nil
}

// A scannedColumn adds its value to the scan's row.
type scannedColumn struct {
	format
	scan *scan
	name string
	// keyPart is the column's place in the scan's key, or -1.
	keyPart int
}

func (c *scannedColumn) Scan(value any) error {
	s, row := c.scan, &c.scan.builder
	var sent []byte
	var err error
	switch value := value.(type) {
	case nil:
		row.addNull()
	case float32:
		err = row.add(appendFloat(row.text, float64(value), 32), nil)
	case float64:
		err = row.add(appendFloat(row.text, value, 64), nil)
	case int64:
		start := len(row.text)
		err = row.add(strconv.AppendInt(row.text, value, 10), nil)
		sent = row.text[start:]
	case []byte:
		sent, err = value, row.add(c.appendValue(s.life, row.text, value))
	default:
		err = unreadable(fmt.Sprintf("the driver gave a %T", value))
	}
	if isUnreadable(err) {
		err = fmt.Errorf("column %s cannot be captured exactly: %w; mend that value, or exclude the column", quote(c.name), err)
	}
	if err != nil {
		s.failure = err
	}
	if c.keyPart >= 0 {
		if s.after == nil {
			s.after = make([][]byte, len(s.key))
		}
		s.after[c.keyPart] = append(s.after[c.keyPart][:0], sent...)
	}
	return nil
}
