package mysql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

const password = "s3cr3t-pw"

// becomeUser connects as a fresh user, whom the grants call {user}.
func (l *lab) becomeUser(grants string) {
	user := "u_" + l.Name
	l.run("CREATE USER %s IDENTIFIED BY '%s'; %s", user, password, strings.ReplaceAll(grants, "{user}", user))
	l.Cleanup(func() { l.run("DROP USER " + user) })
	l.connect(strings.Replace(l.URL, "root@", user+":"+password+"@", 1))
}

func (l *lab) check() []contract.Finding {
	findings, err := l.source.Check(l.Context(), l.tables())
	require.NoError(l, err)
	return findings
}

// cure runs what Check prints for one need. A session learns of new rights only when it starts.
func (l *lab) cure(findings []contract.Finding, need contract.Need) {
	cured := false
	for _, finding := range findings {
		if finding.Need == need {
			cured = true
			l.run(finding.Cure)
		}
	}
	require.True(l, cured, "nothing is needed for %s", need)
	l.connect(strings.Replace(l.URL, "root@", l.source.address.user+":"+password+"@", 1))
}

func TestWhatCheckPrintsIsEnough(t *testing.T) {
	onEachServer(t, func(l *lab) {
		l.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		l.setGlobal("binlog_row_image", "MINIMAL")
		l.becomeUser("")
		require.Empty(l, l.tables())
		findings := l.check()

		l.cure(findings, contract.Always)
		require.Equal(l, []string{"(1)"}, showAll(l.scan("t")))
		_, err := l.source.Moment(l.Context())
		require.NoError(l, err)
		require.NotEmpty(l, l.table("t").NoLog)
		_, err = l.source.OpenLog(l.Context(), "")
		require.ErrorContains(l, err, "may not read the binary log")

		l.cure(findings, contract.ForLog)
		for _, finding := range l.check() {
			require.Equal(l, contract.Advice, finding.Need, finding.Cause)
		}
		l.openLog("", "t")
		l.expect("INSERT INTO t VALUES (2)", "insert t (2)", "commit")
		reading, _ := l.snapshot(l.table("t"))
		rows, err := readAll(l.Context(), reading)
		require.NoError(l, err)
		require.Len(l, rows, 2)
		position := l.at
		l.openLog(position)
		require.Equal(l, position, l.log.Start())
	})
}

func TestCheckNamesATableThatMayNotBeRead(t *testing.T) {
	l := newLab(t)
	l.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	l.becomeUser("GRANT INSERT ON t TO {user}")
	l.cure(l.check(), contract.Always)
	require.Len(t, l.scan("t"), 1)
}

func TestRightsThroughARoleCount(t *testing.T) {
	l := newLab(t)
	byDefault := "SET DEFAULT ROLE capture TO {user}"
	if l.MariaDB {
		byDefault = "SET DEFAULT ROLE capture FOR {user}"
	}
	t.Cleanup(func() { l.run("DROP ROLE capture") })
	l.becomeUser("CREATE ROLE capture; GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO capture; GRANT capture TO {user}; " + byDefault)
	require.Empty(t, l.check())
}

func TestErrorsGiveTheCureAndNotThePassword(t *testing.T) {
	l := newLab(t)
	wrong := strings.Replace(l.URL, "root@", "root:"+password+"@", 1)
	for address, cure := range map[string]string{
		wrong:                     "check the user and the password",
		l.URL + "_missing":        "check the database's name",
		l.URL + "?tls=true":       "turn TLS on",
		wrong + "?tls=yes":        "choose true, skip-verify, preferred or false",
		wrong + "?sslmode=verify": "only the parameters tls, tls-ca",
	} {
		_, err := openURL(t.Context(), address)
		require.ErrorContains(t, err, cure)
		require.NotContains(t, err.Error(), password)
	}
}

func TestURLWithoutADatabaseOffersAllButTheSystems(t *testing.T) {
	l := newLab(t)
	l.run("CREATE TABLE t (id int)")
	require.True(t, l.table("t").InDefaultSchema)
	l.connect(strings.Replace(strings.TrimSuffix(l.URL, l.Name), "mysql:", "mariadb:", 1) + "?tls=false")
	require.Len(t, l.tables(), 1)
	require.False(t, l.table("t").InDefaultSchema)
}
