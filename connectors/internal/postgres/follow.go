package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

//go:embed sql/writers_list.sql
var writersList string

// publishPace is how long a table that could not be published is left alone, since each try may wait for a lock.
const publishPace = 5 * time.Second

// follower is the state that Follow and Snapshot use.
type follower struct {
	tables        map[uint32]*followed
	recent        recentTransactions
	serverVersion string
}

type followed struct {
	entry string
	// early lists the transactions that were writing when we began to follow the table. What
	// they wrote until then is not in our log, so a snapshot must wait for them.
	early []string
	// version is the table's Version, and refreshed the one for which refreshDecoderCache has run.
	version, refreshed string
	failure            error
	failedAt           time.Time
}

type writer struct {
	Table       uint32
	Transaction string
	PID         int
}

func oidOf(table contract.Table) uint32 {
	oid, _ := strconv.ParseUint(table.ID, 10, 32)
	return uint32(oid)
}

func (l *log) Follow(ctx context.Context, tables []contract.Table) ([]contract.Followed, error) {
	results, err := l.follow(ctx, tables)
	return results, l.source.explain(err)
}

func (l *log) follow(ctx context.Context, tables []contract.Table) ([]contract.Followed, error) {
	present, err := l.syncPublication(ctx, tables)
	if err != nil {
		return nil, err
	}
	var writers []writer
	listed := false
	results := make([]contract.Followed, len(tables))
	for i, table := range tables {
		oid := oidOf(table)
		state, entry := l.tables[oid], present.tables[oid].Entry
		if results[i].Token = entry; entry == "" {
			results[i].Err = fmt.Errorf("it cannot be published: %w", l.source.explain(cmp.Or(state.failure, errAltered)))
			continue
		}
		if state.version = table.Version; state.entry == entry {
			continue
		}
		if !listed {
			if writers, err = l.source.writers(ctx); err != nil {
				return nil, err
			}
			listed = true
		}
		*state = followed{entry: entry, version: table.Version}
		for _, open := range writers {
			if open.Table == oid {
				state.early = append(state.early, open.Transaction)
			}
		}
	}
	return results, nil
}

// syncPublication makes the publication list these tables, as far as it can.
func (l *log) syncPublication(ctx context.Context, tables []contract.Table) (publication, error) {
	read := func() (publication, error) {
		ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
		defer cancel()
		// Asking through the claim's session keeps that from idling out, and shows if it was ended.
		present, err := l.source.readPublication(ctx, l.source.editor)
		if err == nil && present.mark != l.publication {
			err = &fault{"our publication " + l.source.slot + " was dropped or altered; it is made again, and the tables are reconciled"}
		}
		return present, err
	}
	present, err := read()
	if err != nil {
		return present, err
	}
	wanted, altered := make(map[uint32]*followed, len(tables)), false
	for _, table := range tables {
		oid := oidOf(table)
		state := cmp.Or(l.tables[oid], &followed{})
		if wanted[oid] = state; present.tables[oid].Entry == "" && time.Since(state.failedAt) > publishPace {
			if altered, state.failure = true, l.source.publish(ctx, table); hasCode(state.failure, lockNotAvailable) {
				state.failedAt = time.Now()
			}
		}
	}
	l.tables = wanted
	for oid, table := range present.tables {
		// A lock that is in the way will have gone by a later call.
		if wanted[oid] == nil {
			if err := l.source.unpublish(ctx, table); err != nil && !hasCode(err, lockNotAvailable) {
				return present, err
			}
		}
	}
	if altered {
		return read()
	}
	return present, nil
}

func (s *source) writers(ctx context.Context) ([]writer, error) {
	rows, _ := s.pool.Query(ctx, writersList)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[writer])
}

// awaitEarlyWriters fails with ErrNotYet while a transaction from before the table was followed is open.
func (l *log) awaitEarlyWriters(ctx context.Context, table contract.Table) error {
	state := l.tables[oidOf(table)]
	if state == nil {
		return errors.New("the table is not followed")
	}
	if len(state.early) == 0 {
		return nil
	}
	writers, err := l.source.writers(ctx)
	if err != nil {
		return l.source.explain(err)
	}
	for _, open := range writers {
		switch {
		case open.Table != oidOf(table):
		case open.PID == 0:
			return fmt.Errorf("%w for a prepared transaction that wrote to the table to end", contract.ErrNotYet)
		case slices.Contains(state.early, open.Transaction):
			return fmt.Errorf("%w for the open transaction of process %d, which wrote to the table, to end", contract.ErrNotYet, open.PID)
		}
	}
	state.early = nil
	return nil
}
