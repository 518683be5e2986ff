package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

const statusPace = time.Second

// A log reads a replication slot through pgoutput.
//
// A position is an LSN and the log's lineage: the server, its timeline and our publication.
// An LSN from another lineage says nothing about this one.
type log struct {
	source  *source
	conn    *pgconn.PgConn
	lineage string
	// publication is the mark of the publication that the slot was made for.
	publication string
	start       pglogrepl.LSN

	// confirmed is what Kafka holds, and wanted the newest Head.
	confirmed, wanted atomic.Uint64
	nudge             chan struct{}
	closing           chan struct{}
	stopReporting     func()
	reporting         sync.WaitGroup

	decoder
	follower
}

func (s *source) OpenLog(ctx context.Context, position string) (contract.Log, error) {
	config := &s.nameSession(s.pool.Config().ConnConfig).Config
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, s.explain(err)
	}
	l := &log{source: s, conn: conn, nudge: make(chan struct{}, 1), closing: make(chan struct{})}
	l.stopReporting = sync.OnceFunc(func() { close(l.closing) })
	l.layouts, l.tables = map[uint32]*layout{}, map[uint32]*followed{}
	l.serverVersion = conn.ParameterStatus("server_version")
	if err := l.begin(ctx, position); err != nil {
		_ = l.Close()
		return nil, s.explain(err)
	}
	l.delivered = l.start
	l.confirmed.Store(uint64(l.start))
	l.reporting.Go(l.report)
	return l, nil
}

func (l *log) begin(ctx context.Context, position string) error {
	// Making a slot waits for the transactions that are writing, and blocks none.
	if err := prepareSession(ctx, l.conn, "SET lock_timeout = 0; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0"); err != nil {
		return err
	}
	system, err := pglogrepl.IdentifySystem(ctx, l.conn)
	if err != nil {
		return err
	}
	readLineage := func() error {
		present, err := l.source.readPublication(ctx, l.source.pool)
		l.publication, l.lineage = present.mark, fmt.Sprintf("%s.%d.%s", system.SystemID, system.Timeline, present.mark)
		return err
	}
	if err := readLineage(); err != nil {
		return err
	}
	slot, err := l.source.freeSlot(ctx, anySize)
	if err != nil {
		return err
	}
	// Asked for a position before its own, a slot silently starts from its own.
	l.start = lsnOf(position)
	if !slot.usable || position != l.position(l.start) || lsnOf(slot.confirmed) > l.start || l.start > system.XLogPos {
		if err := l.createSlot(ctx); err != nil {
			return err
		}
		if err := readLineage(); err != nil {
			return err
		}
	}
	err = pglogrepl.StartReplication(ctx, l.conn, l.source.slot, l.start, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", l.source.slot)},
	})
	if err != nil {
		return err
	}
	// Only now is the slot ours alone.
	if slot, err = l.source.readSlot(ctx); err == nil && lsnOf(slot.confirmed) > l.start {
		return errOvertaken
	}
	return err
}

var errOvertaken = &fault{"another reader moved our replication slot on; let nothing else read it, and the tables are reconciled"}

func (l *log) createSlot(ctx context.Context) error {
	if err := l.source.dropSlot(ctx, anySize); err != nil {
		return err
	}
	// Decoding reads the catalog as it was, so the publication must be older than the slot.
	if err := l.source.createPublication(ctx); err != nil {
		return err
	}
	created, err := pglogrepl.CreateReplicationSlot(ctx, l.conn, l.source.slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "NOEXPORT_SNAPSHOT"})
	l.start = lsnOf(created.ConsistentPoint)
	return err
}

func (l *log) position(lsn pglogrepl.LSN) string { return lsn.String() + " " + l.lineage }

// lsnOf returns 0 for what is no position.
func lsnOf(position string) pglogrepl.LSN {
	text, _, _ := strings.Cut(position, " ")
	high, low, _ := strings.Cut(text, "/")
	upper, _ := strconv.ParseUint(high, 16, 32)
	lower, _ := strconv.ParseUint(low, 16, 32)
	return pglogrepl.LSN(upper<<32 | lower)
}

func (l *log) Start() string { return l.position(l.start) }

func (l *log) Reached(position, target string) bool { return lsnOf(position) >= lsnOf(target) }

func (l *log) Head(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	// The log is read only as far as it is flushed, and an asynchronous commit may not be yet.
	// Taking a transaction id puts a commit after it, which the server flushes promptly.
	const query = `SELECT inserted::text, CASE WHEN inserted > pg_current_wal_flush_lsn() THEN pg_current_xact_id()::text END
		FROM pg_current_wal_insert_lsn() AS inserted`
	var end string
	if err := l.source.pool.QueryRow(ctx, query).Scan(&end, nil); err != nil {
		return "", l.source.explain(err)
	}
	l.wanted.Store(uint64(lsnOf(end)))
	l.sendStatus()
	return l.position(lsnOf(end)), nil
}

func (l *log) Confirm(position string) { l.confirmed.Store(uint64(lsnOf(position))) }

func (l *log) sendStatus() {
	select {
	case l.nudge <- struct{}{}:
	default:
	}
}

// report tells the server what it may discard, and asks how far it has read. It runs beside Read,
// or a loop that is waiting for Kafka would be cut off by wal_sender_timeout. A failure shows in Read.
func (l *log) report() {
	ticker := time.NewTicker(statusPace)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-l.nudge:
		case <-l.closing:
			return
		}
		l.writeStatus()
	}
}

func (l *log) writeStatus() {
	confirmed := pglogrepl.LSN(l.confirmed.Load())
	_ = pglogrepl.SendStandbyStatusUpdate(context.Background(), l.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: confirmed, ReplyRequested: true})
}

func (l *log) Close() error {
	l.stopReporting()
	err := sockets.Under(l.conn.Conn()).Close()
	l.reporting.Wait()
	return err
}
