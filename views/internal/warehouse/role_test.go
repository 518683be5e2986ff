package warehouse

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// byLowerRegion is kept in stages, and has an index on an expression.
const byLowerRegion = `SELECT a.id, max(b.id) FROM src.customers a JOIN src.customers b ON lower(a.region) = lower(b.region) GROUP BY a.id`

func (v *labView) role() role {
	v.t.Helper()
	r := v.spec.objects().role()
	require.NoError(v.t, r.inspect(v.t.Context(), v.w.control))
	return r
}

func (l *lab) tend() string {
	l.t.Helper()
	warning, err := l.w.TendRoles(l.t.Context())
	require.NoError(l.t, err)
	return warning
}

// roles lists those that the lab's user has made, by what follows the two oids.
func (l *lab) roles() []string {
	return l.rows(fmt.Sprintf(`SELECT regexp_replace(rolname, '^datasponge_\d+_\d+_([0-9a-f]{10}_)?', '') FROM pg_roles WHERE rolname ~ ('^datasponge_\d+_' || '%s'::regrole::oid || '_')`, l.owner))
}

// These tests hand SQL to a role that the planner would have refused, to show that Postgres refuses it too.
func TestARoleReachesOnlyItsOwnTables(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"NOSUPERUSER", "SUPERUSER"} {
		l := newLab(t, shop)
		l.exec("ALTER ROLE " + l.owner + " " + user)
		own, other := l.view("own", regions), l.view("other", "TABLE src.orders")
		own.check()
		other.check()
		theirs := other.plan.program.inputs[0].Table
		l.exec(fmt.Sprintf(`CREATE FUNCTION public.peek() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RESET ROLE; RETURN count(*) FROM %s; END';
			SELECT lo_from_bytea(77, 'secret'); ALTER LARGE OBJECT 77 OWNER TO %s`, theirs, l.owner))
		conn := l.connect(l.ownerURL)
		require.NoError(t, pinSettings(t.Context(), conn))
		ask := func(sql string) (answer []struct{ Text string }, err error) {
			err = pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
				answer, err = selectConfined[struct{ Text string }](t.Context(), confined{tx, own.role()}, sql, "answer text")
				return err
			})
			return answer, err
		}
		for _, sql := range []string{
			"SELECT count(*)::text FROM " + theirs,
			"SELECT count(*)::text FROM " + other.plan.program.inputs[0].Inbox,
			"SELECT count(*)::text FROM views.other_v1",
			"DELETE FROM " + other.spec.objects().result() + " RETURNING ''",
			"UPDATE datasponge.versions SET loaded = false RETURNING name",
			"SELECT set_config('role', 'none', true)",
			"SELECT set_config('session_authorization', '" + l.owner + "', true)",
			"SELECT query_to_xml('TABLE " + theirs + "', true, true, '')::text",
			"SELECT public.peek()::text",
			"SELECT a FROM " + other.role().Gate + "('SELECT ''x''', true) AS t (a text)",
			"SELECT lo_get(77)::text",
			"SELECT pg_read_file('postgresql.conf')",
			"SELECT pg_terminate_backend(pg_backend_pid())::text",
		} {
			_, err := ask(sql)
			require.True(t, hasCode(err, insufficientPrivilege), "%s: %v", sql, err)
		}
		for sql, want := range map[string]string{
			"SELECT current_user::text": own.role().Name,
			"SELECT string_agg(DISTINCT left(tablename, 3), '') FROM pg_stats WHERE schemaname = 'datasponge'":          "own",
			"SELECT string_agg(DISTINCT query, '') FROM pg_stat_activity WHERE datname = current_database()":            "<insufficient privilege>",
			"SELECT set_config('search_path', 'public', false) || pg_advisory_lock(1)::text":                            "public",
			"SELECT (count(*) > 0)::text FROM " + own.plan.program.inputs[0].Table + ", " + own.spec.objects().result(): "true",
		} {
			answer, err := ask(sql)
			require.NoError(t, err, sql)
			require.Equal(t, want, answer[0].Text, sql)
			var path string
			require.NoError(t, conn.QueryRow(t.Context(), "SHOW search_path").Scan(&path))
			require.Equal(t, "pg_catalog, pg_temp", path)
			require.Empty(t, l.rows(fmt.Sprint("SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = ", conn.PgConn().PID())))
		}
	}
}

