package mysql

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
)

func TestScanResumesAfterAnyPage(t *testing.T) {
	for _, engine := range []string{"InnoDB", "MyISAM"} {
		t.Run(engine, func(t *testing.T) {
			l := newLab(t)
			l.run(`CREATE TABLE t (word varchar(9) CHARACTER SET latin1 COLLATE latin1_german1_ci, day datetime(3), n bigint unsigned, pad text,
				PRIMARY KEY (word, day, n)) ENGINE = %s;
				INSERT INTO t SELECT ELT(1 + i %% 5, 'a', 'Ä', 'B', 'é', ''), '2024-01-01' + INTERVAL i %% 3 * 1000 MICROSECOND, 18446744073709551615 - i, REPEAT('x', 600) FROM %s`,
				engine, numbers(4))
			want := showAll(l.scan("t"))
			require.Len(t, want, 10_000)
			var got []schemas.Row
			scans := 0
			for page := (contract.Page{}); !page.Done; scans++ {
				reading := l.beginScan(contract.ScanRequest{Table: l.table("t"), After: page.Resume})
				var err error
				page, err = reading.Next(t.Context())
				require.NoError(t, err)
				require.NoError(t, reading.Close())
				require.True(t, page.Done || page.Resume != "")
				got = append(got, page.Rows...)
			}
			require.Greater(t, scans, 5)
			require.True(t, assert.ObjectsAreEqual(want, showAll(got)))
		})
	}
}

func TestScanLetsWritersBeAndGivesWayToDDL(t *testing.T) {
	l := newLab(t)
	l.run("CREATE TABLE t (id int PRIMARY KEY, pad text); INSERT INTO t SELECT i, REPEAT('x', 3000) FROM " + numbers(4))
	l.becomeUser("GRANT SELECT ON t TO {user}")
	started := func() (contract.Scan, int) {
		reading := l.beginScan(contract.ScanRequest{Table: l.table("t")})
		page, err := reading.Next(t.Context())
		require.NoError(t, err)
		return reading, len(page.Rows)
	}

	reading, first := started()
	l.run("SET innodb_lock_wait_timeout = 1; DELETE FROM t WHERE id IN (0, 9999)")
	rest, err := readAll(t.Context(), reading)
	require.NoError(t, err)
	require.Equal(t, 10_000, first+len(rest))

	reading, _ = started()
	l.run("SET lock_wait_timeout = 4; ALTER TABLE t ADD n int")
	_, err = readAll(t.Context(), reading)
	require.ErrorIs(t, err, contract.ErrInterrupted)
}

func TestScanOfAChangedTableIsInterrupted(t *testing.T) {
	l := newLab(t)
	l.run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)")
	l.openLog("")
	for _, change := range []string{"ALTER TABLE t MODIFY n text", "TRUNCATE t", "DROP TABLE t"} {
		before := l.table("t")
		reading, _ := l.snapshot(before)
		l.run(change)
		_, err := readAll(t.Context(), reading)
		require.ErrorIs(t, err, contract.ErrInterrupted, change)
		for _, after := range l.tables() {
			require.NotEqual(t, before.Version, after.Version, change)
		}
	}
}

func TestPolling(t *testing.T) {
	l := newLab(t)
	l.setGlobal("time_zone", "'+09:00'")
	l.run(`SET time_zone = '+00:00', sql_mode = ''; CREATE TABLE t (id bigint PRIMARY KEY, at timestamp(3) NULL);
		INSERT INTO t VALUES (1, '2024-01-01 00:00:00.499'), (2, '2024-01-01 00:00:00.5'), (3, NULL), (4, 0),
			(9007199254740992, '2020-01-01'), (9007199254740993, '2020-01-01')`)
	rows, err := readAll(t.Context(), l.beginScan(contract.ScanRequest{Table: l.table("t"), Any: []contract.Bound{
		{Column: "at", AtLeast: "2024-01-01 00:00:00.5+00", OrNull: true}, {Column: "id", AtLeast: "9007199254740993"},
	}}))
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"(2,2024-01-01 00:00:00.5+00)", "(3,NULL)", "(4,NULL)", "(9007199254740993,2020-01-01 00:00:00+00)"}, showAll(rows))

	open, err := l.source.catalog.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	defer open.Rollback()
	_, err = open.ExecContext(t.Context(), "DELETE FROM "+l.table("t").ID)
	require.NoError(t, err)
	// InnoDB refreshes its list only when that has gone unread for a tenth of a second.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		moment, err := l.source.Moment(l.Context())
		require.NoError(t, err)
		require.Len(t, moment.Open, 1)
		require.Equal(t, 9*time.Hour, moment.Offset)
		require.WithinDuration(t, time.Now(), moment.Now, patience)
	}, patience, 200*time.Millisecond)
}

// Each writer counts up its own row, so a scan shows exactly which transactions it includes.
func TestSnapshotsFitTheLogUnderTraffic(t *testing.T) {
	const writers, snapshots = 4, 40
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 0), (1, 0), (2, 0), (3, 0)")
		if !l.MariaDB {
			// This widens the gap between writing the log and committing.
			l.setGlobal("binlog_group_commit_sync_delay", "5000")
		}
		l.openLog("")
		table := l.table("t")
		ctx, stop := context.WithTimeout(l.Context(), patience)
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		for id := range writers {
			running.Go(func() {
				conn, err := l.source.catalog.Conn(ctx)
				for err == nil && ctx.Err() == nil {
					_, err = conn.ExecContext(l.Context(), fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE id = %d", table.ID, id))
				}
				if assert.NoError(l, err) {
					_ = conn.Close()
				}
			})
		}
		number := func(text []byte) int {
			n, _ := strconv.Atoi(string(text))
			return n
		}
		var read [writers]int
		for range snapshots {
			reading, snapshot := l.snapshot(table)
			rows, err := readAll(ctx, reading)
			require.NoError(l, err)
			for id, row := range rows {
				require.GreaterOrEqual(l, number(row[1]), read[id], "the scan lacks what was read before it")
			}
			check := func(changes []contract.Change) {
				for _, change := range changes {
					if change.Kind != contract.Update {
						continue
					}
					id, n := number(change.New[0]), number(change.New[1])
					read[id] = n
					if inclusion := snapshot.Includes(change.Tx); l.MariaDB || inclusion != contract.Doubtful {
						require.Equal(l, n <= number(rows[id][1]), inclusion == contract.Included)
					}
				}
			}
			l.readTo(snapshot.End, check)
			for id, row := range rows {
				require.LessOrEqual(l, number(row[1]), read[id], "the scan has what comes after its end")
			}
			l.readTo(l.head(), check)
		}
		require.Positive(l, read[0])
	})
}
