package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestViewSQLStaysInScopeWithAndWithoutRoles(t *testing.T) {
	t.Parallel()
	warehouse := laketest.NewDatabase(t)
	address := warehouse.Reader()
	user := address.User.Username()
	warehouse.Exec("GRANT CREATE ON DATABASE " + warehouse.Value("SELECT current_database()") + " TO " + user)
	s := openShop(t, laketest.ServeOn(t, deploytest.Kafka(t).Addr(), address.String(), "--partitions", "2"))
	s.OK("view", "create", "hidden", "--wait", "--sql", orderColumns)
	limited := *s.Lake
	limited.Token = strings.TrimSpace(s.OK("token", "create", "limited", "--role", "editor", "--views", "sales,mine"))
	file := filepath.Join(t.TempDir(), "datasponge.yaml")
	require.NoError(t, os.WriteFile(file, []byte("format: 1\nviews:\n  mine:\n    sql: TABLE views.sales\n"), 0o600))
	requireLimited := func() {
		require.Contains(t, limited.OK("query", "SELECT count(*) AS regions FROM views.sales"), "regions")
		for _, command := range [][]string{
			{"query", "TABLE views.hidden_v1"},
			{"query", "SELECT FROM views.sales, shop.orders"},
			{"query", `TABLE history."shop.orders"`},
			{"query", "--as-of", "2001-01-01", "TABLE views.sales"},
			{"view", "create", "mine", "--sql", "TABLE views.sales"},
			{"apply", "-f", file},
		} {
			require.Contains(t, limited.Fails(command...), "use one that covers", command)
		}
		require.NotContains(t, limited.Fails("query", "SELECT (NULL::views.hidden).*"), "cents")
	}
	const cure = "CREATEROLE"
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, strings.Join(s.Status().Warnings, "\n"), cure) })
	requireLimited()

	warehouse.Exec("ALTER ROLE " + user + " CREATEROLE")
	laketest.Eventually(t, func(t require.TestingT) { require.NotContains(t, strings.Join(s.Status().Warnings, "\n"), cure) })
	s.requireFollows()
	require.Regexp(t, `^datasponge_.*_sales_v1$`, warehouse.Value("SELECT relowner::regrole FROM pg_class WHERE relname LIKE 'sales_v1%input0'"))
	requireLimited()
}

func TestLimitsOnTimeAndLocksAreFaultsThatPass(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t, "--partitions", "2", "--view-timeout", "3s"))
	const steps = "SELECT count(*) FROM (SELECT generate_series(1, 1e12::bigint) FROM shop.orders WHERE region = 'endless') AS steps"
	s.OK("view", "create", "steps", "--wait", "--sql", steps)
	blocker := s.Warehouse.Connect()
	defer blocker.Close(t.Context())
	_, err := blocker.Exec(t.Context(), "BEGIN; LOCK views.sales_v1")
	require.NoError(t, err)

	s.source.Exec("INSERT INTO orders VALUES (9999, 'endless', 1)")
	s.Wait("shop")
	awaitFault(t, s.Lake, "may run for 3s", "--view-timeout", "holds a lock that is in the way")
	require.Equal(t, []string{"(0)"}, s.Warehouse.Rows("TABLE views.steps"))

	require.NoError(t, blocker.Close(t.Context()))
	s.source.Exec("UPDATE orders SET region = 'ended' WHERE id = 9999")
	s.requireCurrent()
	s.Wait("steps")
	require.Empty(t, s.Status().Faults())
}
