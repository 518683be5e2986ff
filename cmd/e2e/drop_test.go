package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestDropIsAllOrNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t), "--mode", "diff", "--interval", "1h")
	s.OK("view", "create", "sales", "--sql", evenSales, "--wait")
	admin := kafkaAdmin(t, s.Lake)
	groups := func() []string {
		listed, err := admin.ListGroups(t.Context())
		require.NoError(t, err)
		return slices.DeleteFunc(listed.Groups(), func(group string) bool { return !strings.HasPrefix(group, s.Prefix+".sales") })
	}
	const objects = "SELECT oid, relname FROM pg_class WHERE relname LIKE 'sales%' UNION ALL SELECT 0, name FROM datasponge.versions UNION ALL SELECT DISTINCT 0, name FROM datasponge.staged"
	before := s.Warehouse.Rows(objects)

	s.Warehouse.Exec("CREATE VIEW public.report AS TABLE views.sales_v2")
	require.Contains(t, s.Fails("view", "drop", "sales"), "view public.report depends on view views.sales_v2")
	s.Warehouse.Exec("DROP VIEW public.report")
	reader := s.Warehouse.Connect()
	defer reader.Close(context.Background())
	_, err := reader.Exec(t.Context(), "BEGIN; TABLE views.sales_v2")
	require.NoError(t, err)
	require.Contains(t, s.Fails("view", "drop", "sales"), "open transaction")
	require.NoError(t, reader.Close(t.Context()))
	s.requireFollows()
	require.Equal(t, before, s.Warehouse.Rows(objects))
	require.Len(t, groups(), 2)

	s.OK("view", "promote", "sales", "2")
	require.Contains(t, s.Fails("view", "drop", "sales", "--version", "2"), "promote another first")
	s.OK("view", "drop", "sales", "--version", "1")
	require.Equal(t, []string{s.sales().Group}, groups())
	s.ViewEquals("sales", s.source, "shop", evenSales)
	s.OK("view", "drop", "sales")
	require.Empty(t, groups())
	require.Empty(t, s.Warehouse.Rows(objects))
}
