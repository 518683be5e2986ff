package mysql

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// takeQuery deals with a statement that was logged as text.
func (l *binlog) takeQuery(ctx context.Context, next event, flags uint16, query *replication.QueryEvent) error {
	if string(query.Query) == "BEGIN" {
		l.tx.explicit = true
		return nil
	}
	found, err := l.understand(ctx, query)
	if err != nil {
		return err
	}
	if found.verb == reshapes || found.verb == dropsDatabase || found.verb == commitsXA {
		if _, err := l.currentInterest(ctx); err != nil {
			return err
		}
	}
	switch found.verb {
	case begins:
		l.tx.explicit = true
	case commits:
		l.tx.explicit = false
	case rollsBack, rollsBackPart:
		// Rows that were undone stay in the log when a table without transactions was written beside them.
		l.resyncWithDescendants(l.tx.written...)
		l.tx.explicit = found.verb == rollsBackPart
	case beginsXA, endsXA, commitsXA, rollsBackXA:
		l.takeXA(found.verb, query.Query)
	case truncates:
		// A temporary table may hide one of the same name.
		l.takeTruncate(found, query.ErrorCode == 0 && flags&replication.LOG_EVENT_THREAD_SPECIFIC_F == 0)
	case reshapes, dropsDatabase:
		l.takeReshape(found)
	case changesRows:
		// Through triggers, functions and views, it may have reached any table.
		l.resyncAll()
	}
	if !l.tx.explicit {
		l.commit(next)
	}
	return nil
}

// understand reads a statement under the settings of the session that ran it.
func (l *binlog) understand(ctx context.Context, query *replication.QueryEvent) (statement, error) {
	const noBackslashEscapes = 1 << 20
	sqlMode, collation := sessionOf(query.StatusVars)
	text := query.Query
	if charset := l.collations[collation]; charset != nil && !strings.HasPrefix(charset.name, "utf8") && slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf }) {
		converted, err := charset.appendText(ctx, nil, text)
		if isUnreadable(err) {
			return statement{verb: changesRows}, nil
		} else if err != nil {
			return statement{}, err
		}
		text = converted
	}
	// No more than this is needed to see that a long statement is no definition.
	const opening = 1 << 16
	backslashEscapes := sqlMode&noBackslashEscapes == 0
	if start := tokenize(string(text[:min(opening, len(text))]), backslashEscapes); len(text) <= opening || start.startsWithAny("INSERT", "REPLACE", "UPDATE", "DELETE") {
		return classify(start, string(query.Schema)), nil
	}
	return classify(tokenize(string(text), backslashEscapes), string(query.Schema)), nil
}

// sessionOf reads the first of a statement's status variables, which both servers write in this order.
func sessionOf(variables cursor) (sqlMode, clientCollation uint64) {
	const flags, mode, autoIncrement, charsets, catalog = 0, 1, 3, 4, 6
	for len(variables) > 0 {
		switch variables.unsigned(1) {
		case flags, autoIncrement:
			variables.take(4)
		case mode:
			sqlMode = variables.unsigned(8)
		case catalog:
			variables.counted(1)
		case charsets:
			return sqlMode, variables.unsigned(2)
		default:
			return sqlMode, 0
		}
	}
	return sqlMode, 0
}

func (l *binlog) takeTruncate(found statement, certain bool) {
	for _, table := range found.tables {
		id := l.source.tableID(table.schema, table.name)
		if _, followed := l.interest.Load().followed[id]; followed && certain {
			l.tell(contract.Change{Kind: contract.Truncate, Layout: &contract.Layout{Table: id}})
		} else {
			l.resync(id)
		}
	}
}

func (l *binlog) takeReshape(found statement) {
	keys := l.interest.Load().keys
	relevant := len(found.tables) == 0
	for _, table := range found.tables {
		if found.verb == dropsDatabase {
			l.resyncWhere(func(followed contract.Table) bool {
				return l.source.fold(followed.Schema) == l.source.fold(table.schema)
			})
		}
		id := l.source.tableID(table.schema, table.name)
		if l.resync(id); found.relinks {
			l.resyncWithDescendants(id)
		}
		relevant = relevant || l.source.captures(table.schema) || len(keys.byParent[id]) > 0
	}
	if relevant {
		l.reshapes.Add(1)
		l.tell(contract.Change{Kind: contract.Reshaped})
	}
}

// takeXA holds back nothing but the names of the tables: a transaction may stay prepared for any
// time, across our restarts too. Its commit has those tables read again.
func (l *binlog) takeXA(step verb, query []byte) {
	var xid string
	if words := bytes.Fields(query); len(words) > 2 {
		xid = strings.ToLower(string(words[2]))
	}
	switch step {
	case beginsXA:
		l.tx.explicit, l.tx.xa = true, true
	case endsXA:
		l.tx.xid = xid
	case commitsXA:
		if l.source.mariaDB {
			l.tx.commitsLate = true
			l.mu.Lock()
			l.committingXA = append(l.committingXA[max(0, len(l.committingXA)-maxCommittingXA):], xid)
			l.mu.Unlock()
		}
		if written, known := l.preparedXA[xid]; known {
			l.resyncWithDescendants(written...)
		} else {
			l.resyncAll()
		}
		fallthrough
	case rollsBackXA:
		delete(l.preparedXA, xid)
	}
}

// maxCommittingXA is more than can be committing at once.
const maxCommittingXA = 1000
