package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// nest puts a query into a pattern, again and again. The pattern has @ for the query and # for the level.
func nest(pattern, inmost string, levels int) string {
	for level := range levels {
		inmost = strings.NewReplacer("@", inmost, "#", fmt.Sprint(level)).Replace(pattern)
	}
	return inmost
}

// chain is levels of WITH queries, each of which has @ for the one before it.
func chain(pattern string, levels int) string {
	sql := "WITH q0 AS (SELECT x FROM s.t)"
	for level := range levels {
		sql += fmt.Sprintf(", q%d AS %s", level+1, strings.ReplaceAll(pattern, "@", fmt.Sprint("q", level)))
	}
	return sql + fmt.Sprint(" SELECT x FROM q", levels)
}

func TestParseRefusesWhatDoublesAtEachLevel(t *testing.T) {
	const table = "SELECT x FROM s.t"
	for _, sql := range []string{
		nest("SELECT x + x AS x FROM (@) q", table, 40),
		nest("SELECT x + x FROM (@) q (x)", table, 40),
		nest("SELECT greatest(greatest, greatest) FROM (@) q", table, 40),
		nest("SELECT * FROM (SELECT q.x + q.x AS x FROM (@) q) p", table, 40),
		nest("SELECT q::text || q::text AS x FROM (@) q", table, 40),
		nest("SELECT 1 AS x UNION ALL SELECT x + x FROM (@) q", table, 40),
		nest("SELECT y AS x FROM (@) q, LATERAL (SELECT x + x AS y) l", table, 40),
		"SELECT " + nest("(@ BETWEEN false AND true)", "true", 40),
		"SELECT " + nest("(true BETWEEN SYMMETRIC @ AND true)", "true", 40),
		"SELECT " + nest("(@ IN (a, b))", "true", 40) + " FROM s.t",
		"SELECT " + nest("ROW((@).*)", "ROW(1, 2)", 40),
		chain("(SELECT x + x AS x FROM @)", 40),
		chain("NOT MATERIALIZED (TABLE @ UNION ALL TABLE @)", 40),
		chain("NOT MATERIALIZED (TABLE @ UNION ALL TABLE @)", 1100),
	} {
		_, err := Parse(sql)
		require.ErrorContains(t, err, "over 1000000 parts", "%.70s", sql)
	}
	for _, sql := range []string{
		nest("SELECT x + x AS x FROM (@) q", table, 12),
		nest("SELECT x + x AS x FROM (@) q OFFSET 0", table, 40),
		nest("SELECT *, x + x + x AS y# FROM (@) q WHERE x BETWEEN 1 AND 2", table, 60),
		chain("MATERIALIZED (SELECT x + x AS x FROM @)", 40),
		chain("(TABLE @ UNION ALL TABLE @)", 40),
		chain("(SELECT *, x + 1 AS y FROM @ JOIN s.t USING (x))", 200),
		"SELECT " + nest("lower(@)", "x", 100) + " IN ('a'" + strings.Repeat(", 'b'::text", 8000) + ") FROM s.t",
	} {
		_, err := Parse(sql)
		require.NoError(t, err, "%.70s", sql)
	}
}

func TestInliningViewsIsWeighedToo(t *testing.T) {
	sql := "SELECT x FROM s.t"
	for range 40 {
		query, err := Parse("SELECT x + x AS x FROM views.v")
		require.NoError(t, err)
		inlined, err := query.Inline(map[string]string{"v": sql})
		require.NoError(t, err)
		if _, err := Parse(inlined.SQL); err != nil {
			require.ErrorContains(t, err, "parts")
			return
		}
		sql = inlined.SQL
	}
	t.Fatal("no view was refused")
}

// Postgres keeps these WITH queries apart, but stages write them out.
func TestSplitEndsOnAChainOfDoublings(t *testing.T) {
	resolved, err := Resolve(chain("MATERIALIZED (SELECT x + x AS x FROM @)", 40))
	require.NoError(t, err)
	stages, err := resolved.Split(fuzzCatalog, &namingBuilder{})
	require.NoError(t, err)
	require.NotEmpty(t, stages)
}
