package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// errLost means that the server cannot give every change since a position.
var errLost = errors.New("the binary log no longer reaches back to the position")

// An opening is a dump, and the first two events that it gave: its file's format, and whatever came next.
type opening struct {
	*dump
	first []event
}

func (s *source) OpenLog(ctx context.Context, text string) (contract.Log, error) {
	asking, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	setup, err := s.readSetup(asking)
	if err != nil {
		return nil, explain(err)
	}
	if obstacles := s.logObstacles(setup); len(obstacles) > 0 || setup.status == nil {
		return nil, fmt.Errorf("the binary log cannot be read: %s; `datasponge source check` prints the cure", causes(obstacles))
	}
	l := newBinlog(s)
	if l.collations, err = s.charsets.byCollation(asking); err != nil {
		return nil, explain(err)
	}
	if err := s.catalog.QueryRowContext(asking, s.identityQuery()).Scan(&l.server); err != nil {
		return nil, explain(err)
	}
	l.logsCascades, l.start = setup.logsCascades(), text
	err = errLost
	if from, ok := parsePosition(text); ok && from.LogsCascades == l.logsCascades {
		err = l.resume(ctx, from, setup)
	}
	if errors.Is(err, errLost) {
		err = l.startAtPresent(ctx, setup)
	}
	if err != nil {
		return nil, explain(err)
	}
	return l, nil
}

func causes(findings []contract.Finding) string {
	var all []string
	for _, finding := range findings {
		all = append(all, finding.Cause)
	}
	return strings.Join(all, ", and ")
}

// open waits for the server to accept a starting point.
func (l *binlog) open(ctx context.Context, from startingPoint) (opened opening, err error) {
	if opened.dump, err = l.source.openDump(ctx, from); err != nil {
		return opened, err
	}
	defer context.AfterFunc(ctx, opened.close)()
	for len(opened.first) < 2 && err == nil {
		var next event
		next, err = opened.next()
		opened.first = append(opened.first, next)
	}
	switch {
	case hasCode(err, wire.ER_MASTER_FATAL_ERROR_READING_BINLOG):
		err = fmt.Errorf("%w: %w", errLost, err)
	case err == nil && opened.server != l.server:
		err = errOtherLog
	}
	if err != nil {
		opened.close()
	}
	return opened, err
}

func (l *binlog) adopt(opened opening, from position) {
	l.position, l.feed = from, startFeed(opened.dump, opened.first)
	if from.Server != l.server {
		l.position.place = place{}
	}
	l.position.Server, l.position.LogsCascades = l.server, l.logsCascades
	l.passed, l.floor = l.position.place, l.position.place
}

func (l *binlog) startAtPresent(ctx context.Context, setup setup) (err error) {
	from, start := startingPoint{place: setup.status.end}, position{Server: l.server}
	if l.executed = nil; setup.usesGTIDs() {
		if l.executed, err = l.source.executedGTIDs(ctx); err != nil {
			return err
		}
		from.gtids, start.Executed = l.executed, new(l.executed.String())
	}
	opened, err := l.open(ctx, from)
	if err != nil {
		return err
	}
	start.place, start.Born = opened.first[0].end, opened.first[0].born
	l.adopt(opened, start)
	l.start = l.position.String()
	return nil
}

func (s *source) executedGTIDs(ctx context.Context) (wire.GTIDSet, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var text string
	if err := s.catalog.QueryRowContext(ctx, "SELECT @@global.gtid_executed").Scan(&text); err != nil {
		return nil, err
	}
	return wire.ParseMysqlGTIDSet(strings.ReplaceAll(text, "\n", ""))
}

func (l *binlog) resume(ctx context.Context, from position, setup setup) error {
	if from.Server == l.server {
		opened, err := l.reopen(ctx, from)
		switch {
		case errors.Is(err, errPurged):
		case err != nil:
			return err
		case from.Executed == nil:
			l.adopt(opened, from)
			return nil
		default:
			// GTIDs alone would not show a log that was reset and has since given them out again.
			opened.close()
		}
	}
	switch {
	case from.Executed != nil && setup.usesGTIDs():
		return l.resumeAfterSet(ctx, from)
	case l.source.mariaDB && from.Previous != "":
		return l.resumeAfterLast(ctx, from)
	}
	return errLost
}

// errPurged means that a position's file is gone, though perhaps no transaction with it.
var errPurged = errors.New("the file was purged")

// reopen opens a position's own file, if it is still the same one.
func (l *binlog) reopen(ctx context.Context, from position) (opening, error) {
	asking, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var end place
	holds, allLater := false, true
	err := eachRow(asking, l.source.catalog, "SHOW BINARY LOGS", []any{&end.File, &end.Offset}, func() {
		holds = holds || end.File == from.File && end.Offset >= from.Offset
		allLater = allLater && end.fileNumber() > from.fileNumber()
	})
	switch {
	case err != nil:
		return opening{}, err
	case allLater:
		return opening{}, errPurged
	case !holds || from.Offset > math.MaxUint32:
		return opening{}, errLost
	}
	opened, err := l.open(ctx, startingPoint{place: from.place})
	if err == nil && opened.first[0].born != from.Born {
		opened.close()
		err = errLost
	}
	return opened, err
}

func (l *binlog) resumeAfterSet(ctx context.Context, from position) error {
	ours, err := wire.ParseMysqlGTIDSet(*from.Executed)
	if err != nil {
		return errLost
	}
	theirs, err := l.source.executedGTIDs(ctx)
	if err != nil {
		return err
	}
	// The server itself objects only to GTIDs of its own that it lacks.
	if !theirs.Contain(ours) || ours.IsEmpty() && from.Server != l.server {
		return errLost
	}
	opened, err := l.open(ctx, startingPoint{gtids: ours})
	if err == nil {
		l.executed = ours
		l.adopt(opened, from)
	}
	return err
}

// resumeAfterLast goes by MariaDB's GTIDs. An unrelated server may have given out the same ones,
// so it asks for the last transaction again, and makes sure by its time that it is the same.
func (l *binlog) resumeAfterLast(ctx context.Context, from position) error {
	previous, err := wire.ParseMariadbGTIDSet(from.Previous)
	if err != nil {
		return errLost
	}
	opened, err := l.open(ctx, startingPoint{gtids: previous})
	if err != nil {
		return err
	}
	probe := newBinlog(l.source)
	probe.server, probe.collations, probe.logsCascades = l.server, l.collations, true
	probe.adopt(opened, position{})
	for probe.position.Last == "" && err == nil {
		var next event
		if next, err = probe.feed.next(ctx); err == nil && next.kind == replication.HEARTBEAT_EVENT && probe.tx == nil {
			err = errLost
		} else if err == nil {
			err = probe.take(ctx, next)
		}
	}
	_ = probe.Close()
	switch found := probe.position; {
	case hasCode(err, wire.ER_MASTER_FATAL_ERROR_READING_BINLOG), err == nil && (found.Last != from.Last || found.LastAt != from.LastAt):
		return errLost
	case err != nil:
		return err
	}
	from.Server, from.place, from.Born = l.server, probe.position.place, probe.position.Born
	if opened, err = l.open(ctx, startingPoint{place: from.place}); err == nil {
		l.adopt(opened, from)
	}
	return err
}
