package warehouse

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const allOrders = "TABLE src.orders"

// crowd is more views than there are connections to apply or to stage on.
func (l *lab) crowd(sql string) (views []*labView) {
	for i := range applyConnections + 1 {
		views = append(views, l.view(fmt.Sprint("crowd", i), sql))
	}
	return views
}

// syncAll has each view stage and apply in the background, as its job would.
func syncAll(ctx context.Context, views []*labView) *errgroup.Group {
	var jobs errgroup.Group
	for _, v := range views {
		batch, to := v.unstaged()
		jobs.Go(func() error {
			if err := v.w.Stage(ctx, v.plan, v.state.Generation, batch, v.state.Staged, to); err != nil {
				return err
			}
			v.state.Staged = to
			_, err := v.w.Apply(ctx, v.plan, v.state.Generation, v.state.Applied, to, nil)
			if err == nil {
				v.state.Applied = to
			}
			return err
		})
	}
	return &jobs
}

// requireGetsThrough has a view follow a change, and a new one load. What is in their way lasts until the test ends it.
func (v *labView) requireGetsThrough(name string) {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), time.Minute)
	defer cancel()
	v.change("UPDATE customers SET region = region || 'x'")
	late := v.view(name, v.spec.SQL)
	require.NoError(v.t, syncAll(ctx, []*labView{v, late}).Wait())
	v.requireEqual()
	late.requireEqual()
}

func (l *lab) hold(sql string) (release func()) {
	l.t.Helper()
	holder := l.connect(l.adminURL)
	_, err := holder.Exec(l.t.Context(), "BEGIN; "+sql)
	require.NoError(l.t, err)
	return func() {
		_, err := holder.Exec(l.t.Context(), "COMMIT")
		require.NoError(l.t, err)
	}
}

func TestLockedViewsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.w.lockPatience = time.Hour
	crowd, bystander := l.crowd(allOrders), l.view("bystander", "TABLE src.customers")
	require.NoError(t, syncAll(t.Context(), append(crowd, bystander)).Wait())
	for step, table := range map[string]func(*program) string{
		"stage": func(p *program) string { return p.inputs[0].Inbox },
		"apply": func(p *program) string { return p.result.Table },
	} {
		release := l.hold("LOCK " + commas(mapped(crowd, func(v *labView) string { return table(v.plan.program) })))
		l.change("UPDATE orders SET cents = cents + 1")
		jobs := syncAll(t.Context(), crowd)
		for _, v := range crowd {
			require.Eventually(t, func() bool {
				_, blocked := l.w.blockages.Load(step + " " + v.spec.objects().versionedName())
				return blocked
			}, time.Minute, 10*time.Millisecond)
		}
		bystander.requireGetsThrough("late_" + step)
		release()
		require.NoError(t, jobs.Wait())
		for _, v := range crowd {
			v.requireEqual()
		}
	}
}

func TestSlowViewsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.w.overdue = time.Second
	crowd, bystander := l.crowd(allOrders), l.view("bystander", "TABLE src.customers")
	require.NoError(t, syncAll(t.Context(), append(crowd, bystander)).Wait())
	// The trigger takes as long as the test likes, and meets no lock.
	l.exec(`CREATE TABLE public.dawdling (); GRANT SELECT ON public.dawdling TO PUBLIC; CREATE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN WHILE EXISTS (TABLE public.dawdling) LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN NULL; END'`)
	for _, v := range crowd {
		l.exec("CREATE TRIGGER dawdle AFTER INSERT ON " + v.plan.program.result.Table + " EXECUTE FUNCTION public.dawdle()")
	}
	for step, lane := range map[string]lane{"batch": l.w.slow, "load": l.w.loads} {
		for _, v := range crowd {
			if step == "load" {
				v.reset()
			}
		}
		l.change("INSERT INTO public.dawdling DEFAULT VALUES; UPDATE orders SET cents = cents + 1")
		jobs := syncAll(t.Context(), crowd)
		require.Eventually(t, func() bool { return len(lane) == cap(lane) && len(l.w.overtime) == cap(l.w.overtime) }, time.Minute, 10*time.Millisecond)
		bystander.requireGetsThrough("late_" + step)
		l.exec("DELETE FROM public.dawdling")
		require.NoError(t, jobs.Wait())
		for _, v := range crowd {
			v.requireEqual()
		}
		require.Zero(t, len(l.w.quick)+len(l.w.slow)+len(l.w.loads)+len(l.w.overtime)+len(l.w.express))
	}
}

