package warehouse

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func confirmed(context.Context) (bool, error) { return true, nil }

func (v *labView) expose(promoted bool) {
	v.t.Helper()
	require.NoError(v.t, v.w.Expose(v.t.Context(), v.spec, promoted, confirmed))
}

// reader returns a session that has only what its role is granted.
func (l *lab) reader() (*lab, string) {
	reader := &lab{t: l.t, admin: l.connect(l.adminURL)}
	role := `Reader "of" ` + l.owner
	reader.exec(fmt.Sprintf("CREATE ROLE %[1]s; SET ROLE %[1]s", quote(role)))
	return reader, role
}

func TestSetup(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.exec("DROP SCHEMA datasponge, views CASCADE")
	var nodes sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		w := l.open()
		nodes.Go(func() { errs[i] = w.Setup(t.Context(), "lake") })
	}
	nodes.Wait()
	require.Equal(t, make([]error, 4), errs)
	for _, part := range []string{"SCHEMA views", "TABLE datasponge.versions", "TABLE datasponge.staged", "TABLE datasponge.loading"} {
		for range 2 {
			l.exec("DROP " + part)
			require.NoError(t, l.w.Setup(t.Context(), "lake"))
		}
	}
	requireRefusal(t, l.w.Setup(t.Context(), "other"), "belongs to lake lake")
	l.exec("UPDATE datasponge.warehouse SET format = format + 1")
	requireRefusal(t, l.w.Setup(t.Context(), "lake"), "run a newer datasponge")

	l.exec("DROP SCHEMA datasponge CASCADE; REVOKE CREATE ON DATABASE " + quote(l.admin.Config().Database) + " FROM " + l.owner)
	require.ErrorContains(t, l.w.Setup(t.Context(), "lake"), "needs CREATE on its database")
}

func TestErrorsShowNoPassword(t *testing.T) {
	t.Parallel()
	_, err := Open(t.Context(), "postgres://me:"+labPassword+"@127.0.0.1:port/db", nil)
	require.Error(t, err)
	require.NotContains(t, err.Error(), labPassword)

	l := newLab(t, "")
	l.exec("ALTER ROLE " + l.owner + " PASSWORD 'another'")
	err = l.open().Setup(t.Context(), "lake")
	require.ErrorContains(t, err, "password authentication failed")
	require.NotContains(t, err.Error(), labPassword)
}

func TestRebuildUnderAnOpenReader(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	reader, role := l.reader()
	v := l.start(Spec{Name: "regions", Version: 1, SQL: regions, Grants: []string{role}, Indexes: [][]string{{"region", "sum"}}})
	v.check()
	v.expose(true)
	require.Len(t, l.rows("SELECT FROM pg_indexes WHERE indexdef LIKE '%(region, sum)'"), 1)
	before := v.shown()
	reader.exec("BEGIN ISOLATION LEVEL REPEATABLE READ")
	require.Equal(t, before, reader.rows("TABLE views.regions"))

	l.change("UPDATE orders SET cents = 1 WHERE id = 1")
	v.check()
	untouched := "SELECT xmin, ctid FROM " + v.spec.objects().result() + " WHERE region = 'south'"
	place := l.rows(untouched)
	l.exec("SET ROLE " + l.owner + `; UPDATE views.regions_v1 SET sum = 0 WHERE region = 'north';
		INSERT INTO views.regions_v1 VALUES ('south', 0, 0); DELETE FROM views.regions_v1 WHERE count = 0; INSERT INTO views.regions_v1 VALUES ('stray'); RESET ROLE`)
	v.reset()
	require.Len(t, v.shown(), 3)
	v.check()
	v.expose(true)
	require.Equal(t, place, l.rows(untouched))
	require.Equal(t, before, reader.rows("TABLE views.regions_v1"))
	reader.exec("COMMIT")
	require.Equal(t, l.rows(regions), reader.rows("TABLE views.regions"))
}

func TestReshape(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	const all = "TABLE src.orders"
	v := l.view("orders", all)
	v.check()
	v.expose(true)
	reader, role := l.reader()
	l.exec(fmt.Sprintf("GRANT USAGE ON SCHEMA views TO %[1]s; GRANT SELECT ON views.orders TO %[1]s; GRANT SELECT (id, cents) ON views.orders_v1 TO %[1]s", quote(role)))
	l.exec("CREATE VIEW public.report AS SELECT sum(cents) FROM views.orders")

	l.change("ALTER TABLE orders ADD COLUMN paid boolean DEFAULT true")
	require.True(t, v.replan())
	v.check()
	last := reader.rows("TABLE views.orders")
	require.Equal(t, l.rows(all), last)

	l.change("ALTER TABLE orders ALTER COLUMN cents TYPE numeric(9, 2)")
	require.True(t, v.replan())
	require.Contains(t, v.sync().Failure, "view public.report depends on view views.orders")
	require.Equal(t, last, v.shown())

	l.exec("DROP VIEW public.report")
	reader.exec("BEGIN; TABLE views.orders")
	require.Contains(t, v.sync().Failure, "open transaction")
	reader.exec("COMMIT")
	require.Empty(t, v.sync().Failure)
	require.Equal(t, l.rows(all), reader.rows("TABLE views.orders"))
	require.Equal(t, l.rows("SELECT id, cents FROM src.orders"), reader.rows("SELECT id, cents FROM views.orders_v1"))
	l.change("DELETE FROM orders WHERE id = 1")
	v.check()
}

