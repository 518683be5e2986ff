package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

func TestDiffUnderWrites(t *testing.T) {
	t.Parallel()
	source := laketest.NewDatabase(t, strings.ReplaceAll(shopTables, "orders", "copies"))
	s := openLoggedShop(t, smallLake(t), source)
	// Version 2 is kept by another strategy, and version 3 reads another table of the same transactions.
	s.OK("view", "create", "sales", "--sql", `SELECT DISTINCT region, count(*) OVER w AS orders, sum(cents) OVER w + 0 * count(*) OVER () AS cents
		FROM shop.orders WINDOW w AS (PARTITION BY region)`)
	s.OK("view", "create", "sales", "--sql", strings.Replace(salesQuery, "shop.orders", "shop.copies", 1))
	s.OK("view", "create", "sales", "--sql", `SELECT replace(region, 'r0', 'new') AS region, count(*) AS orders, sum(cents) + (region = 'r1')::int AS cents
		FROM shop.orders GROUP BY orders.region`)
	s.Wait()

	result := s.Run("view", "diff", "sales", "1", "4")
	require.Equal(t, 1, result.Status, result.Stderr)
	require.Equal(t, `Key: region (inferred; --key names another)
Rows: 1 added, 1 removed, 1 changed

         region  orders  cents
added    new     13      27300
removed  r0      13      27300
changed  r1      14      28700 -> 28701
`, result.Stdout)
	require.Contains(t, s.Fails("view", "diff", "sales", "1", "4", "--key", "orders"), "is not unique")
	require.Contains(t, s.Fails("view", "diff", "sales", "1", "5"), "sales_v5")
	require.Equal(t, 2, s.Run("view", "diff", "sales", "1", "two").Status)
	s.OK("view", "pause", "sales", "--version", "4")
	require.Contains(t, s.Fails("view", "diff", "sales", "1", "4", "--samples", "0"), "the versions differ")

	writes := repeat(t, source, `WITH a AS (UPDATE orders SET cents = cents + 1 WHERE id < 4), b AS (UPDATE copies SET cents = cents + 1 WHERE id < 4)
		SELECT pg_sleep(0.003)::text`)
	for _, other := range []string{"2", "3", "2", "3"} {
		before := s.Warehouse.Rows("TABLE views.sales")
		require.True(t, laketest.JSON[views.Diff](s.Lake, "view", "diff", "sales", "1", other).Equal)
		laketest.Eventually(t, func(t require.TestingT) { require.NotEqual(t, before, s.Warehouse.Rows("TABLE views.sales")) })
	}
	require.Contains(t, s.Fails("view", "diff", "sales", "1", "4"), "paused at another checkpoint")
	require.Equal(t, []string{""}, writes())
	s.OK("view", "resume", "sales")
	s.requireCurrent()
}
