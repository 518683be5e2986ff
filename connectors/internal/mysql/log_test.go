package mysql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

func TestTransactionsArriveWhole(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (k varchar(5) COLLATE utf8mb4_general_ci PRIMARY KEY, n int); CREATE TABLE other (n int)")
		l.openLog("", "t")
		l.expect(`BEGIN; INSERT INTO t VALUES ('a', 1); SAVEPOINT s; INSERT INTO t VALUES ('b', 2); ROLLBACK TO s;
			INSERT INTO other VALUES (1); UPDATE t SET k = 'A'; COMMIT; BEGIN; DELETE FROM t; ROLLBACK`,
			"insert t (a,1)", "update t (a,1) (A,1)", "commit")
		l.expect("INSERT INTO other VALUES (2); FLUSH BINARY LOGS; ANALYZE TABLE t; CREATE VIEW v AS SELECT * FROM t")
		l.expect("DELETE FROM t", "delete t (A,1)", "commit")
	})
}

func TestAnyIdentifier(t *testing.T) {
	l := newLab(t)
	const name, column = "o'd`d. \"é?{scope}", "c`?, \\é"
	l.run("CREATE TABLE %s (%s int PRIMARY KEY)", quote(name), quote(column))
	l.openLog("")
	l.expect(fmt.Sprintf("INSERT INTO %s VALUES (1)", quote(name)), "insert "+name+" (1)", "commit")
	require.Equal(t, []string{"(1)"}, showAll(l.scan(name)))
	require.Equal(t, []string{column}, l.table(name).Key)
	l.expect("SET NAMES latin1; TRUNCATE "+strings.Replace(quote(name), "é", "\xe9", 1), "truncate "+name, "commit")
}

func TestRowsKeepTheShapeThatTheyWereLoggedIn(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (id int PRIMARY KEY, e enum('a', 'b'), w text CHARACTER SET latin1)")
		l.openLog("")
		l.expect(`INSERT INTO t VALUES (-1, 'a', 'é'); DELETE FROM t;
			ALTER TABLE t MODIFY id int unsigned, MODIFY e enum('b', 'a'), MODIFY w text CHARACTER SET utf8mb4 FIRST;
			INSERT INTO t VALUES ('é', 4294967295, 'a')`,
			"insert t (-1,a,é)", "commit", "delete t (-1,a,é)", "commit", "resync t", "reshaped", "commit", "insert t (é,4294967295,a)", "commit")
	})
}

func TestDefinitionsResyncTheTablesThatTheyTouch(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b LIKE a; CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2")
		l.openLog("")
		l.expect("/* a */ TRUNCATE TABLE `b`", "truncate b", "commit")
		l.expect("CREATE TABLE c LIKE a", "reshaped", "commit")
		l.expect("CREATE TEMPORARY TABLE a (id int); INSERT INTO a VALUES (1); TRUNCATE a; DROP TABLE a")
		l.expect("ALTER TABLE p TRUNCATE PARTITION p0", "resync p", "reshaped", "commit")
		l.expect("ALTER TABLE p EXCHANGE PARTITION p1 WITH TABLE b", "resync p", "resync b", "reshaped", "commit")
		l.expect("RENAME TABLE a TO x, b TO a, x TO b", "resync a", "resync b", "reshaped", "commit")
		l.expect("USE mysql; ALTER TABLE "+l.Name+".a ADD b int", "resync a", "reshaped", "commit")
		l.expect("DROP TABLE b; ALTER TABLE c RENAME TO b", "resync b", "reshaped", "commit", "resync b", "reshaped", "commit")
		l.expect(fmt.Sprintf("DROP DATABASE %[1]s; CREATE DATABASE %[1]s", l.Name), "resync a", "resync b", "resync p", "reshaped", "commit")
	})
}

