package mysql

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

//go:embed sql/committing_list.sql
var committingList string

const (
	beginSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
	commitsPace   = 2 * time.Millisecond
	commitsLimit  = 500 * time.Millisecond
)

var errCommitting = fmt.Errorf("%w for the source to finish committing what it has logged", contract.ErrNotYet)

// A mark is what a snapshot needs to know of a transaction.
type mark struct {
	// place is where its first event ends.
	place
	gtid string
	// commitsLate is true if MariaDB's position of a snapshot may be past it before it is done.
	commitsLate bool
}

func (m mark) encode() string {
	return strings.Join([]string{strconv.FormatUint(m.Offset, 10), m.gtid, strconv.FormatBool(m.commitsLate), m.File}, " ")
}

func markOf(tx *contract.Transaction) (m mark) {
	if parts := strings.SplitN(tx.Position, " ", 4); len(parts) == 4 {
		m.Offset, _ = strconv.ParseUint(parts[0], 10, 64)
		m.gtid, m.commitsLate, m.File = parts[1], parts[2] == "true", parts[3]
	}
	return m
}

func (l *binlog) Snapshot(ctx context.Context, table contract.Table) (contract.Scan, contract.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	take := l.snapshotMySQL
	if l.source.mariaDB {
		take = l.snapshotMariaDB
	}
	reading, snapshot, err := take(ctx, table)
	if err == nil {
		err = l.checkServer(ctx, reading.conn)
	}
	if err == nil {
		return reading, snapshot, nil
	}
	if reading != nil {
		_ = reading.Close()
	}
	if !errors.Is(err, contract.ErrNotYet) {
		err = explain(err)
	}
	return nil, snapshot, err
}

// beginScan reads the foreign keys first. When DDL was read from the log, it may not yet have shown in the catalog.
func (l *binlog) beginScan(ctx context.Context, table contract.Table, reshapes int64) (*scan, error) {
	if reshapes != l.settledReshapes && !l.logsCascades {
		if _, err := l.reloadKeys(ctx); err != nil {
			return nil, err
		}
		l.settledReshapes = reshapes
	}
	return l.source.beginScan(ctx, contract.ScanRequest{Table: table}, beginSnapshot)
}

// snapshotMariaDB relies on the server, which knows the exact place of a snapshot in its log.
func (l *binlog) snapshotMariaDB(ctx context.Context, table contract.Table) (*scan, contract.Snapshot, error) {
	reshapes := l.reshapes.Load()
	l.mu.Lock()
	floor, committing := l.floor, slices.Clone(l.committingXA)
	l.mu.Unlock()
	if err := l.checkXACommitted(ctx, committing); err != nil {
		return nil, contract.Snapshot{}, err
	}
	reading, err := l.beginScan(ctx, table, reshapes)
	if err != nil {
		return nil, contract.Snapshot{}, err
	}
	at, err := snapshotPlace(ctx, reading.conn)
	if err == nil && at.isBefore(floor) {
		err = errCommitting
	}
	return reading, contract.Snapshot{End: l.positionAt(at), Includes: func(tx *contract.Transaction) contract.Inclusion {
		if m := markOf(tx); m.commitsLate || at.isBefore(m.place) {
			return contract.Excluded
		}
		return contract.Included
	}}, err
}

// snapshotPlace asks until two answers agree, as a guard against the server showing another session's.
func snapshotPlace(ctx context.Context, session querier) (place, error) {
	var last map[string]string
	for {
		status, err := namedValues(ctx, session, "SHOW SESSION STATUS LIKE 'binlog_snapshot_%'")
		if err != nil {
			return place{}, err
		}
		if last != nil && maps.Equal(status, last) {
			offset, err := strconv.ParseUint(status["binlog_snapshot_position"], 10, 64)
			return place{status["binlog_snapshot_file"], offset}, err
		}
		last = status
	}
}

func (l *binlog) checkXACommitted(ctx context.Context, committing []string) error {
	if len(committing) == 0 {
		return nil
	}
	var format, globalLength, branchLength int
	var data []byte
	prepared := false
	err := eachRow(ctx, l.source.scans, "XA RECOVER", []any{&format, &globalLength, &branchLength, &data}, func() {
		prepared = prepared || slices.Contains(committing, fmt.Sprintf("x'%x',x'%x',%d", data[:globalLength], data[globalLength:], format))
	})
	if err != nil {
		return err
	}
	if prepared {
		return errCommitting
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Equal(l.committingXA, committing) {
		l.committingXA = nil
	}
	return nil
}

// snapshotMySQL takes no lock, so it knows only what was surely committed before the snapshot,
// and where the log ended after it. What lies between is doubtful.
func (l *binlog) snapshotMySQL(ctx context.Context, table contract.Table) (*scan, contract.Snapshot, error) {
	reshapes := l.reshapes.Load()
	findCommitted := l.committedByPlace
	if l.executed != nil {
		findCommitted = l.committedByGTID
	}
	isCommitted, err := findCommitted(ctx)
	if err != nil {
		return nil, contract.Snapshot{}, err
	}
	reading, err := l.beginScan(ctx, table, reshapes)
	if err != nil {
		return nil, contract.Snapshot{}, err
	}
	end, err := l.end(ctx)
	return reading, contract.Snapshot{End: l.positionAt(end), Includes: func(tx *contract.Transaction) contract.Inclusion {
		switch m := markOf(tx); {
		case end.isBefore(m.place):
			return contract.Excluded
		case isCommitted(m):
			return contract.Included
		}
		return contract.Doubtful
	}}, err
}

// committedByGTID relies on a GTID counting as executed only once the engine has committed.
func (l *binlog) committedByGTID(ctx context.Context) (func(mark) bool, error) {
	l.mu.Lock()
	read := l.executed.Clone()
	l.mu.Unlock()
	var committed wire.GTIDSet
	err := awaitCommits(ctx, func() (done bool, err error) {
		committed, err = l.source.executedGTIDs(ctx)
		return err == nil && committed.Contain(read), err
	})
	return func(m mark) bool {
		one, err := wire.ParseMysqlGTIDSet(m.gtid)
		return err == nil && m.gtid != "" && committed.Contain(one)
	}, err
}

// committedByPlace notes the log's end, and then sees each session that was committing do something else.
func (l *binlog) committedByPlace(ctx context.Context) (func(mark) bool, error) {
	end, err := l.end(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := firstColumn(ctx, l.source.catalog, committingList)
	if err == nil && len(waiting) > 0 {
		err = awaitCommits(ctx, func() (bool, error) {
			still, err := firstColumn(ctx, l.source.catalog, committingList)
			waiting = slices.DeleteFunc(waiting, func(id string) bool { return !slices.Contains(still, id) })
			return len(waiting) == 0, err
		})
	}
	return func(m mark) bool { return !end.isBefore(m.place) }, err
}

func awaitCommits(ctx context.Context, areDone func() (bool, error)) error {
	for deadline := time.Now().Add(commitsLimit); time.Now().Before(deadline); {
		if done, err := areDone(); done || err != nil {
			return err
		}
		if !clock.Sleep(ctx, commitsPace) {
			return ctx.Err()
		}
	}
	return errCommitting
}
