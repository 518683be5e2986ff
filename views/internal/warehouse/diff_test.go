package warehouse

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (l *lab) meet(versions []*labView) *Meeting {
	meeting, err := l.w.Meet(l.t.Context(), [2]Spec{versions[0].spec, versions[1].spec})
	require.NoError(l.t, err)
	return meeting
}

func (l *lab) diff(versions []*labView, key ...string) (Diff, error) {
	meeting := l.meet(versions)
	defer meeting.Close()
	met, err := meeting.Try(l.t.Context(), func([2]Offsets) bool { return true })
	require.NoError(l.t, err)
	require.True(l.t, met)
	return meeting.Diff(l.t.Context(), key, 2)
}

func TestDiff(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	for i, c := range []struct{ from, to, key, want string }{
		{"SELECT 1 AS a, '{}'::json AS b, point(1, 2) AS c", "SELECT 2 - 1 AS a, '{}'::json AS b, point(1, 2) AS c", "", "true [a] +0 -0 ~0"},
		{"SELECT 1 AS a, '[]'::json AS b", "SELECT 1 AS a, '{}'::json AS b", "", "false [a] +0 -0 ~1"},
		{"VALUES (1, NULL), (NULL, 'x'), (3, 'x')", "VALUES (1, ''), (NULL, 'y'), (4, 'x')", "", "false [column1] +1 -1 ~2"},
		{"VALUES (1, 1), (1, 1), (1, 1), (2, NULL)", "VALUES (1, 1), (2, NULL), (2, NULL)", "", "false [] +1 -2 ~0"},
		{"VALUES (1, 1, 1, 1, 1), (1, 1, 2, 1, 1)", "VALUES (1, 1, 1, 1, 9), (1, 1, 2, 1, 1)", "", "false [column1 column2 column3] +0 -0 ~1"},
		{"VALUES (1, 1), (2, 2)", "VALUES (1, 1), (3, 2)", "column2", "false [column2] +0 -0 ~1"},
		{"VALUES (1, 1.50)", "VALUES (1, 1.5)", "", "true [column1] +0 -0 ~0"},
		{"VALUES (1, 7)", "VALUES (1, 7.00)", "", "false [column1] +0 -0 ~0"},
		{"VALUES (1, repeat('x', 300))", "VALUES (1, repeat('x', 301))", "", "false [column1] +0 -0 ~1"},
		{"SELECT 1 AS a", "VALUES (1), (2), (3)", "", "false [] +2 -0 ~0"},
		{`SELECT 1 AS key, 'a' COLLATE "POSIX" AS "si""de", 'b' COLLATE "C" AS shown`, `SELECT 'a' COLLATE "C" AS "si""de", 1 AS key, 'c' AS shown`, "", "false [key] +0 -0 ~1"},
	} {
		var versions []*labView
		for number, sql := range []string{c.from, c.to} {
			versions = append(versions, l.start(Spec{Name: fmt.Sprint("v", i), Version: number + 1, SQL: sql}))
			versions[number].sync()
		}
		var key []string
		if c.key != "" {
			key = []string{c.key}
		}
		diff, err := l.diff(versions, key...)
		require.NoError(t, err, c.from)
		require.Equal(t, c.want, fmt.Sprintf("%t %v +%d -%d ~%d", diff.Equal, diff.Key, diff.Added.Count, diff.Removed.Count, diff.Changed.Count), c.from)
	}
}

func TestDiffSamples(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	versions := l.versions(
		"SELECT g AS id, 0 AS same, 1 AS cents, 0 AS gone FROM generate_series(1, 3) AS g",
		"SELECT 0 AS same, g AS id, nullif(g, 2) * 1.0 AS cents, 0 AS fresh FROM generate_series(2, 6) AS g")
	diff, err := l.diff(versions)
	require.NoError(t, err)
	encoded, err := json.Marshal(diff)
	require.NoError(t, err)
	require.JSONEq(t, `{"equal": false, "key": ["id"], "key_inferred": true,
		"columns": {"shared": ["id", "same", "cents"], "added": ["fresh"], "removed": ["gone"], "reordered": true,
			"retyped": [{"name": "cents", "from": "integer", "to": "numeric"}]},
		"added": {"count": 3, "samples": [{"after": ["4", "0", "4.0"], "copies": 1}, {"after": ["5", "0", "5.0"], "copies": 1}]},
		"removed": {"count": 1, "samples": [{"before": ["1", "0", "1"], "copies": 1}]},
		"changed": {"count": 2, "samples": [
			{"before": ["2", "0", "1"], "after": ["2", "0", null], "copies": 1, "differs": ["cents"]},
			{"before": ["3", "0", "1"], "after": ["3", "0", "3.0"], "copies": 1, "differs": ["cents"]}]}}`, string(encoded))

	_, err = l.diff(versions, "same")
	requireRefusal(t, err, "views.v_v1 has several rows with {0}")
	_, err = l.diff(versions, "gone")
	requireRefusal(t, err, "is not in both versions")
}

func TestCeilingsEndWithTheirMeeting(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	versions := l.versions(narrow, reshaped)
	ceilings := [2]Offsets{{{}: 7}, {{}: 8}}
	limits := func(want Offsets) func() bool {
		return func() bool {
			ceiling, err := l.w.Ceiling(t.Context(), versions[1].spec)
			return err == nil && fmt.Sprint(ceiling) == fmt.Sprint(want)
		}
	}
	for name, end := range map[string]func(*Meeting){
		"killed":  func(m *Meeting) { require.NoError(t, m.conn.Conn().PgConn().Conn().Close()) },
		"expired": func(m *Meeting) { require.NoError(t, m.Limit(t.Context(), ceilings, 0)) },
		"met": func(m *Meeting) {
			_, err := m.Try(t.Context(), func([2]Offsets) bool { return true })
			require.NoError(t, err)
		},
	} {
		meeting := l.meet(versions)
		require.NoError(t, meeting.Limit(t.Context(), ceilings, time.Hour))
		require.True(t, limits(ceilings[1])(), name)
		end(meeting)
		require.Eventually(t, limits(nil), time.Minute, 10*time.Millisecond, name)
		meeting.Close()
	}
}
