package mysql

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestResumeRepeatsExactlyWhatFollows(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (id int PRIMARY KEY)")
		l.openLog("")
		start := l.at
		l.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); FLUSH BINARY LOGS; INSERT INTO t VALUES (3)")
		all := l.changes()
		require.Len(l, all, 6)
		require.NotEqual(l, all[0].Tx.ID, all[2].Tx.ID)
		require.WithinDuration(l, time.Now(), all[0].Tx.Committed, patience)

		for i, position := range []string{start, all[1].Position, all[3].Position, all[5].Position} {
			l.openLog(position)
			require.Equal(l, position, l.log.Start())
			again := l.changes()
			require.Len(l, again, 6-2*i)
			for j, change := range again {
				require.Equal(l, describeChange(all[2*i+j]), describeChange(change))
				require.Equal(l, all[2*i+j].Tx, change.Tx)
			}
		}
	})
}

// purge drops all but a new file. The server keeps one that is still being sent or checkpointed.
func (l *lab) purge() {
	require.NoError(l, l.log.Close())
	l.run("FLUSH BINARY LOGS")
	status, err := l.source.readLogStatus(l.Context())
	require.NoError(l, err)
	require.Eventually(l, func() bool {
		_, _ = l.MySQLDatabase.Run("PURGE BINARY LOGS TO " + literal(status.end.File))
		files, _ := firstColumn(l.Context(), l.source.catalog, "SHOW BINARY LOGS")
		return len(files) == 1
	}, patience, 20*time.Millisecond)
}

func TestPurgedChangesAreNoticed(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (id int PRIMARY KEY)")
		l.openLog("")
		l.expect("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)", "insert t (1)", "commit", "insert t (2)", "commit")
		position := l.at
		l.run("INSERT INTO t VALUES (3)")
		l.purge()
		l.openLog(position)
		require.NotEqual(l, position, l.log.Start())
		l.expect("INSERT INTO t VALUES (4)", "insert t (4)", "commit")
	})
}

func (l *lab) resetStatement() string {
	if l.MariaDB || l.source.release < 802 {
		return "RESET MASTER"
	}
	return "RESET BINARY LOGS AND GTIDS"
}

func TestResetUnderAnOpenLogEndsIt(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run(l.resetStatement() + "; CREATE TABLE t (id int PRIMARY KEY)")
		l.openLog("")
		l.expect("INSERT INTO t VALUES (1)", "insert t (1)", "commit")
		position, _ := parsePosition(l.at)
		require.Eventually(l, func() bool { return time.Now().Unix() > int64(position.Born) }, patience, 20*time.Millisecond)
		if _, err := l.MySQLDatabase.Run(l.resetStatement() + "; INSERT INTO t SELECT i + 2 FROM " + numbers(3)); err != nil && l.MariaDB {
			l.Skip("this release refuses a reset while its log is read: ", err)
		}
		ctx, cancel := context.WithTimeout(l.Context(), 10*time.Second)
		defer cancel()
		for {
			changes, err := l.log.Read(ctx)
			require.NoError(l, ctx.Err())
			if err != nil {
				return
			}
			for _, change := range changes {
				require.Nil(l, change.Tx)
			}
		}
	})
}

func TestResetLogIsNoticed(t *testing.T) {
	onEachServer(t, func(l *lab) {
		reset := l.resetStatement()
		l.run(reset + "; CREATE TABLE t (id int PRIMARY KEY)")
		l.openLog("")
		l.expect("INSERT INTO t VALUES (1)", "insert t (1)", "commit")
		text := l.at
		position, _ := parsePosition(text)
		require.NoError(l, l.log.Close())
		require.Eventually(l, func() bool { return time.Now().Unix() > int64(position.Born) }, patience, 20*time.Millisecond)

		// The new log has the same name, and grows past the old position through the same offsets and GTIDs.
		l.run("DROP TABLE t; " + reset + "; CREATE TABLE t (id int PRIMARY KEY)")
		l.run("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
		l.openLog(text)
		require.NotEqual(l, text, l.log.Start())
	})
}

func TestReplicaResumesAndAStrangerDoesNot(t *testing.T) {
	options := []string{"--log-slave-updates"}
	if !newLab(t).MariaDB {
		options = gtidOptions
	}
	l := newLab(t, slices.Concat(options, []string{"--server-id=11"})...)
	replica := newLab(t, slices.Concat(options, []string{"--server-id=12"})...)
	l.run("CREATE TABLE t (id int PRIMARY KEY)")
	l.openLog("")
	l.expect("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)", "insert t (1)", "commit", "insert t (2)", "commit")
	position := l.at
	l.run("INSERT INTO t VALUES (3)")

	replica.openLog(position)
	require.NotEqual(t, position, replica.log.Start())

	primary, err := url.Parse(l.URL)
	require.NoError(t, err)
	port, _ := strconv.Atoi(primary.Port())
	require.NoError(t, replica.log.Close())
	if l.MariaDB {
		replica.run("RESET MASTER; CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'root', MASTER_USE_GTID = slave_pos; START REPLICA", port)
	} else {
		replica.run("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1; START REPLICA", port)
	}
	t.Cleanup(func() { replica.run("STOP REPLICA") })
	require.Eventually(t, func() bool {
		count, _ := replica.MySQLDatabase.Run("SELECT COUNT(*) FROM " + l.Name + ".t")
		return count == "3\n"
	}, patience, 20*time.Millisecond)

	moved, err := url.Parse(replica.URL)
	require.NoError(t, err)
	moved.Path = primary.Path
	replica.connect(moved.String())
	replica.openLog(position)
	require.Equal(t, position, replica.log.Start())
	replica.expect("DO 1", "insert t (3)", "commit")
	replica.openLog(replica.at)
	replica.expect("DO 1")
}
