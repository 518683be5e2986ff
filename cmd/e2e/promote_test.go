package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

// evenSales has the columns of sales in another order, less one and with one more.
const evenSales = "SELECT sum(cents) AS cents, region, max(id) AS last FROM shop.orders WHERE id % 2 = 0 GROUP BY region"

// repeat runs a query over and over on its own connection. stop returns each answer or error that it saw.
func repeat(t *testing.T, database *laketest.Database, query string) (stop func() []string) {
	conn, seen := database.Connect(), map[string]bool{}
	ask := func() {
		var answer string
		if err := conn.QueryRow(context.Background(), query).Scan(&answer); err != nil {
			answer = err.Error()
		}
		seen[answer] = true
	}
	ask()
	ctx, cancel := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	asking.Go(func() {
		defer conn.Close(context.Background())
		for ctx.Err() == nil {
			ask()
		}
		ask()
	})
	return func() []string {
		cancel()
		asking.Wait()
		return slices.Sorted(maps.Keys(seen))
	}
}

func (s shop) promotedVersion() int {
	s.t.Helper()
	statuses := laketest.JSON[[]views.Status](s.Lake, "view", "show", "sales")
	return statuses[slices.IndexFunc(statuses, func(status views.Status) bool { return status.Promoted })].Version
}

func TestPromote(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t), "--mode", "diff", "--interval", "1h")
	role := s.Warehouse.Reader().User.Username()
	s.OK("view", "create", "sales", "--sql", salesQuery, "--grant", role)
	s.OK("view", "create", "regions", "--sql", "SELECT region FROM views.sales")
	s.OK("view", "create", "sales", "--sql", evenSales)
	s.Wait()
	s.Warehouse.Exec("CREATE VIEW public.report AS SELECT sum(cents) FROM views.sales")

	direct, through := repeat(t, s.Warehouse, "SELECT sum(cents)::text FROM views.sales"), repeat(t, s.Warehouse, "SELECT sum::text FROM public.report")
	for _, version := range []string{"2", "1", "v2"} {
		require.Contains(t, s.OK("view", "promote", "sales", version), "now shows version "+version[len(version)-1:])
	}
	require.Equal(t, []string{"42000", "82000"}, direct())
	require.Equal(t, []string{"42000", "82000"}, through())
	s.ViewEquals("sales", s.source, "shop", evenSales)
	require.Contains(t, s.OK("view", "promote", "sales", "2"), "promoted already")
	require.Contains(t, s.OK("status"), "it reads views.sales_v1, but version 2 is the promoted one")
	require.Contains(t, s.Fails("view", "promote", "sales", "3"), "sales_v3")
	require.Equal(t, 2, s.Run("view", "promote", "sales", "0").Status)

	s.Warehouse.Exec("CREATE VIEW public.latest AS SELECT last FROM views.sales")
	require.Contains(t, s.Fails("view", "promote", "sales", "1"), "view public.latest would break")
	s.Warehouse.Exec("DROP VIEW public.latest")
	s.OK("view", "pause", "sales", "--version", "1")
	require.Contains(t, s.Fails("view", "promote", "sales", "1"), "is paused")
	s.OK("view", "resume", "sales")
	require.Equal(t, 2, s.promotedVersion())

	// A crash before the warehouse's commit leaves it on the old version. A lost one has no grants.
	for _, loss := range []string{"DROP VIEW views.sales CASCADE; CREATE VIEW views.sales AS TABLE views.sales_v1", "DROP SCHEMA views, datasponge CASCADE"} {
		s.Stop(syscall.SIGTERM)
		s.Warehouse.Exec(loss)
		s.Start()
		s.Wait()
		s.ViewEquals("sales", s.source, "shop", evenSales)
		require.Equal(t, "42000", s.Warehouse.Value(fmt.Sprintf("SET ROLE %s; SELECT sum(cents) FROM views.sales", role)))
	}

	// Rolling back needs neither the promoted version nor the source.
	s.OK("view", "create", "sales", "--sql", "SELECT id, 100 / cents AS share FROM shop.orders", "--wait")
	s.OK("view", "promote", "sales", "3")
	s.source.Exec("UPDATE orders SET cents = 0 WHERE id = 1")
	require.Contains(t, s.Fails("wait", "sales_v3"), "division by zero")
	s.source.Exec("REVOKE SELECT ON orders FROM " + s.source.Value("SELECT DISTINCT grantee FROM information_schema.table_privileges WHERE table_name = 'orders' AND grantee <> grantor"))
	s.Fails("wait", "shop")
	s.OK("view", "promote", "sales", "1")
	s.ViewEquals("sales", s.source, "shop", salesQuery)
	require.NotContains(t, s.OK("status"), "is the promoted one")
	require.Contains(t, s.Fails("view", "promote", "sales", "3"), "division by zero")
}
