package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// ownPostgres starts a server that the test may stop.
func ownPostgres(t *testing.T) *deploy.Postgres {
	// Under root, Postgres runs as a user who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	server, err := deploy.StartPostgres(t.Context(), deploy.PostgresOptions{Dir: dir, Listen: laketest.FreeAddress(t)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

// requireWaitFails requires wait to fail for the cause, and not by running out of time.
func requireWaitFails(s shop, cause string) {
	s.t.Helper()
	refusal := s.Fails("wait", "--timeout", "1m")
	require.Contains(s.t, refusal, cause)
	require.NotContains(s.t, refusal, "time ran out")
}

// requireHeals requires that the lake catches up with nobody asking it to.
func requireHeals(s shop) {
	s.t.Helper()
	want := s.source.Rows(laketest.RenameSource(salesQuery, "shop", "public"))
	laketest.Eventually(s.t, func(t require.TestingT) {
		laketest.SameRows(t, want, s.Warehouse.Rows("TABLE views.sales"), "sales")
	})
	awaitHealth(s.t, s.Lake)
	s.requireFollows()
}

func TestKafkaGoesAway(t *testing.T) {
	t.Parallel()
	kafka, err := deploy.StartKafka(t.Context(), deploy.KafkaOptions{Dir: t.TempDir(), Listen: laketest.FreeAddress(t)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, kafka.Stop()) })
	s := openShop(t, laketest.ServeOn(t, kafka.Addr(), deploytest.Database(t)), "--interval", "200ms")

	require.NoError(t, kafka.Stop())
	s.source.Exec(shopChange)
	awaitFault(t, s.Lake, "kafka")
	requireWaitFails(s, "Kafka")
	require.Contains(t, s.Fails("view", "create", "other", "--sql", "SELECT id FROM shop.orders"), "Kafka")
	require.Contains(t, s.OK("query", "TABLE views.sales"), "r1")
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503} {
		status, _ := s.Get(path, "")
		require.Equal(t, want, status, path)
	}
	require.NoError(t, kafka.Start(t.Context()))
	requireHeals(s)
	require.Len(t, s.Status().Views, 1, "the command that failed changed nothing")

	require.NoError(t, kafka.Stop())
	s.source.Exec(shopChange)
	awaitFault(t, s.Lake, "kafka")
	require.Less(t, s.Stop(syscall.SIGTERM), stopLimit)
	s.Spawn()
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, s.Run("status").Stderr, "Kafka") })
	require.NoError(t, kafka.Start(t.Context()))
	requireHeals(s)
}

func TestSourceGoesAway(t *testing.T) {
	t.Parallel()
	server := ownPostgres(t)
	s := openShopOn(t, laketest.Serve(t), laketest.OpenDatabase(t, server.URL("postgres")), "--interval", "200ms")
	require.NoError(t, server.Stop())
	awaitFault(t, s.Lake, "source shop")
	requireWaitFails(s, "source shop")
	require.Equal(t, "stale", s.sales().State)
	require.Contains(t, s.Fails("status", "--check"), "fault")
	require.NoError(t, server.Start(t.Context()))
	s.source.Exec(shopChange)
	requireHeals(s)
}

func TestWarehouseGoesAway(t *testing.T) {
	t.Parallel()
	server := ownPostgres(t)
	s := openShop(t, laketest.ServeOn(t, deploytest.Kafka(t).Addr(), server.URL("postgres")), "--interval", "200ms")
	require.NoError(t, server.Stop())
	awaitFault(t, s.Lake, "warehouse")
	requireWaitFails(s, "warehouse")

	s.Restart(syscall.SIGTERM)
	s.source.Exec(shopChange)
	s.Wait("shop")
	require.Greater(t, len(tailAll(t, s.Lake, "shop.orders")), 40, "capture goes on")
	require.Positive(t, s.sales().LagRecords)
	require.NoError(t, server.Start(t.Context()))
	requireHeals(s)
}

func TestConnectionsCutAMomentAgoFailNoWait(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	for range 3 {
		for _, database := range []*laketest.Database{s.source, s.Warehouse} {
			database.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()")
		}
		s.requireFollows()
	}
}

func TestHeldTableMakesItsViewsStale(t *testing.T) {
	t.Parallel()
	lake, source := laketest.Serve(t), laketest.NewDatabase(t, shopTables, "CREATE TABLE regions (name text)")
	reader := source.Reader()
	lake.OK("source", "add", "shop", reader.String())
	for name, table := range map[string]string{"plain": "orders", "qualified": `"public.orders"`, "regions": "regions"} {
		lake.OK("view", "create", name, "--wait", "--sql", "SELECT * FROM shop."+table)
	}
	source.Exec("REVOKE SELECT ON orders FROM " + reader.User.Username())
	for _, name := range []string{"plain", "qualified"} {
		require.Contains(t, lake.Fails("wait", name), "table shop.orders is held", name)
		require.Contains(t, lake.OK("view", "show", name), "stale", name)
	}
	lake.Wait("regions")
	source.Exec("GRANT SELECT ON orders TO " + reader.User.Username())
	lake.Wait()
}
