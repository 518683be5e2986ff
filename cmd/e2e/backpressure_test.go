package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestStuckWarehouseMakesLagAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t), "--mode", "diff")
	blocker := s.Warehouse.Connect()
	defer blocker.Close(t.Context())
	inbox := s.Warehouse.Value(`SELECT oid::regclass FROM pg_class WHERE relname LIKE 'sales%inbox0'`)
	_, err := blocker.Exec(t.Context(), "BEGIN; LOCK "+inbox)
	require.NoError(t, err)

	// That is many times what a view holds in memory.
	const rows = 30_000
	s.source.Exec("INSERT INTO orders SELECT g, repeat('r', 1000), g FROM generate_series(1001, 1000 + " + strconv.Itoa(rows) + ") g")
	s.Wait("shop")
	require.GreaterOrEqual(t, s.sales().LagRecords, int64(rows))
	_, metrics := s.Get("/metrics", "")
	require.True(t, strings.Contains(metrics, `datasponge_view_records_total{view="sales_v1"} 40`+"\n"), "nothing more was staged")

	_, err = blocker.Exec(t.Context(), "COMMIT")
	require.NoError(t, err)
	s.requireCurrent()
}
