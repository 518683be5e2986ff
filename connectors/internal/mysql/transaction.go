package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// mariaDBPreparedXA is a flag of a GTID event that the library does not name.
const mariaDBPreparedXA = 64

// A transaction is the group of events being read.
type transaction struct {
	*contract.Transaction
	mark
	gtidAt uint32
	// explicit is false of a single statement, which has no event for its commit.
	explicit bool
	// xa is true while the rows may yet be rolled back, in a later group. xid then comes at the end.
	xa  bool
	xid string
	// written has the ids of the tables that it has rows for, followed or not.
	written  []string
	resynced map[string]bool
	// told is true once it has given a change.
	told bool
}

// take turns one event into changes.
func (l *binlog) take(ctx context.Context, next event) (err error) {
	defer recoverAsUnreadable(&err)
	switch next.kind {
	case replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2, replication.PREVIOUS_GTIDS_EVENT, replication.STOP_EVENT,
		replication.MARIADB_GTID_LIST_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT,
		replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.ROWS_QUERY_EVENT, replication.IGNORABLE_EVENT,
		replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.VIEW_CHANGE_EVENT, replication.TRANSACTION_CONTEXT_EVENT:
		if l.tx == nil {
			l.moveTo(next)
		}
		return nil
	}
	parsed, err := l.parser.Parse(next.data)
	if err != nil {
		// The library's error would quote the rows.
		return l.takeUnknown(next)
	}
	switch body := parsed.Event.(type) {
	case *replication.FormatDescriptionEvent:
		l.abandon()
		l.moveTo(next)
	case *replication.GTIDEvent:
		return l.beginMySQL(next, body)
	case *replication.GtidTaggedLogEvent:
		return l.beginMySQL(next, &body.GTIDEvent)
	case *replication.MariadbGTIDEvent:
		l.begin(next, body.GTID.String(), time.Time{})
		l.tx.explicit, l.tx.xa = !body.IsStandalone(), body.Flags&mariaDBPreparedXA != 0
	case *replication.TableMapEvent:
		l.layouts.noteMap(body, next.data)
	case *replication.RowsEvent:
		l.ensureBegun(next)
		return l.takeRows(ctx, next, body)
	case *replication.QueryEvent:
		l.ensureBegun(next)
		return l.takeQuery(ctx, next, parsed.Header.Flags, body)
	case *replication.XIDEvent:
		l.ensureBegun(next)
		l.commit(next)
	default:
		if next.kind != replication.XA_PREPARE_LOG_EVENT {
			return l.takeUnknown(next)
		}
		l.ensureBegun(next)
		if onePhase := next.data[replication.EventHeaderSize] != 0; onePhase {
			l.resyncWithDescendants(l.tx.written...)
		} else {
			l.preparedXA[l.tx.xid] = l.tx.written
		}
		l.commit(next)
	}
	return nil
}

// takeUnknown deals with an incident, a LOAD DATA that was logged as a statement, and whatever
// a later release may add. Any of them may stand for changes to any table.
func (l *binlog) takeUnknown(next event) error {
	l.ensureBegun(next)
	if l.resyncAll(); !l.tx.explicit {
		l.commit(next)
	}
	return nil
}

func (l *binlog) beginMySQL(next event, gtid *replication.GTIDEvent) error {
	var id string
	if next.kind != replication.ANONYMOUS_GTID_EVENT {
		set, err := gtid.GTIDNext()
		if err != nil {
			return err
		}
		id = set.String()
	}
	l.begin(next, id, gtid.OriginalCommitTime())
	if id == "" || l.executed == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.executed.Update(id)
}

func (l *binlog) ensureBegun(next event) {
	if l.tx == nil {
		l.begin(next, "", time.Time{})
	}
}

func (l *binlog) begin(first event, gtid string, committed time.Time) {
	l.abandon()
	if committed.IsZero() {
		committed = time.Unix(int64(first.time), 0)
	}
	l.tx = &transaction{Transaction: &contract.Transaction{ID: gtid, Committed: committed.UTC()}, mark: mark{place: first.end, gtid: gtid}, gtidAt: first.time}
	if gtid == "" {
		l.tx.ID = fmt.Sprintf("%s:%d", first.end.File, first.end.Offset)
	}
	l.mu.Lock()
	l.floor = first.end
	l.mu.Unlock()
}

// abandon ends a transaction that a crash cut off. The server rolled it back.
func (l *binlog) abandon() {
	if l.tx != nil {
		l.resyncWithDescendants(l.tx.written...)
		l.commit(event{end: l.tx.place, born: l.position.Born})
	}
}

func (l *binlog) commit(last event) {
	tx := l.tx
	if l.tx = nil; l.executed != nil {
		l.position.Executed = new(l.executed.String())
	}
	if l.source.mariaDB && tx.gtid != "" {
		// The GTIDs of two domains say nothing of each other's order.
		domain, _, _ := strings.Cut(tx.gtid, "-")
		if l.position.Previous = ""; strings.HasPrefix(l.position.Last, domain+"-") {
			l.position.Previous = l.position.Last
		}
		l.position.Last, l.position.LastAt = tx.gtid, tx.gtidAt
	}
	if l.advance(last); tx.told {
		l.announced = l.position
		l.changes = append(l.changes, contract.Change{Kind: contract.Commit, Tx: tx.Transaction, Position: l.position.String()})
	} else {
		l.announce()
	}
}

func (l *binlog) moveTo(next event) {
	l.advance(next)
	l.announce()
}

// advance never goes back, as the server would when it searches a file for a GTID.
func (l *binlog) advance(next event) {
	if l.position.isBefore(next.end) {
		l.position.place, l.position.Born = next.end, next.born
		l.mu.Lock()
		l.passed = next.end
		l.mu.Unlock()
	}
}

// announce gives the position if it has moved, in place of one that no change has followed.
func (l *binlog) announce() {
	if l.announced == l.position {
		return
	}
	if last := len(l.changes) - 1; last >= 0 && l.changes[last].Tx == nil {
		l.changes = l.changes[:last]
	}
	l.announced = l.position
	l.changes = append(l.changes, contract.Change{Kind: contract.Commit, Position: l.position.String()})
}

func (l *binlog) tell(change contract.Change) {
	if !l.tx.told {
		l.tx.told, l.tx.Position = true, l.tx.encode()
	}
	if change.Kind == contract.Resync {
		if l.tx.resynced[change.Layout.Table] {
			return
		}
		if l.tx.resynced == nil {
			l.tx.resynced = map[string]bool{}
		}
		l.tx.resynced[change.Layout.Table] = true
	}
	change.Tx = l.tx.Transaction
	l.changes = append(l.changes, change)
}

func resyncOf(table string) contract.Change {
	return contract.Change{Kind: contract.Resync, Layout: &contract.Layout{Table: table}}
}

func (l *binlog) resync(table string) {
	if _, followed := l.interest.Load().followed[table]; followed {
		l.tell(resyncOf(table))
	}
}

func (l *binlog) resyncWithDescendants(tables ...string) {
	for _, table := range tables {
		l.resync(table)
		for _, key := range l.interest.Load().keys.below(table) {
			l.resync(key.child)
		}
	}
}

func (l *binlog) resyncAll() { l.resyncWhere(func(contract.Table) bool { return true }) }

func (l *binlog) resyncWhere(affected func(contract.Table) bool) {
	var ids []string
	for id, table := range l.interest.Load().followed {
		if affected(table) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	l.resyncWithDescendants(ids...)
}
