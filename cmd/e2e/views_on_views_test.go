package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

func TestViewsOnViews(t *testing.T) {
	t.Parallel()
	source := laketest.NewDatabase(t, `CREATE TYPE mood AS ENUM ('sad', 'happy');
		CREATE TABLE people (id integer PRIMARY KEY, mood mood); INSERT INTO people VALUES (1, 'sad'), (2, 'happy');
		CREATE SCHEMA views`)
	crm := laketest.NewDatabase(t, `CREATE TYPE mood AS ENUM ('happy', 'sad');
		CREATE TABLE leads (id integer PRIMARY KEY, mood mood); INSERT INTO leads VALUES (1, 'happy'), (2, 'sad')`)
	s := openShopOn(t, laketest.Serve(t), source, "--mode", "diff", "--interval", "1h")
	s.OK("source", "add", "crm", crm.Reader().String(), "--mode", "diff", "--interval", "1h")
	source.Exec("CREATE VIEW views.sales AS " + laketest.RenameSource(salesQuery, "shop", "public"))
	create := func(name, sql string, flags ...string) []string {
		return append([]string{"view", "create", name, "--sql", sql}, flags...)
	}
	show := func(name string) views.Status { return laketest.JSON[[]views.Status](s.Lake, "view", "show", name)[0] }

	// The source has each of these as a plain view, to compare with.
	queries := [][2]string{
		{"orders", "WITH picked AS (SELECT id, region, to_jsonb(o) - 'updated_at' AS whole FROM shop.orders o WHERE id % 2 = 0) TABLE picked; -- even"},
		{"clash", `WITH picked AS (SELECT 10 AS least) SELECT views.orders.id, shop.orders.cents
			FROM views.orders JOIN shop.orders ON shop.orders.id = views.orders.id, picked WHERE views.orders.id > picked.least`},
		{"correlated", `SELECT name, (SELECT max(whole->>'cents') FROM views.orders WHERE orders.region = name) AS most
			FROM ONLY (views.sales) AS renamed (name, o)`},
		{"nested", "WITH c AS (TABLE views.clash) SELECT id FROM c WHERE EXISTS (TABLE views.correlated) AND id IN (SELECT id FROM views.orders)"},
		{"glad", "SELECT id FROM shop.people WHERE mood > 'sad'::mood"},
	}
	for _, q := range queries {
		s.OK(create(q[0], q[1])...)
		source.Exec("CREATE VIEW views." + q[0] + " AS " + laketest.RenameSource(q[1], "shop", "public"))
	}
	s.OK(create("both_moods", "SELECT id, mood::text FROM views.glad_v1 JOIN crm.leads USING (id)")...)
	s.Restart(syscall.SIGTERM)
	source.Exec(shopChange)
	s.Wait("nested")
	s.ViewEquals("nested", source, "shop", "TABLE views.nested")
	s.Wait()
	for _, q := range queries {
		s.ViewEquals(q[0], source, "shop", "TABLE views."+q[0])
	}
	require.Equal(t, []string{"2|sad"}, s.Warehouse.Lines("TABLE views.both_moods"))

	nested := show("nested")
	require.Equal(t, queries[3][1], nested.SQL)
	require.Equal(t, []string{"views.clash_v1", "views.correlated_v1", "views.orders_v1"}, nested.Reads)
	require.Equal(t, map[string][]string{"shop": {"orders"}}, nested.Inputs)
	require.Contains(t, s.OK(create("nested", queries[3][1]+" -- again")...), "has this query already")

	s.OK(create("long", "SELECT 1 AS one /*"+strings.Repeat("x", 40_000)+"*/")...)
	for _, c := range []struct {
		args []string
		want string
	}{
		{create("bad", "TABLE views.sails"), "there is no view views.sails (line 1, column 7); did you mean views.sales?"},
		{create("bad", "TABLE views.sales_v2"), "did you mean views.sales_v1?"},
		{create("bad", "SELECT 'é' FROM views.nested,\nviews.sales WHERE regoin = ''"), "(line 2, column 19); did you mean region?"},
		{create("bad", "SELECT (SELECT count(*) FROM views.sales), random()"), "(line 1, column 44)"},
		{create("bad", "TABLE views.sales", "--time-zone", "Europe/Oslo"), "--time-zone UTC"},
		{create("bad", "SELECT 1 FROM views.long a, views.long b, views.long c"), "over the limit of 100000 bytes"},
		{create("sales", "TABLE views.sales_v1"), "would read itself"},
		{create("sales", "TABLE views.nested"), "views.nested reads view sales, so this would be a cycle"},
		{[]string{"view", "drop", "clash"}, "views.nested_v1 reads views.clash_v1; drop it first with `datasponge view drop nested`"},
		{[]string{"source", "remove", "shop"}, "views.both_moods_v1 reads source shop"},
	} {
		require.Contains(t, s.Fails(c.args...), c.want, fmt.Sprint(c.args))
	}

	source.Exec("ALTER TABLE people DROP COLUMN mood CASCADE")
	require.Contains(t, s.Fails("wait", "both_moods"), `in views.glad_v1: column "mood" does not exist (line 1, column 28)`)
	s.OK("source", "pause", "shop")
	require.Equal(t, "stale", show("nested").State)
	s.OK("view", "drop", "nested")
	s.OK("view", "drop", "clash")
}
