package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
	"github.com/data-sponge/datasponge/schemas"
)

const (
	statementRows = 10_000
	pageBytes     = 1 << 20
)

// scanBegin lifts the server's limits, which would count the time that a scan is paced or waits for Kafka.
const scanBegin = `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_backend_pid(), pg_current_snapshot();
	SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '10min'; SAVEPOINT page`

// A scan reads a table in one snapshot.
//
// A table with a plain key is read a range of keys at a time. Rolling back to a savepoint after
// each range frees the table's lock and keeps the snapshot. Any other read goes through a cursor,
// which holds the lock until the end.
type scan struct {
	source *source
	table  contract.Table
	conn   *pgxpool.Conn
	socket *sockets.Socket
	watch  *watch
	byKey  bool
	bounds []contract.Bound
	// snapshot is the text of the transaction's pg_snapshot.
	snapshot string
	declared bool
	// after is the key of the last row read.
	after [][]byte

	// result is the statement being read, which has given rowsRead rows so far.
	result   *pgconn.ResultReader
	rowsRead int
}

func (s *source) Scan(ctx context.Context, request contract.ScanRequest) (contract.Scan, error) {
	reading, err := s.startScan(ctx, request)
	if err != nil {
		return nil, err
	}
	return reading, nil
}

// startScan takes the snapshot, and no lock yet.
func (s *source) startScan(ctx context.Context, request contract.ScanRequest) (*scan, error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	reading := &scan{source: s, table: request.Table, conn: conn, socket: sockets.Under(conn.Conn().PgConn().Conn()), bounds: request.Any, byKey: len(request.Any) == 0 && hasPlainKey(request.Table)}
	if err := reading.begin(ctx, request); err != nil {
		err = reading.explain(err)
		_ = reading.Close()
		return nil, err
	}
	return reading, nil
}

func (s *scan) begin(ctx context.Context, request contract.ScanRequest) error {
	if request.After != "" {
		if err := json.Unmarshal([]byte(request.After), &s.after); err != nil {
			return err
		}
	}
	starting, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	results, err := s.conn.Conn().PgConn().Exec(starting, scanBegin).ReadAll()
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(results[1].Rows[0][0]))
	if err != nil {
		return err
	}
	s.watch, s.snapshot = s.source.watch(ctx, pid), string(results[1].Rows[0][1])
	s.socket.Rest()
	return nil
}

func (s *scan) Next(ctx context.Context) (contract.Page, error) {
	limit := time.AfterFunc(sockets.WorkLimit, s.socket.Cut)
	page, err := s.read(ctx)
	if !limit.Stop() {
		return page, sockets.ErrOverworked
	}
	if err != nil {
		return page, s.explain(err)
	}
	if page.Done {
		return page, s.checkUnchanged(ctx)
	}
	if s.byKey && s.after != nil {
		resume, err := json.Marshal(s.after)
		page.Resume = string(resume)
		return page, err
	}
	return page, nil
}

func (s *scan) read(ctx context.Context) (page contract.Page, err error) {
	wire := s.conn.Conn().PgConn()
	if !s.byKey && !s.declared {
		query, values := boundedQuery(s.table, s.bounds)
		if err := wire.ExecParams(ctx, "DECLARE rows NO SCROLL CURSOR FOR "+query, values, nil, nil, nil).Read().Err; err != nil {
			return page, err
		}
		s.declared = true
	}
	if s.result == nil {
		query := fmt.Sprintf("FETCH %d FROM rows", statementRows)
		if s.byKey {
			query = rangeQuery(s.table, s.after != nil)
		}
		s.result, s.rowsRead = wire.ExecParams(ctx, query, s.after, nil, nil, nil), 0
	}
	var copier contract.RowCopier
	ended := false
	for copier.Bytes() < pageBytes && !ended {
		if ended = !s.result.NextRow(); !ended {
			page.Rows = append(page.Rows, copier.Copy(s.result.Values()))
		}
	}
	s.rowsRead += len(page.Rows)
	if s.byKey && len(page.Rows) > 0 {
		s.after = keyOf(s.table, page.Rows[len(page.Rows)-1])
	}
	if !ended {
		return page, nil
	}
	_, err = s.result.Close()
	s.result, page.Done = nil, s.rowsRead < statementRows
	if err == nil && page.Done {
		err = wire.Exec(ctx, "ROLLBACK").Close()
	} else if err == nil && s.byKey {
		err = wire.Exec(ctx, "ROLLBACK TO page").Close()
	}
	s.socket.Rest()
	return page, err
}

func keyOf(table contract.Table, row schemas.Row) [][]byte {
	key := make([][]byte, len(table.Key))
	for i, name := range table.Key {
		key[i] = row[table.Index(name)]
	}
	return key
}

// checkUnchanged makes sure that the rows were those of the table that was asked for.
// To an older snapshot, a table that was rewritten looks empty.
func (s *scan) checkUnchanged(ctx context.Context) error {
	_ = s.Close()
	now, err := s.source.describe(ctx, s.table.Schema, s.table.Name)
	if err != nil {
		return err
	}
	if len(now) == 0 || !s.table.StillIs(now[0]) {
		return fmt.Errorf("%w: the table was altered meanwhile", contract.ErrInterrupted)
	}
	return nil
}

func (s *scan) explain(err error) error {
	if s.watch != nil && s.watch.yielded.Load() {
		return fmt.Errorf("%w: it gave way to a session that it blocked, and is tried again", contract.ErrInterrupted)
	}
	return s.source.explain(err)
}

func (s *scan) Close() error {
	if s.watch != nil {
		s.watch.stop()
	}
	if s.conn == nil {
		return nil
	}
	if wire := s.conn.Conn().PgConn(); wire.IsBusy() {
		// The pool drops a connection in this state, and the backend might not notice for long.
		ctx, cancel := context.WithTimeout(context.Background(), sockets.Grace)
		defer cancel()
		_ = wire.CancelRequest(ctx)
	}
	s.conn.Release()
	s.conn = nil
	return nil
}

// hasPlainKey reports whether Postgres's own operators order the key as its index does.
// An extension's type would be compared as text, and rows would be skipped.
func hasPlainKey(table contract.Table) bool {
	return len(table.Key) > 0 && !slices.ContainsFunc(table.Key, func(name string) bool {
		kind := table.Columns[table.Index(name)].Type
		return kind.Name != "" || kind.Array
	})
}
