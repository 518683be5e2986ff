package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

func TestVersionsRunSideBySide(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	same := laketest.JSON[api.CreatedView](s.Lake, "view", "create", "sales", "--sql", strings.ToLower(salesQuery)+" ;")
	require.False(t, same.Created)

	const second = "SELECT region, max(cents) AS largest FROM shop.orders GROUP BY region"
	file := filepath.Join(t.TempDir(), "sales.sql")
	require.NoError(t, os.WriteFile(file, []byte(second), 0o600))
	next := laketest.JSON[api.CreatedView](s.Lake, "view", "create", "sales", "--file", file)
	require.Equal(t, "views.sales_v2", next.Table)
	require.False(t, next.Promoted)
	s.requireFollows()
	s.ViewEquals("sales_v1", s.source, "shop", salesQuery)
	s.ViewEquals("sales_v2", s.source, "shop", second)
	explained := laketest.JSON[views.Explanation](s.Lake, "view", "explain", "sales")
	require.Equal(t, "delta", explained.Strategy)
	require.NotEmpty(t, explained.Reason)
	require.Len(t, explained.Stages, 1)

	require.Contains(t, s.Fails("view", "drop", "sales", "--version", "1"), "views.sales shows")
	s.OK("view", "drop", "sales", "--version", "2")
	require.Empty(t, s.Warehouse.Value("SELECT to_regclass('views.sales_v2')"))
	s.requireFollows()
}

func TestIndexesAndGrantsOutliveARebuild(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	reader := s.Warehouse.Reader()
	const query = "SELECT * FROM shop.orders"
	s.OK("view", "create", "orders", "--sql", query, "--index", "region,cents", "--grant", reader.User.Username(), "--wait")
	for _, next := range []func(){
		func() {},
		func() { s.OK("view", "rebuild", "orders") },
		func() { s.source.Exec("ALTER TABLE orders ADD COLUMN note text") },
	} {
		next()
		s.Wait()
		require.Len(t, s.Warehouse.Lines("SELECT FROM pg_indexes WHERE tablename ~ 'orders' AND indexdef LIKE '%(region, cents)'"), 1)
		for _, name := range []string{"views.orders", "views.orders_v1"} {
			require.Equal(t, s.source.Rows("TABLE orders"), laketest.OpenDatabase(t, reader.String()).Rows("TABLE "+name))
		}
	}
	require.Equal(t, "f", s.Warehouse.Value("SELECT has_table_privilege('"+reader.User.Username()+"', 'views.sales', 'SELECT')"))
}

func TestPauseAndResume(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	for kind, name := range map[string]string{"view": "sales", "source": "shop"} {
		last := s.Warehouse.Rows("TABLE views.sales")
		require.Contains(t, s.OK(kind, "pause", name), "paused")
		s.source.Exec(shopChange)
		require.Contains(t, s.Fails("wait"), "datasponge "+kind+" resume "+name)
		require.Equal(t, last, s.Warehouse.Rows("TABLE views.sales"))
		s.OK(kind, "resume", name)
		s.requireCurrent()
	}
}

func TestDropAndRemoveLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	admin, group := kafkaAdmin(t, s.Lake), s.sales().Group
	require.Contains(t, s.Fails("source", "remove", "shop"), "datasponge view drop sales")
	s.Warehouse.Exec("CREATE VIEW public.report AS TABLE views.sales")
	require.Contains(t, s.Fails("view", "drop", "sales"), "report")
	s.requireFollows()

	s.Warehouse.Exec("DROP VIEW public.report")
	s.OK("view", "drop", "sales")
	require.Empty(t, s.Warehouse.Lines("SELECT relname FROM pg_class WHERE relname ~ 'sales' UNION SELECT nspname FROM pg_namespace WHERE nspname ~ 'sales'"))
	groups, err := admin.ListGroups(t.Context())
	require.NoError(t, err)
	require.NotContains(t, groups.Groups(), group)

	for _, flags := range [][]string{nil, {"--purge"}} {
		s.OK(append([]string{"source", "remove", "shop"}, flags...)...)
		require.Empty(t, s.Status().Sources)
		// A new client has no cached metadata.
		topics, err := kafkaAdmin(t, s.Lake).ListTopics(t.Context())
		require.NoError(t, err)
		require.Equal(t, flags == nil, topics.Has(s.topic()))
		require.Equal(t, flags == nil, topics.Has(s.Prefix+"._datasponge.checkpoints.shop"))
		s.source.Exec(shopChange)
		s.OK("source", "add", "shop", s.source.URL)
		s.OK("view", "create", "sales", "--sql", salesQuery)
		s.requireCurrent()
		s.OK("view", "drop", "sales")
	}
}

func TestTailAndQuery(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t), "--interval", "200ms")
	require.Empty(t, s.OK("tail", "shop.orders", "--once"))

	follower := s.Command("tail", "shop.orders", "--from-start")
	output, err := follower.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follower.Start())
	lines := bufio.NewScanner(output)
	for range 40 {
		require.True(t, lines.Scan())
		require.Contains(t, lines.Text(), `"op":"r"`)
	}
	for _, id := range []string{"1", "2"} {
		s.source.Exec("DELETE FROM orders WHERE id = " + id)
		require.True(t, lines.Scan())
		require.Regexp(t, `^\{"before":\{"id":`+id+`,.*"after":null,"op":"d"`, lines.Text())
	}
	require.NoError(t, follower.Process.Signal(os.Interrupt))
	require.NoError(t, follower.Wait())

	s.Wait()
	require.Equal(t, "total  nothing\n38     NULL\n", s.OK("query", "SELECT sum(orders) AS total, NULL AS nothing FROM views.sales"))
	result := laketest.JSON[api.Result](s.Lake, "query", "SELECT region FROM views.sales ORDER BY 1", "--limit", "1")
	require.Equal(t, api.Result{Columns: []api.Column{{Name: "region", Type: "text"}}, Rows: [][]*string{{new("r0")}}, Truncated: true}, result)
}