func TestEachUseOfAViewsSQLIsConfined(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	v := l.view("peers", byLowerRegion)
	v.check()
	require.Equal(t, []string{"(" + v.role().Name + ")"}, l.rows("SELECT DISTINCT relowner::regrole FROM pg_index JOIN pg_class ON oid = indrelid WHERE relname LIKE 'peers%' AND relname !~ 'result|inbox'"))

	const stray = "SELECT 1, 1 WHERE set_config('role', 'none', true) = ''"
	requireDenied := func(err error) {
		t.Helper()
		require.ErrorContains(t, err, `cannot set parameter "role" within security-definer function`)
	}
	apply := func() error {
		l.change("INSERT INTO customers (id, region) SELECT max(id) + 1, 'west' FROM customers")
		v.stage()
		_, err := v.tryApply(v.state.Staged)
		return err
	}
	verify := func() error {
		_, err := l.w.Verify(t.Context(), v.plan, &labReplay{labView: v})
		return err
	}
	repair := func() error { return l.w.Repair(t.Context(), v.plan, &labReplay{labView: v}) }
	load := func() error {
		v.reset()
		return apply()
	}
	alone := func() error {
		v.plan.program.limits = limits{patience: time.Hour}
		defer func() { v.plan.program.limits = usualLimits }()
		return apply()
	}
	prog := v.plan.program
	const strayRows = "SELECT 0::bigint, * FROM (" + stray + ") AS stray"
	for _, use := range []struct {
		statement *string
		sql       string
		run       func() error
	}{
		{&prog.deltas[0], "SELECT 0::bigint, 0::bigint, EXISTS (" + stray + ") WHERE num_nulls($1, $2, $3) = 0", apply},
		{&prog.steps[0].sql, "SELECT EXISTS (" + stray + ")", apply},
		{&prog.query, stray, verify},
		{&prog.state[0].query, "SELECT * FROM (" + prog.state[0].query + ") AS stage WHERE EXISTS (" + stray + ")", repair},
		{&prog.wantedFromState, strayRows, repair},
		{&prog.query, stray, alone},
		{&prog.wantedFromState, strayRows, load},
	} {
		right := *use.statement
		*use.statement = use.sql
		requireDenied(use.run())
		*use.statement = right
		v.check()
	}
}

func TestTheGuestReadsOnlyWhatItsQueryMay(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	for _, name := range []string{"open", "hidden"} {
		v := l.view(name, regions)
		v.check()
		v.expose(true)
	}
	// The parser itself runs this function, before any guard has seen it.
	l.exec(`CREATE FUNCTION public.who(int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN PERFORM set_config(''role'', ''none'', true); RAISE ''ran as %'', current_user; END';
		CREATE DOMAIN public.checked AS int CHECK (public.who(VALUE))`)
	const literal = "SELECT '{1}'::public.checked[]"
	_, err := l.w.Plan(t.Context(), Spec{Name: "v", Version: 1, SQL: literal}, nil)
	requireRefusal(t, err, "within security-definer function")
	_, err = l.w.Query(t.Context(), literal, 1, 0)
	requireRefusal(t, err, "within security-definer function")

	// This skips the guard.
	for sql, want := range map[string]string{
		"SELECT query_to_xml('TABLE views.hidden', true, true, '') FROM views.open":        "permission denied",
		"SELECT query_to_xml('TABLE datasponge.versions', true, true, '') FROM views.open": "permission denied",
		"SELECT set_config('role', 'none', true) FROM views.open":                          "within security-definer function",
	} {
		query, err := plan.Parse(sql)
		require.NoError(t, err)
		p, err := newPlanner(t.Context(), l.w.querying, query, time.Minute)
		require.NoError(t, err)
		require.NoError(t, p.borrowViews(t.Context(), query.Refs()))
		names, err := p.naming(t.Context())
		require.NoError(t, err)
		_, err = p.readRows(t.Context(), names, 1)
		require.NoError(t, p.tx.Rollback(t.Context()))
		requireRefusal(t, err, want)
	}
	l.requireHidden(t)
}

