package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestTransactionHeldOpenAcrossPolls(t *testing.T) {
	t.Parallel()
	// A transaction's stamp is its start, which may come long before its first write.
	for name, parts := range map[string][2]string{
		"writing first": {"INSERT INTO orders VALUES (100, 'late', 5); UPDATE orders SET cents = 0, updated_at = now() WHERE id = 1", ""},
		"writing last":  {"SELECT 1", "INSERT INTO orders VALUES (100, 'late', 5)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, laketest.Serve(t), "--mode", "poll", "--reconcile", "0", "--overlap", "1ms", "--interval", "1h")
			slow := s.source.Connect()
			defer slow.Close(t.Context())
			_, err := slow.Exec(t.Context(), "BEGIN;"+parts[0])
			require.NoError(t, err)
			overtake := func() {
				s.source.Exec("INSERT INTO orders SELECT max(id) + 200, 'quick', 1 FROM orders")
				s.requireCurrent()
			}
			overtake()
			overtake()
			s.Restart(syscall.SIGKILL)
			overtake()

			_, err = slow.Exec(t.Context(), parts[1]+";COMMIT")
			require.NoError(t, err)
			s.requireCurrent()
			require.Equal(t, "5", s.Warehouse.Value("SELECT cents FROM views.sales WHERE region = 'late'"))
		})
	}
}

func TestOnlyAReconcileFindsHardDeletesUnderPoll(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t), "--mode", "poll", "--reconcile", "0")
	s.source.Exec("DELETE FROM orders WHERE id = 1")
	s.Wait()
	require.Equal(t, "40", s.Warehouse.Value("SELECT sum(orders) FROM views.sales"))

	s.OK("source", "update", "shop", "--reconcile", "1s")
	for _, remaining := range []string{"39", "38"} {
		laketest.Eventually(t, func(t require.TestingT) {
			require.Equal(t, remaining, s.Warehouse.Value("SELECT sum(orders) FROM views.sales"))
		})
		s.source.Exec("DELETE FROM orders WHERE id = 2")
	}
}

func TestNewTablesArePickedUp(t *testing.T) {
	t.Parallel()
	lake, source := laketest.Serve(t), laketest.NewDatabase(t, shopTables)
	lake.OK("source", "add", "shop", source.URL, "--wait")
	source.Exec(`CREATE TABLE refunds (id integer PRIMARY KEY); INSERT INTO refunds VALUES (3), (4);
		CREATE SCHEMA old; CREATE TABLE old.refunds (id integer); INSERT INTO old.refunds VALUES (3), (3)`)
	lake.Wait()
	lake.OK("view", "create", "refunds", "--wait", "--sql", `SELECT id FROM shop.refunds UNION ALL SELECT -id FROM shop."old.refunds"`)
	laketest.SameRows(t, []string{"3", "4", "-3", "-3"}, lake.Warehouse.Lines("TABLE views.refunds"), "refunds")
	require.Len(t, tailAll(t, lake, `shop."old.refunds"`), 2)
}

const (
	scanRows  = 60_000
	scanTable = "CREATE TABLE pages (id integer PRIMARY KEY, body text); INSERT INTO pages SELECT g, md5(g::text) FROM generate_series(1, 60000) AS g"
	scanQuery = "SELECT count(*), sum(id), sum(length(body)) AS letters FROM site.pages"
)

// startSlowScan returns once part of the table is in the ledger.
func startSlowScan(t *testing.T) (*laketest.Lake, *laketest.Database) {
	lake, source := laketest.Serve(t), laketest.NewDatabase(t, scanTable)
	lake.OK("source", "add", "site", source.Reader().String(), "--scan-rate", "500", "--interval", "1h")
	lake.OK("view", "create", "pages", "--sql", scanQuery)
	laketest.Eventually(t, func(attempt require.TestingT) {
		require.NotEmpty(attempt, readTopic(t, lake, lake.Prefix+".site.public.pages"))
	})
	return lake, source
}

func TestKilledScanResumesWithoutRepeats(t *testing.T) {
	t.Parallel()
	lake, source := startSlowScan(t)
	topic := lake.Prefix + ".site.public.pages"
	require.Equal(t, "loading", lake.Status().Sources[0].State)
	require.Contains(t, lake.Fails("wait", "--timeout", "100ms"), "time ran out")
	lake.Stop(syscall.SIGKILL)
	require.Less(t, len(readTopic(t, lake, topic)), scanRows)

	lake.Start()
	lake.OK("source", "update", "site", "--scan-rate", "0")
	lake.Wait()
	lake.ViewEquals("pages", source, "site", scanQuery)
	require.Equal(t, scanRows, len(readTopic(t, lake, topic)))
}

func TestScanGivesWayToAlterTable(t *testing.T) {
	t.Parallel()
	lake, source := startSlowScan(t)
	source.Exec("SET lock_timeout = '30s'; ALTER TABLE pages ALTER COLUMN body TYPE varchar USING body || id")
	require.Equal(t, "loading", lake.Status().Sources[0].State, "the change must not have waited for the scan's end")
	lake.OK("source", "update", "site", "--scan-rate", "0")
	lake.Wait()
	lake.ViewEquals("pages", source, "site", scanQuery)
}
