package plan

import (
	"fmt"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/stretchr/testify/require"
)

var fuzzSeeds = []string{
	"SELECT a.x, count(*), sum(b.y) FROM s.t a JOIN s.u b ON a.id = b.x WHERE a.y > 1 GROUP BY a.x HAVING count(*) > 1",
	"SELECT DISTINCT ON (t.x) t.id FROM s.t ORDER BY t.x, t.y DESC LIMIT 3 OFFSET 1",
	"WITH w (k) AS (SELECT t.x FROM s.t UNION SELECT u.x FROM s.u) SELECT w.k FROM w EXCEPT ALL VALUES (1)",
	"SELECT rank() OVER w AS r, max(t.y) OVER (PARTITION BY t.x) AS m FROM s.t WINDOW w AS (PARTITION BY t.x ORDER BY t.y)",
	"SELECT x, (SELECT max(u.y) FROM s.u WHERE u.x = a.id) AS m FROM s.t a FULL JOIN s.u b USING (x) WHERE a.y NOT IN (SELECT u.y FROM s.u)",
	"SELECT t.x, GROUPING(t.x) AS g, avg(t.y) FILTER (WHERE t.y > now()) FROM s.t GROUP BY ROLLUP (t.x, t.id)",
	"SELECT l.y FROM s.t LEFT JOIN LATERAL (SELECT u.y FROM s.u WHERE u.x = t.x LIMIT 1) l ON true, unnest(ARRAY[t.x]) n (v) WHERE EXISTS (SELECT * FROM s.u)",
	`;SELECT views.v.*, 'é'::mood, s.t.x::s."m m"[] FROM ONLY (views.v), s . /* c */ t * WHERE x IN (TABLE Views."v") -- end`,
	`WITH RECURSIVE r AS (TABLE U&"vi\0065ws".v UNION TABLE r) SELECT E'\'', $a$;$a$ FROM r, history."s.t";;`,
}

// skeleton is what no renaming may change: how many tables and SELECTs a query has.
func skeleton(q *Query) [2]int {
	return [2]int{len(q.tables), len(all[*pg.SelectStmt](q.root))}
}

// FuzzParse checks all that is done to a user's text before Postgres has seen it.
func FuzzParse(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add(seed)
	}
	f.Fuzz(checkText)
}

func checkText(t *testing.T, sql string) {
	var refusal *Refusal
	query, err := Parse(sql)
	if err != nil {
		require.ErrorAs(t, err, &refusal)
		return
	}
	renames := Renames{Schemas: map[Ref]string{}, Type: func(name []string, _ []Ref) (string, *Refusal) {
		if name[len(name)-1] == "mood" {
			return "private.mood", nil
		}
		return "", nil
	}}
	for _, ref := range query.Refs() {
		renames.Schemas[ref] = "moved"
	}
	rewritten, err := query.Rewrite("SELECT FROM (", ") AS query", renames)
	require.NoError(t, err)
	for position := range len(rewritten.SQL) + 2 {
		require.NotNil(t, rewritten.Refuse(position, "cause", "cure"))
	}
	if wrapped, err := Parse(rewritten.SQL); !isOverLimit(err) {
		require.NoError(t, err, rewritten.SQL)
		want := skeleton(query)
		want[1]++
		require.Equal(t, want, skeleton(wrapped), rewritten.SQL)
		for _, ref := range wrapped.Refs() {
			require.Equal(t, "moved", ref.Source, rewritten.SQL)
		}
	}

	inlined, err := query.Inline(map[string]string{"v": "TABLE s.beneath"})
	if err != nil {
		require.ErrorAs(t, err, &refusal)
		return
	}
	if whole, err := Parse(inlined.SQL); !isOverLimit(err) {
		require.NoError(t, err, inlined.SQL)
		require.Len(t, whole.tables, len(query.tables), inlined.SQL)
		require.NotContains(t, whole.Refs(), Ref{Views, "v"}, inlined.SQL)
		for _, ref := range whole.Refs() {
			require.Error(t, inlined.Trace(whole.RefuseTable(ref, "cause", "cure")))
		}
	}
}

func isOverLimit(err error) bool {
	return err != nil && (err.Error() == refuseDepth().Error() || err.Error() == refuseBulk().Error())
}

var fuzzCatalog = Catalog{
	Inputs: []Relation{
		{Name: "t", Columns: []string{"id", "x", "y"}, Stored: []string{"id", "x", "y"}, Key: []string{"id"}},
		{Name: "u", Columns: []string{"x", "y"}, Stored: []string{"x", "y"}},
	},
	Aggregates: []string{"count", "sum", "avg", "max"}, SetReturning: []string{"unnest"},
}

// A namingBuilder stands in for Postgres, and takes every column for an integer.
type namingBuilder struct{ stages int }

func (b *namingBuilder) Add(stage *Stage) (schema, table string, err error) {
	b.stages++
	_, err = parseSelect(stage.SQL)
	return "s", fmt.Sprint("stage", b.stages), err
}

func (*namingBuilder) Describe(sql string) ([]ColumnKind, error) {
	statement, err := parseSelect(sql)
	if err != nil {
		return nil, err
	}
	kinds := make([]ColumnKind, max(len(firstBranch(statement).TargetList), valuesWidth(statement)))
	for i := range kinds {
		kinds[i] = ColumnKind{Exact: true, Hashable: true}
	}
	return kinds, nil
}

// FuzzSplit checks that any query over known tables gets stages or an obstacle. Most are ones that Postgres would
// have refused or printed otherwise, so the warehouse's random queries check what the stages mean.
func FuzzSplit(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add(seed)
	}
	f.Fuzz(checkSplit)
}

func checkSplit(t *testing.T, sql string) {
	query, err := Parse(sql)
	if err != nil {
		return
	}
	for _, ref := range query.Refs() {
		if ref != (Ref{"s", "t"}) && ref != (Ref{"s", "u"}) {
			return
		}
	}
	resolved, err := Resolve(sql)
	require.NoError(t, err)
	if delta, err := resolved.Derive(fuzzCatalog); err == nil {
		require.Len(t, delta.Terms, len(fuzzCatalog.Inputs))
	}
	for _, split := range []func(Catalog, Builder) ([]*Stage, error){resolved.Split, resolved.SplitBelowClock} {
		if stages, err := split(fuzzCatalog, &namingBuilder{}); err != nil {
			require.ErrorAs(t, err, new(*Obstacle))
		} else {
			require.LessOrEqual(t, len(stages), maxStages)
		}
	}
	for _, kind := range []string{Ties, Order, Rounding} {
		resolved.Vary(fuzzCatalog, Variation{Kind: kind, Nudge: "s.nudge"})
	}
}
