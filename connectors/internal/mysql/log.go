package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

const (
	batchBytes   = 1 << 20
	batchChanges = 4096
)

var errOtherLog = errors.New("the source's binary log was reset, or its address now leads to another server; the log is opened again")

// A binlog reads the server's binary log as a replica does.
type binlog struct {
	source       *source
	server       string
	start        string
	logsCascades bool
	collations   map[uint64]*charset
	feed         *feed

	interest atomic.Pointer[interest]
	// editing is held to replace interest.
	editing sync.Mutex
	// reshapes counts what may have changed the foreign keys.
	reshapes atomic.Int64
	// settledReshapes is that count when a snapshot last read them.
	settledReshapes int64

	mu sync.Mutex
	// passed is the last place between transactions, and floor is within or after the last transaction begun.
	passed, floor place
	// executed has MySQL's GTIDs, that of an open transaction included. It is nil without them.
	executed wire.GTIDSet
	// committingXA has MariaDB's XA transactions whose commit is logged, but perhaps not yet done.
	committingXA []string

	// The rest is Read's own.
	parser   *replication.BinlogParser
	position position
	// announced is the last position given.
	announced position
	tx        *transaction
	// preparedXA has the tables that each prepared transaction wrote to.
	preparedXA map[string][]string
	layouts    layouts
	// images is what follows the header of the last event with rows.
	images  []byte
	builder rowBuilder
	changes []contract.Change
	err     error
}

// An interest is what the log must carry. It is never changed, only replaced.
type interest struct {
	followed map[string]contract.Table
	keys     foreignKeys
	// keysAt is the count of reshapes before keys were read.
	keysAt int64
}

func newBinlog(s *source) *binlog {
	l := &binlog{source: s, parser: replication.NewBinlogParser(), preparedXA: map[string][]string{}}
	if s.mariaDB {
		l.parser.SetFlavor(wire.MariaDBFlavor)
	}
	l.parser.SetRowsEventDecodeFunc(func(rows *replication.RowsEvent, data []byte) error {
		size, err := rows.DecodeHeader(data)
		l.images = data[size:]
		return err
	})
	l.interest.Store(&interest{})
	return l
}

func (l *binlog) Start() string { return l.start }

// Confirm has nothing to do: the server keeps its log for a set time, whoever reads it.
func (l *binlog) Confirm(string) {}

func (l *binlog) Close() error {
	l.feed.stop()
	return nil
}

func (l *binlog) Follow(_ context.Context, tables []contract.Table) ([]contract.Followed, error) {
	results, followed := make([]contract.Followed, len(tables)), make(map[string]contract.Table, len(tables))
	l.editing.Lock()
	defer l.editing.Unlock()
	next := *l.interest.Load()
	changed := false
	for i, table := range tables {
		if table.NoLog != "" {
			results[i].Err = fmt.Errorf("the binary log cannot carry it: %s; `datasponge source check` prints the cure", table.NoLog)
			continue
		}
		known, found := next.followed[table.ID]
		if !found {
			// Its foreign keys may have been hidden from us until now.
			l.reshapes.Add(1)
		}
		followed[table.ID], changed = table, changed || !known.Equal(table.Table)
	}
	if changed || len(followed) != len(next.followed) {
		next.followed = followed
		l.interest.Store(&next)
	}
	return results, nil
}

// currentInterest reads the foreign keys again if they may have changed.
func (l *binlog) currentInterest(ctx context.Context) (*interest, error) {
	if now := l.interest.Load(); l.logsCascades || now.keysAt == l.reshapes.Load() {
		return now, nil
	}
	return l.reloadKeys(ctx)
}

func (l *binlog) reloadKeys(ctx context.Context) (*interest, error) {
	l.editing.Lock()
	defer l.editing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	next := *l.interest.Load()
	next.keysAt = l.reshapes.Load()
	var err error
	if next.keys, _, err = l.source.readForeignKeys(ctx); err != nil {
		return nil, err
	}
	l.interest.Store(&next)
	return &next, nil
}

func (l *binlog) Read(ctx context.Context) ([]contract.Change, error) {
	l.builder.copier = contract.RowCopier{}
	for l.err == nil && (len(l.changes) == 0 || l.feed.isReady() && l.builder.copier.Bytes() < batchBytes && len(l.changes) < batchChanges) {
		next, err := l.feed.next(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			err = l.take(ctx, next)
		}
		l.err = explain(err)
	}
	changes := l.changes
	if l.changes = nil; len(changes) == 0 {
		return nil, l.err
	}
	return changes, nil
}

func (l *binlog) Head(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	end, err := l.end(ctx)
	return l.positionAt(end), explain(err)
}

func (l *binlog) positionAt(at place) string { return position{place: at, Server: l.server}.String() }

// end returns where the log ends now, having made sure that it is still the log being read.
func (l *binlog) end(ctx context.Context) (place, error) {
	l.mu.Lock()
	passed := l.passed
	l.mu.Unlock()
	status, err := l.source.readLogStatus(ctx)
	if err != nil {
		return place{}, err
	}
	if status == nil || status.end.isBefore(passed) {
		return place{}, errOtherLog
	}
	return status.end, l.checkServer(ctx, l.source.catalog)
}

func (l *binlog) checkServer(ctx context.Context, session querier) error {
	server, err := firstColumn(ctx, session, l.source.identityQuery())
	if err == nil && !slices.Contains(server, l.server) {
		return errOtherLog
	}
	return err
}

func (l *binlog) Reached(at, target string) bool {
	reached, ok := parsePosition(at)
	wanted, alsoOK := parsePosition(target)
	return ok && alsoOK && reached.Server == wanted.Server && !reached.isBefore(wanted.place)
}
