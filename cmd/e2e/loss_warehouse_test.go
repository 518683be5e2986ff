package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func dump(t *testing.T, database *laketest.Database, flags ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "pg_dump", append(flags, "--dbname", database.URL)...).Output()
	require.NoError(t, err, "pg_dump")
	return string(output)
}

// loadDump goes on after an error, as psql does by default, and inside a transaction too. A dump names roles that may be gone.
func loadDump(t *testing.T, database *laketest.Database, script string) {
	t.Helper()
	psql := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_ROLLBACK=on", "--dbname", database.URL)
	psql.Stdin = strings.NewReader(script)
	output, err := psql.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// awaitSales runs no command, since `wait` would make the view look at its tables.
func (s shop) awaitSales(query string) {
	s.t.Helper()
	want, conn := s.source.Rows(laketest.RenameSource(query, "shop", "public")), s.Warehouse.Connect()
	defer conn.Close(s.t.Context())
	laketest.Eventually(s.t, func(t require.TestingT) {
		var got []string
		require.NoError(t, conn.QueryRow(s.t.Context(), "SELECT array_agg(s::text) FROM views.sales s").Scan(&got))
		laketest.SameRows(t, want, got, "views.sales")
	})
}

func TestWarehouseRestoredFromADump(t *testing.T) {
	t.Parallel()
	s := openShop(t, smallLake(t))
	s.OK("view", "create", "gone", "--wait", "--sql", orderColumns)
	s.OK("view", "create", "used", "--wait", "--sql", orderColumns)
	s.Warehouse.Exec("CREATE VIEW public.report AS TABLE views.used")
	backup := dump(t, s.Warehouse)
	s.Warehouse.Exec("DROP VIEW public.report")
	const fixed = "SELECT region, count(*) AS orders, 2 * sum(cents) AS cents FROM shop.orders GROUP BY region"
	s.OK("view", "create", "sales", "--wait", "--sql", fixed)
	unpromoted := dump(t, s.Warehouse)
	s.OK("view", "promote", "sales", "2")
	s.OK("view", "drop", "sales", "--version", "1")
	s.OK("view", "drop", "gone")
	s.OK("view", "drop", "used")
	const shown = "SELECT viewname FROM pg_views WHERE schemaname = 'views' ORDER BY 1"

	for _, stopped := range []bool{false, true} {
		s.source.Exec(shopChange)
		s.Wait()
		if stopped {
			s.Stop(syscall.SIGTERM)
		}
		loadDump(t, s.Warehouse, "BEGIN; DROP SCHEMA views, datasponge CASCADE;\n"+backup+"COMMIT;")
		if stopped {
			s.Start()
		}
		s.awaitSales(fixed)
		awaitLines(t, s.Warehouse, shown, "sales", "sales_v2", "used", "used_v1")
		laketest.Eventually(t, func(t require.TestingT) {
			require.Contains(t, strings.Join(s.Status().Warnings, "\n"), "views.used_v1 was dropped, but the warehouse still has its old rows")
		})
		s.Warehouse.Exec("DROP VIEW public.report")
		awaitLines(t, s.Warehouse, shown, "sales", "sales_v2")
	}

	s.OK("view", "pause", "sales")
	loadDump(t, s.Warehouse, "BEGIN; DROP SCHEMA views, datasponge CASCADE;\n"+unpromoted+"COMMIT;")
	awaitLines(t, s.Warehouse, shown, "sales", "sales_v2")
	require.Equal(t, s.Warehouse.Rows("TABLE views.sales_v2"), s.Warehouse.Rows("TABLE views.sales"))
	s.OK("view", "resume", "sales")
	s.Wait()

	// Over tables that are there, a dump adds each row a second time.
	loadDump(t, s.Warehouse, dump(t, s.Warehouse))
	s.awaitSales(fixed)
	s.source.Exec(shopChange)
	s.Wait()
	s.ViewEquals("sales", s.source, "shop", fixed)
	awaitHealth(t, s.Lake)
}

func TestAnyTableOfTheWarehouseMayBeLost(t *testing.T) {
	t.Parallel()
	s := openShop(t, smallLake(t))
	const result = "SELECT oid::regclass FROM pg_class WHERE relname LIKE 'sales_v1%result'"
	s.Warehouse.Exec("TRUNCATE " + s.Warehouse.Value(result))
	s.awaitSales(salesQuery)
	require.Contains(t, s.Log(), "dropped, emptied or restored")

	losses := s.Warehouse.Lines(`SELECT format('%s %s CASCADE', verb, oid::regclass)
		FROM pg_class JOIN (VALUES ('r', 'TRUNCATE'), ('r', 'DROP TABLE'), ('v', 'DROP VIEW')) AS ways (kind, verb) ON kind = relkind::text
		WHERE relnamespace::regnamespace::text IN ('views', 'datasponge') ORDER BY 1`)
	require.Greater(t, len(losses), 20)
	for i, loss := range losses {
		t.Log(loss)
		// A lock that is taken in another order than the server's may be the victim of a deadlock.
		conn := s.Warehouse.Connect()
		laketest.Eventually(t, func(attempt require.TestingT) {
			_, err := conn.Exec(t.Context(), loss)
			require.NoError(attempt, err)
		})
		require.NoError(t, conn.Close(t.Context()))
		if i%10 == 9 {
			s.Restart(syscall.SIGTERM)
		}
		s.requireFollows()
		// Nothing needs some of the bookkeeping until status, or the next plan, looks for it.
		s.OK("status", "--check")
	}
}
