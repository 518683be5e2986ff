package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
	"github.com/data-sponge/datasponge/schemas"
)

const (
	batchBytes = 1 << 20
	// changeOverhead is roughly the memory of a change beyond its values.
	changeOverhead = 256
	// keepalivePace thins out the keepalives, of which a busy server sends one for each flush.
	keepalivePace = 500 * time.Millisecond
)

// decoder is the state that only Read uses.
type decoder struct {
	layouts map[uint32]*layout
	tx      *contract.Transaction
	// delivered is the position of the last Commit that Read gave.
	delivered   pglogrepl.LSN
	deliveredAt time.Time
	changes     []contract.Change
	// entry is the message being read, and copier has the memory of the batch's rows.
	entry  rowEntry
	copier contract.RowCopier
	// underived lists the changes of the batch whose generated columns are still to be computed.
	underived map[*layout][]int
}

func (l *log) Read(ctx context.Context) ([]contract.Change, error) {
	wire := sockets.Under(l.conn.Conn())
	defer context.AfterFunc(ctx, func() { _ = wire.Close() })()
	l.changes, l.underived, l.copier = make([]contract.Change, 0, len(l.changes)), nil, contract.RowCopier{}
	for size := 0; size < batchBytes; {
		idle := l.conn.Frontend().ReadBufferLen() == 0
		if idle && l.tx == nil && len(l.changes) > 0 {
			break
		}
		if idle || size == 0 {
			_ = wire.SetReadDeadline(time.Now().Add(sockets.WorkLimit))
		}
		message, err := l.conn.ReceiveMessage(context.Background())
		if err == nil {
			before := len(l.changes)
			var length int
			length, err = l.take(ctx, message)
			size += length + (len(l.changes)-before)*changeOverhead
		}
		if err != nil {
			return nil, l.source.explain(cmp.Or(ctx.Err(), err))
		}
	}
	return l.changes, l.source.explain(l.deriveBatch(ctx))
}

// take handles one message, and returns the size of the log in it.
func (l *log) take(ctx context.Context, message pgproto3.BackendMessage) (int, error) {
	switch message := message.(type) {
	case *pgproto3.ErrorResponse:
		return 0, pgconn.ErrorResponseToPgError(message)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return 0, &fault{"the source is shutting down; capture goes on once it is back"}
	case *pgproto3.CopyData:
		if len(message.Data) == 0 {
			return 0, malformed("it is empty")
		}
		if message.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
			return 0, l.takeKeepalive(message.Data[1:])
		}
		data, err := pglogrepl.ParseXLogData(message.Data[1:])
		if err != nil {
			return 0, err
		}
		entry, err := parseEntry(data.WALData, &l.entry)
		if err != nil {
			return 0, err
		}
		return len(data.WALData), l.takeEntry(ctx, entry)
	}
	return 0, nil
}

// takeKeepalive moves the position on past log that holds nothing for us.
func (l *log) takeKeepalive(data []byte) error {
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data)
	if keepalive.ReplyRequested {
		l.sendStatus()
	}
	awaited := uint64(l.delivered) < l.wanted.Load()
	if err == nil && l.tx == nil && keepalive.ServerWALEnd > l.delivered && (awaited || time.Since(l.deliveredAt) > keepalivePace) {
		l.commit(keepalive.ServerWALEnd)
	}
	return err
}

func (l *log) commit(end pglogrepl.LSN) {
	l.changes = append(l.changes, contract.Change{Kind: contract.Commit, Tx: l.tx, Position: l.position(end)})
	l.tx, l.delivered, l.deliveredAt = nil, end, time.Now()
}

func (l *log) takeEntry(ctx context.Context, entry pglogrepl.Message) error {
	switch entry := entry.(type) {
	case *pglogrepl.BeginMessage:
		l.tx = &contract.Transaction{ID: strconv.FormatUint(uint64(entry.Xid), 10), Committed: entry.CommitTime}
		l.recent.add(entry.Xid)
	case *pglogrepl.CommitMessage:
		l.commit(entry.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		// Postgres sends this again after anything that may have altered the table.
		l.changes = append(l.changes, contract.Change{Kind: contract.Reshaped})
		found, err := l.source.layoutOf(ctx, entry)
		l.layouts[entry.RelationID] = found
		return err
	case *rowEntry:
		return l.change(rowKinds[entry.kind], entry.relation, &entry.before, &entry.after)
	case *pglogrepl.TruncateMessage:
		for _, relation := range entry.RelationIDs {
			if err := l.change(contract.Truncate, relation, &tuple{}, &tuple{}); err != nil {
				return err
			}
		}
	}
	return nil
}

var rowKinds = [...]contract.Kind{
	pglogrepl.MessageTypeInsert: contract.Insert, pglogrepl.MessageTypeUpdate: contract.Update, pglogrepl.MessageTypeDelete: contract.Delete,
}

func (l *log) change(kind contract.Kind, relation uint32, before, after *tuple) error {
	shape := l.layouts[relation]
	if shape == nil || l.tx == nil {
		return &fault{fmt.Sprintf("the log has a change to table %d out of place; report this as a bug", relation)}
	}
	if !shape.fits(before) || !shape.fits(after) {
		return malformed("a row has other columns than its table")
	}
	change := contract.Change{Kind: kind, Tx: l.tx, Layout: &shape.Layout, Old: shape.row(&l.copier, before), New: shape.row(&l.copier, after)}
	for n := 0; after.present && n < len(after.unchanged); n++ {
		// A large value that an update left alone is not logged again. It is in the old row if it is part of the identity.
		i := after.unchanged[n]
		if change.Old != nil && change.Old[i] != nil {
			change.New[i] = change.Old[i]
		} else {
			change.Unchanged = append(change.Unchanged, i)
		}
	}
	if kind == contract.Update && !before.present {
		change.Old = shape.identityOf(&l.copier, change.New)
	}
	if shape.generator != nil && after.present {
		if change.Underived = shape.generator.readsAny(change.Unchanged); !change.Underived {
			if l.underived == nil {
				l.underived = map[*layout][]int{}
			}
			l.underived[shape] = append(l.underived[shape], len(l.changes))
		}
	}
	l.changes = append(l.changes, change)
	return nil
}

// deriveBatch computes the batch's generated columns, in one query for each table.
func (l *log) deriveBatch(ctx context.Context) error {
	for shape, positions := range l.underived {
		rows := make([]schemas.Row, len(positions))
		for i, at := range positions {
			rows[i] = l.changes[at].New
		}
		err := shape.generator.fill(ctx, rows)
		if refused := new(pgconn.PgError); errors.As(err, &refused) {
			// The expression may be of a later day than these rows. A scan has the right values.
			for _, at := range positions {
				l.changes[at].Kind = contract.Resync
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}
