package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseRefuses(t *testing.T) {
	for sql, want := range map[string]string{
		" -- nothing":                           "the SQL is empty",
		"SELECT 1;\n DROP TABLE s.t":            "more than one statement (line 2, column 2)",
		"DELETE FROM s.t":                       "not a SELECT (line 1, column 1)",
		"EXPLAIN SELECT 1":                      "not a SELECT",
		"SELECT 'é' FORM s.t":                   `syntax error at or near "s" (line 1, column 17)`,
		"SELECT 'open":                          "unterminated quoted string",
		"SELECT 1\x00; DROP TABLE s.t":          "not UTF-8 text",
		"SELECT * INTO copy FROM s.t":           "SELECT INTO creates a table (line 1, column 15)",
		"TABLE s.t FOR UPDATE":                  "lock rows (line 1, column 11)",
		"SELECT (TABLE s.t FOR KEY SHARE)":      "lock rows",
		"SELECT $1":                             "has a parameter (line 1, column 8)",
		"SELECT t.ctid FROM s.t":                "ctid is a system column",
		"SELECT FROM s.t TABLESAMPLE system(1)": "TABLESAMPLE",
		"TABLE shop.sales.orders":               `write shop."sales.orders"`,
		"SELECT rolname FROM pg_authid":         "table pg_authid does not say where it is from (line 1, column 21)",

		"WITH gone AS (DELETE FROM s.t RETURNING *) TABLE gone":         "WITH query gone changes data",
		"WITH pg_class AS (TABLE pg_class) TABLE pg_class":              "(line 1, column 25)",
		"WITH a AS (TABLE b), b AS (SELECT 1) TABLE a":                  "table b does not say",
		"SELECT FROM (WITH a AS (SELECT 1) TABLE a) inside, a":          "(line 1, column 52)",
		"(WITH a AS (SELECT 1) TABLE a) UNION TABLE a":                  "(line 1, column 44)",
		"SELECT 1" + strings.Repeat(" ", MaxBytes):                      "the limit is 100000",
		"SELECT 1" + strings.Repeat("+1", MaxDepth):                     "levels deep",
		"SELECT 1" + strings.Repeat("+1", MaxBytes/3):                   "levels deep",
		"SELECT " + strings.Repeat("(", MaxBytes/2):                     "levels deep",
		"SELECT 1,1" + strings.Repeat(" UNION SELECT 1,1", MaxBytes/20): "levels deep",
	} {
		_, err := Parse(sql)
		var refusal *Refusal
		require.ErrorAs(t, err, &refusal, "%.60s", sql)
		require.ErrorContains(t, err, want, "%.60s", sql)
		require.NotEmpty(t, refusal.Cure)
	}
}

func TestRefs(t *testing.T) {
	long := strings.Repeat("long.", 20)
	query, err := Parse(`;WITH RECURSIVE a AS (TABLE b), b AS (TABLE Shop /* here */ . Orders)
		SELECT (SELECT 1 FROM shop."sales.""orders""") FROM a, shop.orders, crm."` + long + `" WHERE 1 IN (0` + strings.Repeat(", 1", 9000) + ");")
	require.NoError(t, err)
	require.Equal(t, []Ref{{"shop", "orders"}, {"shop", `sales."orders"`}, {"crm", long}}, query.Refs())
}

func TestCanonical(t *testing.T) {
	canonical := func(sql string) string {
		query, err := Parse(sql)
		require.NoError(t, err)
		return query.Canonical()
	}
	require.Equal(t, canonical("SELECT a, b FROM s.t WHERE a > 1"), canonical("select A,b\n  from s.t -- why\n where (a>1);"))
	for a, b := range map[string]string{
		"SELECT 'a'":              "SELECT 'A'",
		"SELECT (a OR b) AND c":   "SELECT a OR b AND c",
		"SELECT (NOT a) IS NULL":  "SELECT NOT a IS NULL",
		"SELECT (a AND b)::text":  "SELECT a AND b::text",
		"SELECT (a OR b) IN (c)":  "SELECT a OR b IN (c)",
		"SELECT (NOT a) IS FALSE": "SELECT NOT a IS FALSE",
	} {
		require.NotEqual(t, canonical(a), canonical(b))
	}
}

func TestRewriteTracesPositions(t *testing.T) {
	query, err := Parse("SELECT 'é'::mood, s.t.a\nFROM s.t WHERE oops;")
	require.NoError(t, err)
	rewritten, err := query.Rewrite("(", ")", Renames{
		Schemas: map[Ref]string{{"s", "t"}: "elsewhere"},
		Type:    func([]string, []Ref) (string, *Refusal) { return "private.mood", nil },
	})
	require.NoError(t, err)
	require.Equal(t, "(SELECT 'é':: private.mood ,  elsewhere .t.a\nFROM  elsewhere .t WHERE oops\n)", rewritten.SQL)
	position := 1 + len([]rune(rewritten.SQL[:strings.Index(rewritten.SQL, "oops")]))
	require.Equal(t, "oops", rewritten.ColumnAt(position))
	require.EqualError(t, rewritten.Refuse(position, "cause", "cure"), "cause (line 2, column 16); cure")
}