// requireHidden needs the views open and hidden.
func (l *lab) requireHidden(t *testing.T) {
	ctx := WithViews(l.t.Context(), func(name string) bool { return name == "open" })
	rows, err := l.w.Query(ctx, "SELECT views.open.region, (NULL::views.open).sum FROM views.open", 0, 0)
	require.NoError(l.t, err)
	require.Len(l.t, rows.Values, 2)
	for sql, want := range map[string]string{
		"TABLE views.hidden":            "did you mean views.open?",
		"TABLE views.hidden_v1":         "there is no view",
		"SELECT (NULL::views.hidden).*": "",
		"SELECT (NULL::" + (Spec{Name: "hidden", Version: 1}).objects().result() + ").*": "reads the warehouse",
		"SELECT table_to_xml('views.hidden', true, true, '')":                            "",
	} {
		_, err := l.w.Query(ctx, sql, 0, 0)
		requireRefusal(t, err, want)
	}
}

// Without CREATEROLE a warehouse has the same tables, owners and grants as builds without roles made.
func TestAWarehouseWithoutRolesWorksAndTakesThemUp(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.exec("ALTER ROLE " + l.owner + " NOCREATEROLE")
	views := []*labView{l.view("open", regions), l.view("hidden", byLowerRegion)}
	follow := func() {
		l.change("UPDATE orders SET cents = cents + 1; UPDATE customers SET region = region || 'x'")
		for _, v := range views {
			v.check()
			v.expose(true)
			require.Empty(t, v.verify())
			require.Equal(t, v.state.Generation, v.stored().Generation)
		}
	}
	follow()
	follow()
	require.Contains(t, l.tend(), `ALTER ROLE "`+l.owner+`" CREATEROLE`)
	require.Empty(t, l.roles())
	l.requireHidden(t)

	before, err := l.w.Survey(t.Context())
	require.NoError(t, err)
	l.exec("ALTER ROLE " + l.owner + " CREATEROLE")
	after, err := l.w.Survey(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, before, after)
	_, err = l.connect(l.adminURL).Exec(t.Context(), "BEGIN; TABLE views.open; TABLE views.hidden_v1")
	require.NoError(t, err)
	follow()
	require.Empty(t, l.tend())
	require.Equal(t, []string{"(guest)", "(hidden_v1)", "(open_v1)"}, l.roles())

	r := views[0].role()
	for _, damage := range []string{
		"DROP FUNCTION " + r.Gate,
		"ALTER FUNCTION " + r.Gate + " OWNER TO CURRENT_USER",
		"GRANT EXECUTE ON FUNCTION " + r.Gate + " TO PUBLIC",
		"REVOKE ALL ON " + views[0].spec.objects().result() + " FROM " + r.Name,
		fmt.Sprintf("REASSIGN OWNED BY %s TO %s; DROP OWNED BY %[1]s; DROP ROLE %[1]s", r.Name, l.owner),
		"ALTER ROLE " + l.owner + " NOCREATEROLE",
	} {
		l.exec(damage)
		l.change("UPDATE orders SET cents = cents + 1")
		views[0].check()
		require.True(t, views[0].role().ready, damage)
	}
	require.NotEmpty(t, l.tend())
	l.view("late", regions).check()
}

