package e2e

import (
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/views"
)

// newWarehouse returns an empty database, and the URL of a user with a password who may create in it.
func newWarehouse(t *testing.T) (database *laketest.Database, address *url.URL, password string) {
	database = laketest.NewDatabase(t)
	address = database.Reader()
	database.Exec("GRANT CREATE ON DATABASE " + address.Path[1:] + " TO " + address.User.Username() + "; ALTER ROLE " + address.User.Username() + " CREATEROLE")
	password, _ = address.User.Password()
	return database, address, password
}

// in returns the shop with another warehouse to read.
func (s shop) in(warehouse *laketest.Database) shop {
	lake := *s.Lake
	lake.Warehouse, s.Lake = warehouse, &lake
	return s
}

func hasView(warehouse *laketest.Database, name string) bool {
	return warehouse.Value("SELECT to_regclass('views."+name+"')") != ""
}

func TestViewMovesBetweenWarehouses(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	far, address, password := newWarehouse(t)
	require.Contains(t, s.Fails("warehouse", "add", "twin", strings.Replace(s.Warehouse.URL, "127.0.0.1", "localhost", 1)), "warehouse default already")
	require.Contains(t, s.Fails("warehouse", "add", "default", address.String()), "--warehouse")
	require.Contains(t, s.Fails("warehouse", "add", "far", strings.Replace(address.String(), password, "wrong", 1)), "password authentication failed")
	require.Contains(t, s.Fails("warehouse", "add", "far", "mysql://127.0.0.1/far"), "is a Postgres database")
	s.OK("warehouse", "add", "far", address.String())
	require.Contains(t, s.Fails("warehouse", "add", "twin", far.URL), "warehouse far already")
	require.Contains(t, s.Fails("view", "create", "sales", "--sql", salesQuery, "--warehouse", "fat"), `did you mean "far"`)

	require.Contains(t, s.OK("view", "create", "sales", "--sql", salesQuery, "--warehouse", "far", "--wait"), "Created views.sales_v2 in warehouse far")
	require.Contains(t, s.OK("view", "create", "sales", "--sql", salesQuery), "views.sales_v1 has this query already")
	require.False(t, hasView(far, "sales") || hasView(s.Warehouse, "sales_v2"))
	s.source.Exec(shopChange)
	s.Wait()
	require.True(t, laketest.JSON[views.Diff](s.Lake, "view", "diff", "sales", "1", "2").Equal)
	require.Contains(t, s.Fails("query", "TABLE views.sales EXCEPT TABLE views.sales_v2"), "views.sales is in warehouse default and views.sales_v2 in warehouse far")

	role := "role_" + strings.ToLower(rand.Text()[:8])
	s.Warehouse.Exec("CREATE VIEW report AS TABLE views.sales; CREATE ROLE " + role + "; GRANT SELECT ON views.sales TO " + role)
	require.Contains(t, s.Fails("view", "promote", "sales", "2"), "in use by view public.report")
	require.False(t, hasView(far, "sales"))
	s.Warehouse.Exec("CREATE OR REPLACE VIEW report AS TABLE views.sales_v1")
	require.Contains(t, s.OK("view", "promote", "sales", "2"), "was granted to "+role)
	require.False(t, hasView(s.Warehouse, "sales"))
	s.in(far).requireFollows()
	require.Equal(t, []string{"4"}, queryLines(s.Lake, "SELECT count(*) FROM views.sales JOIN (SELECT DISTINCT region FROM shop.orders) o USING (region)"))

	// A new version stays where the promoted one is.
	s.OK("view", "create", "sales", "--wait", "--sql", "SELECT region, count(*)::int + (region = 'r1')::int AS orders, sum(cents) AS cents FROM shop.orders WHERE region <> 'r2' GROUP BY region")
	require.True(t, hasView(far, "sales_v3"))
	diff := s.Run("view", "diff", "sales", "1", "3")
	require.Equal(t, 1, diff.Status, diff.Stderr)
	require.Contains(t, diff.Stdout, "0 added, 1 removed, 1 changed")
	require.Contains(t, diff.Stdout, "bigint")
	s.OK("view", "rebuild", "sales", "--wait")
	s.OK("verify")

	// A reader keeps the old name from going at once. That is told, and put right afterwards.
	reader := far.Connect()
	_, err := reader.Exec(t.Context(), "BEGIN; TABLE views.sales")
	require.NoError(t, err)
	require.Contains(t, s.OK("view", "promote", "sales", "1"), "warehouse far still shows an old version")
	s.requireFollows()
	laketest.Eventually(t, func(t require.TestingT) {
		require.Contains(t, strings.Join(s.Status().Warnings, "\n"), "warehouse far still shows an old version")
	})
	require.NoError(t, reader.Close(t.Context()))
	laketest.Eventually(t, func(t require.TestingT) {
		require.False(t, hasView(far, "sales"))
		require.NotContains(t, strings.Join(s.Status().Warnings, "\n"), "old version")
	})

	require.Contains(t, s.Fails("warehouse", "remove", "far"), "keeps views.sales_v2, views.sales_v3")
	require.Contains(t, s.Fails("view", "drop", "sales"), "in use by view public.report")
	require.True(t, hasView(far, "sales_v2"))
	s.Warehouse.Exec("DROP VIEW report")
	s.OK("view", "drop", "sales")
	require.False(t, hasView(far, "sales_v2") || hasView(s.Warehouse, "sales_v1"))
	shown := s.OK("warehouse", "list", "--json") + s.OK("export") + s.OK("status", "--json") + s.OK("audit", "--json") + s.Log()
	require.Contains(t, shown, "add-warehouse")
	require.NotContains(t, shown, password)
	s.OK("warehouse", "remove", "far")
	s.OK("warehouse", "add", "renamed", address.String())
}

func TestWarehouseThatIsGoneHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	far, address, _ := newWarehouse(t)
	proxy, proxied := deploytest.ProxyURL(t, address.String())
	s.OK("warehouse", "add", "far", proxied)
	s.OK("view", "create", "remote", "--sql", salesQuery, "--warehouse", "far", "--wait")
	follows := func(warehouse *laketest.Database) {
		t.Helper()
		s.Wait("sales")
		awaitRows(t, s.in(warehouse).Lake, "remote", s.Warehouse.Rows("TABLE views.sales"))
	}

	// Every connection goes silent, and the server keeps its sessions.
	proxy.HalfOpen()
	s.requireFollows()
	follows(far)

	proxy.Cut()
	s.requireFollows()
	awaitFault(t, s.Lake, "warehouse/far", "no answer")
	_, metrics := s.Get("/metrics", s.Token)
	require.Contains(t, metrics, `datasponge_server_up{server="warehouse/far"} 0`)
	require.Contains(t, metrics, `datasponge_server_up{server="warehouse"} 1`)
	proxy.Heal()
	follows(far)

	proxy.Cut()
	spare, spareAddress, _ := newWarehouse(t)
	spareProxy, spareProxied := deploytest.ProxyURL(t, spareAddress.String())
	require.Contains(t, s.OK("warehouse", "update", "far", spareProxied), "no longer updated")
	s.requireFollows()
	follows(spare)

	spareProxy.Cut()
	require.Contains(t, s.Fails("warehouse", "remove", "far", "--force"), "promote it first")
	s.OK("view", "create", "remote", "--sql", salesQuery, "--warehouse", "default", "--wait")
	require.Contains(t, s.OK("view", "promote", "remote", "2"), "warehouse far still shows an old version")
	s.OK("warehouse", "remove", "far", "--force")
	follows(s.Warehouse)
	awaitHealth(t, s.Lake)

	// What it was left with goes when it is back, under any name.
	s.OK("warehouse", "add", "back", spareAddress.String())
	laketest.Eventually(t, func(t require.TestingT) { require.False(t, hasView(spare, "remote") || hasView(spare, "remote_v1")) })
}

func TestApplyPlacesViews(t *testing.T) {
	t.Parallel()
	p, source := newProject(t), laketest.NewDatabase(t, shopTables)
	far, address, password := newWarehouse(t)
	address.User = url.User(address.User.Username())
	head := "format: 1\nsources:\n  shop:\n    url: " + source.URL + "\n"
	warehouses := "warehouses:\n  far:\n    url: " + address.String() + "\n    password: ${FAR}\n"
	view := "views:\n  sales:\n    promoted: true\n    sql: " + salesQuery + "\n"
	placed := head + warehouses + view + "    warehouse: far\n"
	p.converge(head + view)
	require.Contains(t, p.apply(1, head+view+"    warehouse: far\n"), `datasponge.yaml:9:16: view sales: there is no warehouse "far"`)
	require.Contains(t, p.apply(1, placed), "${FAR} is not set")

	p.env = []string{"FAR=" + password}
	editor := *p
	editor.Lake = withToken(p.Lake, "author", "editor")
	require.Contains(t, editor.apply(1, placed), "needs the role admin")
	require.Contains(t, p.apply(0, placed, "--dry-run"), "views.sales leaves warehouse default")
	require.Empty(t, far.Value("SELECT to_regnamespace('datasponge')"))
	require.NotContains(t, p.converge(placed), password)
	shop{p.Lake, t, source}.in(far).requireFollows()
	require.False(t, hasView(p.Warehouse, "sales"))

	p.env, editor.env = nil, nil
	require.Contains(t, editor.apply(0, p.OK("export"), "--prune"), "No changes.")
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(password), 0o600))
	p.converge(strings.Replace(placed, "password: ${FAR}", "password_file: "+file, 1))
	far.Exec("ALTER ROLE " + address.User.Username() + " PASSWORD 'renewed'; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + address.User.Username() + "'")
	require.NoError(t, os.WriteFile(file, []byte("renewed"), 0o600))
	shop{p.Lake, t, source}.in(far).requireFollows()

	require.Contains(t, p.converge(head+view, "--prune"), "remove warehouse far")
	shop{p.Lake, t, source}.requireFollows()
	require.False(t, hasView(far, "sales") || hasView(far, "sales_v2"))
}

func TestPlacedProcessorOutlivesANewKeyAndARestore(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	old := openShop(t, archivingLake(t, folder))
	far, address, _ := newWarehouse(t)
	old.OK("warehouse", "add", "far", address.String())
	old.Program, old.Env = laketest.Build(t, "cmd/internal/laketest/counter"), []string{"COUNTER_VERSIONS=2", "COUNTER_WAREHOUSE=far", "DATASPONGE_OLD_KEYS=" + old.Key}
	old.Key = rand.Text() + rand.Text()
	old.Restart(syscall.SIGTERM)
	old.OK("key", "rotate")
	counts := func(s shop) {
		t.Helper()
		s.Wait()
		s.in(far).ViewEquals("counted", s.source, "shop", strings.Replace(salesQuery, "sum(cents)", "2 * sum(cents)", 1))
	}
	counts(old)
	old.Stop(syscall.SIGTERM)

	s := shop{laketest.NewOn(t, old.Kafka, old.Warehouse.URL, old.Prefix+"b", "--partitions", "2", "--archive", "file://"+folder), t, old.source}
	s.Key = old.Key
	s.Start()
	s.OK("restore", "--from", "file://"+folder)
	s.Program, s.Env = old.Program, old.Env[:2]
	s.Restart(syscall.SIGTERM)
	s.source.Exec(shopChange)
	counts(s)
}
