package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInline(t *testing.T) {
	inline := func(sql string) (*Inlined, error) {
		query, err := Parse(sql)
		require.NoError(t, err, sql)
		return query.Inline(map[string]string{"v": "; TABLE s.t -- all\n;"})
	}
	for sql, want := range map[string]string{
		"TABLE ONLY views.v ORDER BY 1":                      "SELECT * FROM (TABLE s.t) v ORDER BY 1",
		`SELECT views.v.*, 'views.v' FROM Views . "v" *`:     "SELECT v.*, 'views.v' FROM (TABLE s.t) v",
		"SELECT * FROM (views.v a JOIN views.v b USING (x))": "SELECT * FROM (TABLE s.t) a JOIN (TABLE s.t) b USING (x)",
		"SELECT views.v.x, s.v.x FROM views.v, s.v":          "SELECT views_v.x, s.v.x FROM (TABLE s.t) views_v, s.v",
		"(SELECT (TABLE views.v) AS views_1) LIMIT 1":        "WITH views_1_2 AS NOT MATERIALIZED (TABLE s.t) SELECT (SELECT * FROM views_1_2 v) AS views_1 LIMIT 1",
		"WITH RECURSIVE r AS (SELECT 1) SELECT * FROM r, LATERAL (TABLE views.v) l": "WITH RECURSIVE views_1 AS NOT MATERIALIZED (TABLE s.t), r AS (SELECT 1) " +
			"SELECT * FROM r, LATERAL (SELECT * FROM views_1 v) l",
	} {
		inlined, err := inline(sql)
		require.NoError(t, err, sql)
		got, err := Parse(inlined.SQL)
		require.NoError(t, err, inlined.SQL)
		wanted, err := Parse(want)
		require.NoError(t, err, want)
		require.Equal(t, wanted.Canonical(), got.Canonical())
	}

	_, err := inline("SELECT (SELECT views.v.x + v.x FROM s.t v) FROM views.v")
	require.ErrorContains(t, err, "(line 1, column 16); give the view an alias")
}
