package warehouse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// noteMoments has each Apply leave behind what now() was in it.
const noteMoments = `CREATE TABLE public.moment AS SELECT now(); GRANT ALL ON public.moment TO PUBLIC;
	CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE public.moment SET now = now(); RETURN NULL; END';
	CREATE TRIGGER note AFTER UPDATE ON datasponge.versions EXECUTE FUNCTION public.note()`

// checkAtItsMoment is check, with the source's answer as of the moment that the view read.
func (v *labView) checkAtItsMoment() {
	v.t.Helper()
	result := v.sync()
	require.Empty(v.t, result.Failure+result.Fallback, v.spec.SQL)
	var moment string
	require.NoError(v.t, v.admin.QueryRow(v.t.Context(), "SELECT now::text FROM public.moment").Scan(&moment))
	sql := strings.ReplaceAll(v.spec.SQL, "now()", literal(moment)+"::timestamptz")
	require.Equal(v.t, v.rows(sql), v.shown(), sql)
}

const logins = `CREATE TABLE people (id integer PRIMARY KEY, region text);
	CREATE TABLE logins (id integer PRIMARY KEY, person integer, at timestamptz);
	INSERT INTO people VALUES (1, 'north'), (2, 'south'), (3, 'south')`

func TestRowsAgeOutWithNoChange(t *testing.T) {
	t.Parallel()
	l := newLab(t, logins)
	l.exec(noteMoments)
	const recent, joined = "at > now() - interval '15 minutes'", " FROM src.people p JOIN src.logins ON person = p.id "
	var views []*labView
	for sql, stages := range map[string]string{
		"SELECT id FROM src.logins WHERE " + recent:                                                                "delta keyed keyed",
		"SELECT id FROM src.logins WHERE at + interval '15 minutes' > (SELECT now())":                              "delta keyed keyed",
		"SELECT region, count(*)" + joined + "WHERE " + recent + " AND at <= now() GROUP BY 1":                     "delta keyed keyed keyed delta",
		"SELECT person, count(*) FILTER (WHERE " + recent + ") FROM src.logins GROUP BY 1":                         "delta keyed keyed delta",
		"SELECT person FROM src.logins GROUP BY 1 HAVING max(at) > now() - interval '15 minutes'":                  "delta keyed keyed keyed",
		"SELECT p.id, at FROM src.people p LEFT JOIN src.logins ON person = p.id AND " + recent:                    "delta delta keyed keyed keyed",
		"SELECT id FROM src.people p WHERE EXISTS (SELECT FROM src.logins WHERE person = p.id AND " + recent + ")": "delta delta keyed keyed keyed",
		"SELECT person, now() - max(at) AS idle FROM src.logins GROUP BY 1":                                        "delta keyed keyed full",
		"SELECT region, count(*)" + joined + "WHERE now() - at < interval '15 minutes' GROUP BY 1":                 "delta full",
		"SELECT id FROM src.logins, (SELECT now() - interval '15 minutes' AS since) s WHERE at > since":            "full",
		"SELECT id, now() - at AS age FROM src.logins":                                                             "full",
	} {
		v := l.view(fmt.Sprintf("view%d", len(views)), sql)
		require.Equal(t, stages, strings.Join(mapped(v.plan.Stages, func(s Stage) string { return s.Strategy }), " "), "%s\n%s", sql, v.plan.Reason)
		v.checkAtItsMoment()
		views = append(views, v)
	}
	l.change(`INSERT INTO logins SELECT n, n % 3, now() - interval '15 minutes' + n * interval '10 ms' FROM generate_series(-5, 100) n;
		INSERT INTO logins VALUES (-10, 1, NULL), (-11, 3, now() - interval '1 minute')`)
	for deadline, aged := time.Now().Add(time.Minute), false; !aged; {
		require.True(t, time.Now().Before(deadline))
		aged = len(l.rows("SELECT FROM logins WHERE "+recent)) == 1
		for _, v := range views {
			v.checkAtItsMoment()
		}
	}
}

// The planner's own list of ways to read the clock lacks these, so Postgres must catch them.
func TestHiddenClockIsNeverKeptByChanges(t *testing.T) {
	t.Parallel()
	l := newLab(t, logins)
	for _, value := range []string{"statement_timestamp()", "at::time::timetz", "age(at)", "'now'::text::date"} {
		p := l.planOf("SELECT region, max("+value+") FROM src.people p JOIN src.logins ON person = p.id WHERE at < now() GROUP BY 1", l.tables())
		require.Equal(t, Full, p.Strategy, value)
		require.Contains(t, p.Reason, "the clock", value)
	}
}

func TestRandomQueriesThatReadTheClock(t *testing.T) {
	t.Parallel()
	randomRounds(t, *queries/5, 2, func(l *lab, chance *rand.Rand) (*generator, func(*labView)) {
		l.exec(noteMoments)
		return &generator{Rand: chance, clock: true}, (*labView).checkAtItsMoment
	})
}
