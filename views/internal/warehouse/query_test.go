package warehouse

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestQuery(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	v := l.view("regions", regions)
	v.check()
	v.expose(true)
	query := func(sql string, limit int) *Rows {
		rows, err := l.w.Query(t.Context(), sql, limit, time.Minute)
		require.NoError(t, err, sql)
		return rows
	}

	const sql = "SELECT region, NULL::numeric(4, 1) AS region, r, random() < 2 AS yes FROM views.regions r ORDER BY sum; -- least first"
	rows := query(sql, 1)
	require.Equal(t, []struct{ Name, Type string }{{"region", "text"}, {"region", "numeric(4,1)"}, {"r", "views.regions"}, {"yes", "boolean"}}, rows.Columns)
	require.Equal(t, [][]*string{{new("south"), nil, new("(south,1,50)"), new("t")}}, rows.Values)
	require.True(t, rows.Truncated)
	require.False(t, query(sql, 2).Truncated)

	rows = query("SELECT repeat('x', 1000000) FROM generate_series(1, 500)", 1000)
	require.True(t, rows.Truncated)
	require.Len(t, rows.Values, MaxQueryBytes/1000000)
	require.True(t, query("SELECT repeat('x', 70000000)", 1).Truncated)

	for sql, want := range map[string]string{
		"TABLE views.regoins":                      "did you mean views.regions?",
		"SELECT regoin FROM views.regions":         "(line 1, column 8); did you mean region?",
		"TABLE src.orders":                         "src.orders is not a view",
		"TABLE datasponge.versions":                "is not a view",
		"TABLE pg_roles":                           "does not say where it is from",
		"UPDATE views.regions SET sum = 0":         "not a SELECT",
		"SELECT set_config('jit', 'on', false)":    "volatile",
		"SELECT pg_advisory_lock(1)":               "volatile",
		"SELECT current_database()":                "reads the warehouse",
		"SELECT 1 / (sum - 50) FROM views.regions": "division by zero",
	} {
		_, err := l.w.Query(t.Context(), sql, 10, time.Minute)
		requireRefusal(t, err, want)
	}
	_, err := l.w.Query(t.Context(), "SELECT count(*) FROM (SELECT generate_series(1, 1e10::bigint)) AS many", 1, 100*time.Millisecond)
	requireRefusal(t, err, "longer than 100ms")
}
