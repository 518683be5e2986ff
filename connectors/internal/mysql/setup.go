package mysql

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

//go:embed sql/settings_list.sql
var settingsList string

// A setup is the server's settings and our user's rights.
type setup struct {
	settings map[string]string
	// account is the user, as a GRANT names it.
	account string
	grants  []grant
	// status is nil without a log, or the right to look at it.
	status *logStatus
	// missesReplicated is true on a replica that leaves its primary's changes out of its own log.
	missesReplicated bool
}

// A grant is some rights on the databases that match a pattern, which is empty for all.
type grant struct {
	rights    []string
	databases string
}

// A logStatus is where the log ends, and which databases it is limited to or leaves out.
type logStatus struct {
	end          place
	only, except []string
}

var grantLine = regexp.MustCompile("^GRANT ([A-Z_, ]+) ON (?:\\*|`((?:[^`]|``)+)`)\\.\\* TO ")

func (s *source) readSetup(ctx context.Context) (setup setup, err error) {
	if setup.settings, err = namedValues(ctx, s.catalog, settingsList); err != nil {
		return setup, err
	}
	if err := s.catalog.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&setup.account); err != nil {
		return setup, err
	}
	at := strings.LastIndex(setup.account, "@")
	setup.account = quote(setup.account[:max(at, 0)]) + "@" + quote(setup.account[at+1:])
	// Unlike the catalog, this includes what active roles give.
	lines, err := firstColumn(ctx, s.catalog, "SHOW GRANTS")
	if err != nil {
		return setup, err
	}
	for _, line := range lines {
		if match := grantLine.FindStringSubmatch(line); match != nil {
			setup.grants = append(setup.grants, grant{strings.Split(match[1], ", "), strings.ReplaceAll(match[2], "``", "`")})
		}
	}
	if setup.status, err = s.readLogStatus(ctx); err != nil && !isDenied(err) {
		return setup, err
	}
	if setup.status != nil && setup.settings["log_slave_updates"] != "ON" && setup.settings["log_replica_updates"] != "ON" {
		replica, err := s.isReplica(ctx)
		setup.missesReplicated = replica || setup.settings["wsrep_on"] == "ON"
		return setup, err
	}
	return setup, nil
}

func (s *source) readLogStatus(ctx context.Context) (status *logStatus, err error) {
	var end place
	var only, except sql.NullString
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
	read := func(query string) error {
		return eachRow(ctx, s.catalog, query, []any{&end.File, &end.Offset, &only, &except}, func() {
			status = &logStatus{end, split(only.String), split(except.String)}
		})
	}
	if s.release < 802 || s.mariaDB {
		err = read("SHOW MASTER STATUS")
	} else {
		err = read("SHOW BINARY LOG STATUS")
	}
	return status, err
}

func (s *source) isReplica(ctx context.Context) (bool, error) {
	if s.mariaDB {
		counts, err := namedValues(ctx, s.catalog, "SHOW GLOBAL STATUS LIKE 'Slaves_running'")
		return counts["slaves_running"] != "0" && len(counts) > 0, err
	}
	channels, err := firstColumn(ctx, s.catalog, "SHOW REPLICA STATUS")
	if hasCode(err, wire.ER_PARSE_ERROR) {
		channels, err = firstColumn(ctx, s.catalog, "SHOW SLAVE STATUS")
	}
	return len(channels) > 0, err
}

// may reports whether the user has a right on all of a database, or on the server if that is empty.
func (s setup) may(right, database string) bool {
	return slices.ContainsFunc(s.grants, func(g grant) bool {
		return (slices.Contains(g.rights, right) || slices.Contains(g.rights, "ALL PRIVILEGES")) &&
			(g.databases == "" || database != "" && (g.databases == database || matchesLike(g.databases, database)))
	})
}

var likeToRegexp = strings.NewReplacer(`\\_`, `_`, `\\%`, `%`, `\\\\`, `\\`, `_`, `.`, `%`, `.*`)

func matchesLike(pattern, name string) bool {
	matched, _ := regexp.MatchString("^"+likeToRegexp.Replace(regexp.QuoteMeta(pattern))+"$", name)
	return matched
}

// usesGTIDs is about MySQL's, which name a transaction on every server.
func (s setup) usesGTIDs() bool { return s.settings["gtid_mode"] == "ON" }

// logsCascades is true where the server, and not InnoDB, acts on foreign keys.
func (s setup) logsCascades() bool { return s.settings["innodb_native_foreign_keys"] == "OFF" }

// logObstacles lists what keeps every table out of log mode.
func (s *source) logObstacles(setup setup) (findings []contract.Finding) {
	add := func(lacking bool, cause, cure string) {
		if lacking {
			findings = append(findings, contract.Finding{Cause: cause, Cure: cure, Need: contract.ForLog})
		}
	}
	add(setup.settings["log_bin"] != "ON", "the binary log is off", "set log_bin and server_id in the server's configuration, and restart it")
	add(setup.settings["binlog_storage_engine"] != "", "the binary log is kept in a storage engine", "remove binlog_storage_engine from the server's configuration, and restart it")
	add(setup.missesReplicated, "the server does not log the changes that it replicates", "set log_slave_updates in the server's configuration and restart it, or capture the primary")
	for _, wanted := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_metadata", "FULL"}} {
		name, value := wanted[0], wanted[1]
		cure := fmt.Sprintf("SET PERSIST %s = '%s';", name, value)
		if s.mariaDB {
			cure = fmt.Sprintf("SET GLOBAL %s = '%s'; -- and in the server's configuration", name, value)
		}
		add(!strings.HasPrefix(setup.settings[name], value), fmt.Sprintf("%s is %s", name, setup.settings[name]), cure)
	}
	need := func(right, purpose string) {
		add(!setup.may(right, ""), fmt.Sprintf("%s may not %s", setup.account, purpose), fmt.Sprintf("GRANT %s ON *.* TO %s;", right, setup.account))
	}
	need("REPLICATION SLAVE", "read the binary log")
	if setup.status == nil {
		need(s.logStatusRight(), "see where the binary log ends")
	}
	if !s.mariaDB && !setup.usesGTIDs() {
		need("PROCESS", "see commits in progress, which a server without GTIDs needs")
	}
	return findings
}

func (s *source) logStatusRight() string {
	if s.mariaDB {
		return "BINLOG MONITOR"
	}
	return "REPLICATION CLIENT"
}

func (s *logStatus) leavesOut(database string) bool {
	if s == nil {
		return false
	}
	if len(s.only) > 0 {
		return !slices.Contains(s.only, database)
	}
	return slices.Contains(s.except, database)
}
