package warehouse

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// versions loads a version of the view v for each query, and promotes the first.
func (l *lab) versions(queries ...string) (versions []*labView) {
	for i, sql := range queries {
		v := l.start(Spec{Name: "v", Version: i + 1, SQL: sql})
		v.check()
		v.expose(i == 0)
		versions = append(versions, v)
	}
	return versions
}

func (v *labView) promote() error {
	return v.w.Promote(v.t.Context(), v.spec, nil, func([]string) error { return nil })
}

const (
	narrow   = "SELECT id, cents, 1 AS gone FROM src.orders"
	reshaped = "SELECT cents + 1 AS cents, id::bigint FROM src.orders"
)

func TestPromoteKeepsWhatReadersMade(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	versions := l.versions(narrow, reshaped)
	reader, role := l.reader()
	l.exec(fmt.Sprintf(`CREATE SCHEMA mine AUTHORIZATION %[2]s; SET ROLE %[2]s;
		GRANT USAGE ON SCHEMA views TO %[1]s; GRANT SELECT (cents, gone) ON views.v TO %[1]s WITH GRANT OPTION; GRANT TRIGGER ON views.v TO PUBLIC;
		COMMENT ON VIEW views.v IS 'it''s'; COMMENT ON COLUMN views.v.cents IS 'money';
		CREATE VIEW mine."A b" WITH (security_barrier) AS SELECT cents AS c FROM views.v AS x WHERE id > 0;
		CREATE VIEW mine.outer AS SELECT c FROM mine."A b" WHERE c IN (SELECT cents FROM views.v);
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO %[1]s; RESET ROLE`, quote(role), l.owner))
	const kept = `SELECT relacl, obj_description(attrelid, 'pg_class'), attacl, col_description(attrelid, attnum),
		(SELECT reloptions FROM pg_class WHERE relname = 'A b')
		FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE oid = 'views.v'::regclass AND attname = 'cents'`
	before := l.rows(kept)
	for _, v := range []*labView{versions[1], versions[0]} {
		require.NoError(t, v.promote())
		want := l.rows("SELECT cents FROM (" + v.spec.SQL + ") AS q")
		require.Equal(t, want, l.rows("TABLE mine.outer"))
		require.Equal(t, want, reader.rows("SELECT cents FROM views.v"))
		require.Equal(t, before, l.rows(kept))
	}
	require.Equal(t, []string{"(v)", "(v_v1)", "(v_v2)"}, l.rows("SELECT viewname FROM pg_views WHERE schemaname = 'views'"))
}

func TestPromoteNamesWhatWouldBreak(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	versions := l.versions(narrow, reshaped)
	for dependent, want := range map[string]string{
		"VIEW mine.d AS SELECT gone FROM views.v":                                    "view mine.d would break",
		"VIEW mine.d AS SELECT id FROM views.v":                                      "view mine.d would break (cannot change data type",
		"VIEW mine.d AS SELECT a FROM views.v AS x (a)":                              "view mine.d renames columns by their position",
		"VIEW mine.d AS SELECT a FROM (views.v CROSS JOIN (SELECT) AS e) AS j (a)":   "view mine.d renames columns by their position",
		"MATERIALIZED VIEW mine.d AS SELECT cents FROM views.v":                      "materialized view mine.d depends",
		"FUNCTION mine.d() RETURNS bigint RETURN (SELECT count(*) FROM views.v)":     "function mine.d() depends",
		"TABLE mine.d (whole views.v[])":                                             "table mine.d depends",
		"SCHEMA IF NOT EXISTS mine; RESET ROLE; CREATE VIEW mine.d AS TABLE views.v": "view mine.d depends on it and belongs to",
	} {
		l.exec(fmt.Sprintf("SET ROLE %s; CREATE SCHEMA mine; CREATE %s; RESET ROLE", l.owner, dependent))
		requireRefusal(t, l.w.Promote(t.Context(), versions[1].spec, nil, func([]string) error { return errors.New("it was recorded") }), want)
		require.Equal(t, versions[0].shown(), l.rows("TABLE views.v"))
		l.exec("DROP SCHEMA mine CASCADE")
	}
}

func TestPromoteFollowsTheRecord(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	versions := l.versions(narrow, reshaped)
	reader, role := l.reader()
	unrecorded := errors.New("not recorded")
	require.ErrorIs(t, l.w.Promote(t.Context(), versions[1].spec, nil, func([]string) error { return unrecorded }), unrecorded)
	require.Equal(t, versions[0].shown(), l.rows("TABLE views.v"))

	require.NoError(t, l.w.Promote(t.Context(), versions[1].spec, []string{"dropped since", role}, func(roles []string) error {
		require.Equal(t, []string{role}, roles)
		return nil
	}))
	// The old version's job has not heard yet.
	require.NoError(t, l.w.Expose(t.Context(), versions[0].spec, true, func(context.Context) (bool, error) { return false, nil }))
	require.Equal(t, versions[1].shown(), reader.rows("TABLE views.v"))
}

func TestPromoteYieldsToOpenTransactions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, want string }{
		"on the view":      {"SELECT", "BEGIN; TABLE views.v", "open transaction or long query"},
		"on a dependent":   {"SELECT", "BEGIN; TABLE views.theirs", "open transaction or long query"},
		"older than loads": {"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "SELECT", "would find it empty"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, shop)
			holder := &lab{t: t, admin: l.connect(l.adminURL)}
			holder.exec(c.before)
			versions := l.versions(narrow, reshaped)
			l.exec("SET ROLE " + l.owner + "; CREATE VIEW views.theirs AS SELECT cents FROM views.v; RESET ROLE")
			holder.exec(c.after)
			refusal, old := make(chan error, 1), versions[0].shown()
			go func() { refusal <- versions[1].promote() }()
			for len(refusal) == 0 {
				require.Equal(t, old, l.rows("SELECT * FROM views.v WHERE EXISTS (TABLE views.theirs) AND pg_sleep(0.01) IS NOT NULL"))
			}
			requireRefusal(t, <-refusal, c.want)
			holder.exec("COMMIT")
			require.NoError(t, versions[1].promote())
		})
	}
}
