package mysql

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/schemas"
)

const family = `
CREATE TABLE top (id int PRIMARY KEY, note int);
CREATE TABLE middle (id int PRIMARY KEY, top int, FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE low (id int PRIMARY KEY, middle int, FOREIGN KEY (middle) REFERENCES middle (id) ON DELETE SET NULL);
INSERT INTO top (id) VALUES (1), (2), (3), (4), (5); INSERT INTO middle VALUES (10, 1), (20, 2); INSERT INTO low VALUES (100, 10);`

func (l *lab) logsCascades() bool {
	setup, err := l.source.readSetup(l.Context())
	require.NoError(l, err)
	return setup.logsCascades()
}

func TestCascades(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run(family)
		// MariaDB shows the rules only in another way to a user who may just read.
		l.becomeUser("GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO {user}")
		l.openLog("")
		if l.logsCascades() {
			l.run("DELETE FROM top WHERE id = 1")
			var got []string
			for _, change := range l.changes() {
				got = append(got, describeChange(change))
			}
			require.ElementsMatch(l, []string{"delete top (1,NULL)", "delete middle (10,1)", "update low (100,10) (100,NULL)", "commit"}, got)
			return
		}
		l.expect("DELETE FROM top WHERE id = 1", "delete top (1,NULL)", "cascade middle top (1)", "commit")
		l.expect("UPDATE top SET id = 9 WHERE id = 2", "update top (2,NULL) (9,NULL)", "cascade middle top (2) (9)", "commit")
		l.expect("UPDATE top SET note = 1 WHERE id = 9", "update top (9,NULL) (9,1)", "commit")
		l.expect("SET foreign_key_checks = 0; DELETE FROM top WHERE id = 9", "delete top (9,1)", "commit")

		further := func(before, after schemas.Row) (got []string) {
			for _, change := range l.log.(*binlog).Cascades(l.table("middle"), before, after) {
				got = append(got, describeChange(change))
			}
			return got
		}
		row := schemas.Row{[]byte("10"), []byte("1")}
		require.Equal(l, []string{"cascade low middle (10) (NULL)"}, further(row, nil))
		require.Empty(l, further(row, schemas.Row{[]byte("10"), []byte("2")}))
		require.Equal(l, []string{"resync low"}, further(nil, nil))

		l.follow("middle")
		l.expect("DELETE FROM top WHERE id = 3", "cascade middle top (3)", "commit")
		l.follow("low")
		l.expect("UPDATE top SET id = 8 WHERE id = 4")
		l.expect("DELETE FROM top WHERE id = 8", "resync low", "commit")

		l.expect("ALTER TABLE low ADD top int, ADD FOREIGN KEY (top) REFERENCES top (id) ON UPDATE SET NULL", "resync low", "reshaped", "commit")
		l.follow("low")
		l.expect("UPDATE top SET id = 7 WHERE id = 5", "cascade low top (5) (NULL)", "commit")
		l.expect("RENAME TABLE top TO summit", "resync low", "reshaped", "commit")
		l.expect("UPDATE summit SET id = 6 WHERE id = 7", "cascade low top (7) (NULL)", "commit")
	})
}

func TestCascadesThatCannotBeFollowedAreNoLog(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run(family + `CREATE TABLE names (name varchar(9) PRIMARY KEY);
			CREATE TABLE loose (name varchar(9), FOREIGN KEY (name) REFERENCES names (name) ON DELETE CASCADE);
			CREATE TABLE strict (name varchar(9), FOREIGN KEY (name) REFERENCES names (name))`)
		require.Empty(l, l.table("strict").NoLog)
		if l.logsCascades() {
			require.Empty(l, l.table("loose").NoLog)
			return
		}
		require.Contains(l, l.table("loose").NoLog, "rules other than its bytes")

		l.becomeUser("GRANT REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO {user}; GRANT SELECT ON low TO {user}")
		require.Contains(l, l.table("low").NoLog, "`middle`, which the user cannot see")
	})
}