func TestALockThatStaysIsAFault(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.w.lockPatience = briefLockLimit
	for i, sql := range []string{regions, "SELECT rank() OVER (ORDER BY cents), cents FROM src.orders"} {
		v := l.view(fmt.Sprint("v", i), sql)
		v.check()
		for _, table := range []string{v.plan.program.inputs[0].Inbox, v.spec.objects().versioned()} {
			release := l.hold("LOCK " + table)
			l.change("UPDATE orders SET cents = cents + 1; UPDATE customers SET region = region || 'x'")
			require.ErrorContains(t, syncAll(t.Context(), []*labView{v}).Wait(), "holds a lock that is in the way, so end it")
			release()
			v.check()
		}
	}
}

func TestAQueryPastTheTimeLimitKeepsItsLastRows(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop+"; CREATE TABLE sizes (n bigint PRIMARY KEY); INSERT INTO sizes VALUES (3)")
	v := l.view("counted", "SELECT count(*) FROM (SELECT generate_series(1, n) FROM src.sizes) AS steps")
	v.check()
	l.w.TimeLimit = time.Second
	l.change("UPDATE sizes SET n = 1e12")
	failure := v.sync().Failure
	require.Contains(t, failure, "may run for 1s")
	require.Contains(t, failure, "--view-timeout")
	require.Equal(t, failure, v.stored().Failure)
	require.Equal(t, []string{"(3)"}, v.shown())

	v.reset()
	require.Equal(t, failure, v.sync().Failure)
	l.w.TimeLimit = 0
	l.change("UPDATE sizes SET n = 5")
	require.Empty(t, v.sync().Failure)
	v.requireEqual()
}

func TestEverySessionHasLimits(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	var statement, lock time.Duration
	require.NoError(t, l.w.staging.QueryRow(t.Context(), "SELECT current_setting('statement_timeout')::interval, current_setting('lock_timeout')::interval").Scan(&statement, &lock))
	require.Equal(t, statementLimit, statement)
	require.Contains(t, patient, "'"+lock.String()+"'")
}

func TestAnOpenReaderHoldsUpNothingButItsViewsEnd(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.w.lockPatience = 0
	first := l.view("regions", regions)
	second := l.start(Spec{Name: "regions", Version: 2, SQL: regions + " HAVING true"})
	follow := func() {
		l.change("UPDATE orders SET cents = cents + 1")
		first.check()
		require.Equal(t, l.rows(regions), l.rows("TABLE views.regions"))
	}
	first.check()
	first.expose(true)
	second.check()
	release := l.hold("TABLE views.regions; TABLE views.regions_v2")
	follow()
	second.check()
	first.reset()
	second.reset()
	follow()
	second.check()

	// A reader that queued behind the promotion or the drop for good would fail.
	l.exec("SET lock_timeout = '30s'")
	for want, change := range map[string]func() error{
		"nothing was changed": second.promote,
		"end it":              func() error { return l.w.Drop(t.Context(), "regions", false, 2) },
	} {
		refusal := make(chan error, 1)
		go func() { refusal <- change() }()
		require.Eventually(t, func() bool {
			return len(l.rows("SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'")) > 0
		}, time.Minute, 5*time.Millisecond)
		follow()
		require.Len(t, second.shown(), 2)
		require.ErrorContains(t, <-refusal, want)
	}
	release()
	require.NoError(t, l.w.Drop(t.Context(), "regions", false, 2))
}