func TestPromoteAndDrop(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	ctx := t.Context()
	var versions []*labView
	for i, sql := range []string{"SELECT id FROM src.orders", "SELECT id FROM src.customers", "SELECT region FROM src.customers"} {
		v := l.start(Spec{Name: "My view", Version: i + 1, SQL: sql})
		v.expose(true)
		v.check()
		v.expose(i == 0)
		versions = append(versions, v)
	}
	const promoted = `TABLE views."My view"`
	require.Equal(t, versions[0].shown(), l.rows(promoted))
	l.exec("CREATE VIEW public.report AS " + promoted)
	versions[1].expose(true)
	require.Equal(t, versions[1].shown(), l.rows("TABLE public.report"))
	requireRefusal(t, l.w.Expose(ctx, versions[2].spec, true, confirmed), "public.report")
	requireRefusal(t, l.w.Drop(ctx, "My view", true, 2), "public.report")
	requireRefusal(t, l.w.Drop(ctx, "My view", false, 1, 2), "has not taken over its readers")
	versions[0].check()
	versions[1].check()

	require.NoError(t, l.w.Drop(ctx, "My view", false, 1))
	require.Nil(t, versions[0].stored())
	require.NotNil(t, versions[1].stored())
	require.NotNil(t, versions[2].stored())

	l.exec("DROP VIEW public.report")
	versions[2].expose(true)
	require.Equal(t, versions[2].shown(), l.rows(promoted))
	for version := range 4 {
		require.NoError(t, l.w.Drop(ctx, "My view", version == 2, version+1))
	}
	require.Empty(t, l.rows(`SELECT relname FROM pg_class WHERE relname ILIKE 'my_view%'`))

	l.exec(`CREATE VIEW views."My view" AS SELECT 'theirs'`)
	versions[0].reset()
	versions[0].check()
	requireRefusal(t, l.w.Expose(ctx, versions[0].spec, true, confirmed), "is not ours")
	require.NoError(t, l.w.Drop(ctx, "My view", true, 1))
	require.Equal(t, []string{"(theirs)"}, l.rows(promoted))

	l.exec(`CREATE VIEW views."My view_v1" AS SELECT 0 AS id`)
	versions[0].reset()
	_, err := versions[0].tryApply(nil)
	requireRefusal(t, err, "is not ours")
}

func TestLostStateIsNoticed(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	v := l.view("regions", regions)
	o := v.spec.objects()
	for _, loss := range []string{
		"DROP TABLE " + v.plan.program.inputs[0].Table,
		"DROP TABLE " + o.groups(),
		"TRUNCATE " + o.groups(),
		"TRUNCATE " + o.result(),
		"TRUNCATE " + v.plan.program.inputs[0].Inbox,
		"DROP TABLE " + o.result() + " CASCADE",
		"DROP SCHEMA datasponge, views CASCADE",
	} {
		v.check()
		l.change("UPDATE orders SET cents = cents + 1")
		v.stage()
		l.exec(loss)
		require.Nil(t, v.stored(), loss)
		_, err := v.tryApply(v.state.Staged)
		require.ErrorIs(t, err, ErrRebuild, loss)
		v.state = nil
		v.replan()
	}

	// This is what a crash does to unlogged tables.
	v.stage()
	l.exec("TRUNCATE datasponge.loading, " + v.plan.program.inputs[0].Inbox)
	require.Nil(t, v.stored())
	_, err := v.tryApply(v.state.Staged)
	require.ErrorIs(t, err, ErrRebuild)
	v.reset()
	v.check()
	require.Equal(t, []string{"(loading)"}, l.rows("SELECT relname FROM pg_class WHERE relpersistence = 'u' AND relkind = 'r'"))

	v.spec.ID, v.spec.SQL = "again", "SELECT id FROM src.orders"
	require.Nil(t, v.stored())
	v.replan()
	_, err = l.tryRows("TABLE views.regions_v1")
	require.ErrorContains(t, err, "does not exist", "the dropped version's rows answer another query")
	v.check()
}
