package e2e

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestQueryTriesLedgerTablesAndKeepsNothing(t *testing.T) {
	t.Parallel()
	source := laketest.NewDatabase(t, `CREATE TYPE mood AS ENUM ('sad', 'happy');
		CREATE TABLE people (id integer PRIMARY KEY, name text COLLATE "C", mood mood);
		INSERT INTO people VALUES (-1, '=1+1', 'happy'), (2, '', 'sad'), (3, NULL, NULL), (4, E'a,"b"\n', 'sad'), (5, '-5', 'happy');
		CREATE TABLE notes (datasponge_note varchar(9), n integer); INSERT INTO notes VALUES ('twice', 1), ('twice', 1);
		CREATE TABLE wide AS SELECT g AS id, repeat(md5(g::text), 100) AS body FROM generate_series(1, 1500) AS g`)
	s := openShopOn(t, laketest.Serve(t), source, "--mode", "diff", "--interval", "1h")
	source.Exec(shopChange + "; CREATE SCHEMA views; CREATE VIEW views.sales AS " + laketest.RenameSource(salesQuery, "shop", "public"))
	s.Wait()
	traces := func() []string {
		return slices.Concat(footprint(s), s.Warehouse.Rows("SELECT nspname FROM pg_namespace"), s.Warehouse.Rows("SELECT typname FROM pg_type"))
	}
	before := traces()

	for _, sql := range []string{
		"SELECT id, region, cents FROM shop.orders ORDER BY cents DESC, id",
		"SELECT p.id, p.mood, count(*), p FROM shop.people p, shop.notes WHERE mood > 'sad'::mood GROUP BY p.id ORDER BY 1",
		"SELECT n, n, datasponge_note FROM shop.notes",
		"SELECT count(*), md5(string_agg(body, '' ORDER BY id)) FROM shop.wide",
		"SELECT shop.orders.id, sales.cents FROM shop.orders JOIN views.sales USING (region) ORDER BY 1 DESC",
	} {
		var lines []string
		for _, row := range laketest.JSON[api.Result](s.Lake, "query", sql).Rows {
			var values []string
			for _, value := range row {
				values = append(values, *value)
			}
			lines = append(lines, strings.Join(values, "|"))
		}
		require.Equal(t, source.Lines(laketest.RenameSource(sql, "shop", "public")), lines, sql)
	}

	const people = `SELECT id, name AS "@name", mood FROM shop.people ORDER BY id`
	require.Equal(t, "id,'@name,mood\n-1,'=1+1,happy\n2,\"\",sad\n3,,\n4,\"a,\"\"b\"\"\n\",sad\n5,'-5,happy\n", s.OK("query", people, "--format", "csv"))
	require.Equal(t, s.OK("query", people, "--json"), s.OK("query", people, "--format", "json"))
	require.Equal(t, api.Column{Name: "mood", Type: "mood"}, laketest.JSON[api.Result](s.Lake, "query", people).Columns[2])
	first := s.Run("query", people, "--limit", "1")
	require.Equal(t, "id  @name  mood\n-1  =1+1   happy\n", first.Stdout)
	require.Contains(t, first.Stderr, "raise --limit")
	require.Equal(t, 2, s.Run("query", people, "--format", "xml").Status)
	require.Equal(t, 2, s.Run("query", people, "--format", "csv", "--json").Status)

	for sql, want := range map[string]string{
		"SELECT id,\n regoin FROM shop.orders":           "(line 2, column 2); did you mean region?",
		"TABLE shop.ordres":                              "did you mean shop.orders?",
		"SELECT FROM shop.orders, views.sails":           "did you mean views.sales?",
		"SELECT FROM shop.orders, datasponge.versions":   "no source",
		"SELECT current_setting('jit') FROM shop.orders": "reads the warehouse",
		"SELECT 1 / (id - 5) FROM shop.orders":           "division by zero",
	} {
		require.Contains(t, s.Fails("query", sql), want, sql)
	}

	const endless = "SELECT count(*) FROM (SELECT generate_series(id, 1e10::bigint) FROM shop.people) AS many"
	awaitRunning := func(count string) {
		laketest.Eventually(t, func(t require.TestingT) {
			require.Equal(t, count, s.Warehouse.Value(`SELECT count(*) FROM pg_stat_activity
				WHERE datname = current_database() AND state <> 'idle' AND pid <> pg_backend_pid() AND query LIKE '%cells text[]%'`))
		})
	}
	require.Contains(t, s.Fails("query", endless, "--timeout", "300ms"), "longer than 300ms; raise --timeout")
	awaitRunning("0")
	for _, killServer := range []bool{false, true} {
		client := s.Command("query", endless, "--timeout", "5m")
		require.NoError(t, client.Start())
		awaitRunning("1")
		// A trial has its own copy of an enum that no view uses yet, so it holds up no planning.
		require.Contains(t, s.Fails("view", "create", "bad", "--sql", "SELECT mood, oops FROM shop.people"), "oops")
		if killServer {
			s.Restart(syscall.SIGKILL)
		} else {
			require.NoError(t, client.Process.Kill())
		}
		require.Error(t, client.Wait())
		awaitRunning("0")
	}
	require.ElementsMatch(t, before, traces())

	s.OK("source", "pause", "shop")
	require.Contains(t, s.Run("query", people).Stderr, "source shop is paused")
}

func TestQueryRefusesATableThatIsStillLoading(t *testing.T) {
	t.Parallel()
	lake, source := laketest.Serve(t), laketest.NewDatabase(t, shopTables)
	reader, writer := source.Reader(), source.Connect()
	defer writer.Close(context.Background())
	_, err := writer.Exec(t.Context(), "BEGIN; LOCK orders")
	require.NoError(t, err)
	lake.OK("source", "add", "shop", reader.String(), "--mode", "diff")
	require.Contains(t, lake.Fails("query", "TABLE shop.orders"), "table shop.orders is still loading")

	_, err = writer.Exec(t.Context(), "COMMIT")
	require.NoError(t, err)
	lake.Wait()
	require.Equal(t, "count\n40\n", lake.OK("query", "SELECT count(*) FROM shop.orders", "--format", "csv"))
}