func TestAGateThatLostItsOwnerRunsNothing(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	l.tend()
	reader, name := l.reader()
	l.exec(fmt.Sprintf("GRANT USAGE ON SCHEMA datasponge TO %s; GRANT EXECUTE ON FUNCTION datasponge.guest_gate TO PUBLIC; ALTER FUNCTION datasponge.guest_gate OWNER TO CURRENT_USER", quote(name)))
	_, err := reader.tryRows("SELECT * FROM datasponge.guest_gate('SELECT 1', true) AS t (a int)")
	require.ErrorContains(t, err, "only the warehouse's user may call")
}

// restoredFrom loads a dump of another lab's warehouse, and takes on that lab's user and ledger.
func restoredFrom(from *lab, flags ...string) *lab {
	t, l := from.t, newLab(from.t, shop)
	l.exec(fmt.Sprintf("DROP SCHEMA views, datasponge CASCADE; GRANT CREATE ON DATABASE %s TO %s", quote(l.admin.Config().Database), from.owner))
	address, err := url.Parse(l.ownerURL)
	require.NoError(t, err)
	address.User = url.UserPassword(from.owner, labPassword)
	l.owner, l.ownerURL = from.owner, address.String()
	program := func(name string) string { return filepath.Join(os.Getenv("DATASPONGE_TEST_POSTGRES_BIN"), name) }
	script, err := exec.CommandContext(t.Context(), program("pg_dump"), append(flags, "-n", "views", "-n", "datasponge", "--dbname", from.adminURL)...).Output()
	require.NoError(t, err)
	restore := exec.CommandContext(t.Context(), program("psql"), "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--dbname", l.ownerURL)
	restore.Stdin = strings.NewReader(string(script))
	if len(flags) == 0 {
		restore.Args[len(restore.Args)-1] = l.adminURL
	}
	output, err := restore.CombinedOutput()
	require.NoError(t, err, "%s", output)
	l.w = l.open()
	require.NoError(t, l.w.Setup(t.Context(), "lake"))
	return l
}

func TestRolesComeBackAfterADumpAndGoWithTheirVersion(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	v := l.view("peers", byLowerRegion)
	v.check()
	for name, flags := range map[string][]string{"with owners": nil, "bare": {"--no-owner", "--no-acl"}} {
		t.Run(name, func(t *testing.T) {
			from := *l
			from.t = t
			copied := restoredFrom(&from, flags...)
			again := copied.start(v.spec)
			again.check()
			require.True(t, again.role().ready)
			require.NotEqual(t, v.role().Name, again.role().Name)
			require.Empty(t, copied.tend())
			require.Empty(t, copied.rows("SELECT FROM pg_shdepend JOIN pg_database ON oid = dbid WHERE datname = current_database() AND refobjid = '"+v.role().Name+"'::regrole"))
		})
	}
	l.change("UPDATE customers SET region = 'east'")
	v.check()
	require.Empty(t, l.tend())
	require.Equal(t, []string{"(guest)", "(peers_v1)"}, l.roles(), "those of the copies go with their databases")
	require.NoError(t, l.w.Drop(t.Context(), "peers", true, 1))
	require.Equal(t, []string{"(guest)"}, l.roles())
}

func TestAConnectionKeepsABoundedNumberOfStatements(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	guest, err := provide(t.Context(), l.w.control, guestRole())
	require.NoError(t, err)
	require.NoError(t, pgx.BeginFunc(t.Context(), l.w.applying, func(tx pgx.Tx) error {
		for i := range 2 * (maxPrepared + 10) {
			var batch pgx.Batch
			var odd bool
			confined{tx, guest}.queue(&batch, fmt.Sprintf("SELECT %d %% 2 = 1", i/2), stepSignature).QueryRow(func(row pgx.Row) error { return row.Scan(&odd) })
			require.Equal(t, i%2 == 1, batch.Len() == 1, "only the first use prepares")
			require.NoError(t, tx.SendBatch(t.Context(), &batch).Close())
			require.Equal(t, i/2%2 == 1, odd)
		}
		kept, err := selectColumn[int](t.Context(), tx, "SELECT count(*) FROM pg_prepared_statements WHERE from_sql")
		require.Equal(t, []int{maxPrepared}, kept)
		return err
	}))
}