func TestWhatTheLogLeavesOutIsNeverSilent(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (id int PRIMARY KEY); CREATE TABLE loose (id int) ENGINE = MyISAM; INSERT INTO t VALUES (1, 1)")
		l.openLog("")
		require.Contains(l, l.table("loose").NoLog, "MyISAM")
		l.expect("SET binlog_row_image = MINIMAL; UPDATE t SET n = 2", "resync t", "commit")
		l.expect("SET binlog_format = STATEMENT; UPDATE t SET n = 3", "resync t", "resync u", "commit")
		l.expect("XA START 'one'; UPDATE t SET n = 4; XA END 'one'; XA PREPARE 'one'")
		l.expect("XA COMMIT 'one'", "resync t", "commit")
		l.expect("XA START 'two'; UPDATE t SET n = 5; XA END 'two'; XA PREPARE 'two'; XA ROLLBACK 'two'")
		l.expect("XA START 'three'; UPDATE t SET n = 6; XA END 'three'; XA PREPARE 'three'")
		l.openLog(l.at)
		l.expect("XA COMMIT 'three'", "resync t", "resync u", "commit")
		reading, _ := l.snapshot(l.table("t"))
		rows, err := readAll(l.Context(), reading)
		require.NoError(l, err)
		require.Equal(l, []string{"(1,6)"}, showAll(rows))
		if l.MariaDB {
			l.expect("XA START 'four'; DELETE FROM t; XA END 'four'; XA COMMIT 'four' ONE PHASE", "delete t (1,6)", "commit")
		} else {
			l.expect("XA START 'four'; DELETE FROM t; XA END 'four'; XA COMMIT 'four' ONE PHASE", "resync t", "commit")
		}
		// MySQL cuts the undone rows out of its log.
		if l.MariaDB {
			l.expect("BEGIN; INSERT INTO u VALUES (1); SAVEPOINT s; INSERT INTO u VALUES (2); INSERT INTO loose VALUES (1); ROLLBACK TO s; COMMIT",
				"insert u (1)", "insert u (2)", "resync u", "commit")
		}
		l.setGlobal("binlog_row_metadata", "MINIMAL")
		l.expect("INSERT INTO t VALUES (9, 9)", "resync t", "commit")
		require.Equal(l, "binlog_row_metadata is MINIMAL", l.table("t").NoLog)
	})
}

func TestMariaDBTablesThatTheLogCannotCarry(t *testing.T) {
	l := newLab(t)
	if !l.MariaDB {
		t.Skip("MySQL has no such tables")
	}
	l.run(`CREATE TABLE versioned (id int PRIMARY KEY) WITH SYSTEM VERSIONING; CREATE TABLE packed (id int PRIMARY KEY, a text COMPRESSED, b varchar(9));
		CREATE SEQUENCE numbers; CREATE TABLE t (id int)`)
	l.openLog("")
	l.expect("INSERT INTO versioned VALUES (1), (2); DELETE FROM versioned WHERE id = 2; INSERT INTO packed VALUES (1, 'a', 'b'); SELECT NEXTVAL(numbers)")
	require.Contains(t, l.table("versioned").NoLog, "system-versioned")
	require.Equal(t, []string{"id"}, l.table("versioned").Key)
	require.Equal(t, []string{"(1)"}, showAll(l.scan("versioned")))
	require.Contains(t, l.table("packed").NoLog, "COMPRESSED")
	require.Equal(t, []string{"(1,a,b)"}, showAll(l.scan("packed")))
}

func TestLargeTransactionsComeInBoundedBatches(t *testing.T) {
	for _, compressed := range []bool{false, true} {
		t.Run(fmt.Sprint("compressed=", compressed), func(t *testing.T) {
			l := newLab(t)
			if compressed && l.MariaDB {
				l.setGlobal("log_bin_compress", "ON")
				l.setGlobal("log_bin_compress_min_len", "10")
			} else if compressed {
				l.setGlobal("binlog_transaction_compression", "ON")
			}
			l.run("CREATE TABLE t (id int PRIMARY KEY, body longtext)")
			l.openLog("")
			l.run("INSERT INTO t SELECT i, REPEAT('x', 200) FROM " + numbers(5))
			rows, commits := 0, 0
			l.readTo(l.head(), func(changes []contract.Change) {
				require.Less(t, len(changes), 2*batchChanges)
				for _, change := range changes {
					if change.Kind == contract.Insert {
						rows++
					} else if change.Tx != nil {
						commits++
					}
				}
			})
			require.Equal(t, []int{100_000, 1}, []int{rows, commits})
			l.expect("TRUNCATE TABLE t", "truncate t", "commit")

			const size = 32 << 20
			l.run("INSERT INTO t VALUES (1, REPEAT('ab', %d)); UPDATE t SET id = 2", size/2)
			want := []string{"(2," + strings.Repeat("ab", size/2) + ")"}
			require.True(t, want[0] == replay(l, l.table("t"), l.changes())[0], "by log")
			require.True(t, want[0] == show(l.scan("t")[0]), "by scan")
		})
	}
}

func TestLogWithoutChecksums(t *testing.T) {
	l := newLab(t)
	l.run("CREATE TABLE t (id int PRIMARY KEY)")
	l.openLog("")
	l.setGlobal("binlog_checksum", "NONE")
	l.expect("INSERT INTO t VALUES (1)", "insert t (1)", "commit")
	l.openLog(l.at)
	l.expect("SET GLOBAL binlog_checksum = CRC32; INSERT INTO t VALUES (2)", "insert t (2)", "commit")
}
