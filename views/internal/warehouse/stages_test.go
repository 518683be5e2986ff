package warehouse

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const visitors = `CREATE TABLE people (id integer PRIMARY KEY, share integer);
	CREATE TABLE visits (id integer PRIMARY KEY, person integer, note text);
	INSERT INTO people VALUES (1, 2), (2, 5); INSERT INTO visits VALUES (1, 1, 'a')`

func TestStagesRecoverFromAFailureOnTheData(t *testing.T) {
	t.Parallel()
	l := newLab(t, visitors)
	v := l.view("shares", "SELECT p.id, max(10 / share) AS most, count(v.id) FROM src.people p LEFT JOIN src.visits v ON person = p.id GROUP BY p.id")
	v.check()
	last := v.shown()
	l.change("UPDATE people SET share = 0 WHERE id = 2; INSERT INTO visits VALUES (2, 1, 'b')")
	require.Contains(t, v.sync().Failure, "division by zero")
	require.Equal(t, last, v.shown())

	l.change("UPDATE people SET share = 1 WHERE id = 2")
	require.Empty(t, v.sync().Failure)
	v.requireEqual()
	l.change("DELETE FROM visits WHERE id = 1")
	v.check()
}

func TestStageThatFailsWhereTheQueryDoesNotLeavesTheViewRight(t *testing.T) {
	t.Parallel()
	l := newLab(t, visitors)
	// Postgres filters before it divides. The stage has no such filter.
	v := l.view("guarded", "SELECT id, most FROM (SELECT id, max(10 / share) AS most FROM src.people GROUP BY id) x WHERE id = 1")
	v.check()
	for _, change := range []string{"UPDATE people SET share = 0 WHERE id = 2", "UPDATE people SET share = 1 WHERE id = 1"} {
		l.change(change)
		result := v.sync()
		require.Empty(t, result.Failure)
		require.NotEmpty(t, result.Fallback)
		v.requireEqual()
	}
}

func TestValueTooLongForAStagesIndexIsKept(t *testing.T) {
	t.Parallel()
	l := newLab(t, visitors)
	v := l.view("last", "SELECT id FROM src.visits ORDER BY note DESC LIMIT 1")
	v.check()
	l.change("INSERT INTO visits SELECT 2, 1, 'z' || string_agg(md5(n::text), '') FROM generate_series(1, 500) n")
	require.Empty(t, v.sync().Failure)
	v.requireEqual()
	l.change("DELETE FROM visits WHERE id = 2")
	v.check()
}

func TestStagesAreDescribedInTheAuthorsWords(t *testing.T) {
	t.Parallel()
	l := newLab(t, visitors)
	p := l.planOf("SELECT person, max(note) FROM src.visits GROUP BY person", l.tables())
	require.Equal(t, []Stage{
		{Strategy: Delta, Does: "filters and joins", Reads: []string{"src.visits"}},
		{Strategy: Keyed, Does: "computes groups", Reads: []string{"stage 1"}, Key: "person"},
	}, p.Stages)
}
