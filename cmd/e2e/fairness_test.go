package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

func TestSlowRerunsHoldUpNoOtherView(t *testing.T) {
	t.Parallel()
	// There are more slow views than connections to apply on.
	const slowViews = 9
	const slowQuery = `WITH RECURSIVE steps AS (SELECT sum(cents) AS n FROM shop.orders UNION SELECT n FROM steps) SELECT n + %d AS n FROM steps`
	s := openShop(t, laketest.Serve(t))
	for number := range slowViews {
		created := laketest.JSON[views.Status](s.Lake, "view", "create", "slow"+strconv.Itoa(number), "--sql", fmt.Sprintf(slowQuery, number))
		require.Equal(t, "full", created.Strategy)
	}
	s.Wait()

	// A trigger makes each rerun slow without using a core, and then holds it for as long as the test has the lock.
	s.Warehouse.Exec(`CREATE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_sleep(0.3), pg_advisory_xact_lock_shared(1); RETURN NULL; END'`)
	s.Warehouse.Exec(s.Warehouse.Value(`SELECT string_agg(format('CREATE TRIGGER dawdle AFTER INSERT ON %s EXECUTE FUNCTION public.dawdle()', oid::regclass), ';')
		FROM pg_class WHERE relkind = 'r' AND relname LIKE 'slow%result'`))
	s.source.Exec(shopChange)
	s.Wait()
	blocker := s.Warehouse.Connect()
	defer blocker.Close(t.Context())
	_, err := blocker.Exec(t.Context(), "SELECT pg_advisory_lock(1)")
	require.NoError(t, err)

	s.requireFollows()
	laketest.Eventually(t, func(t require.TestingT) {
		require.NotEqual(t, "0", s.Warehouse.Value(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`))
	})
	s.requireFollows()
	s.OK("view", "create", "late", "--sql", "SELECT id FROM shop.orders")
	s.Wait("late")
	s.requireFollows()

	require.NoError(t, blocker.Close(t.Context()))
	s.Wait()
	for number := range slowViews {
		s.ViewEquals("slow"+strconv.Itoa(number), s.source, "shop", fmt.Sprintf(slowQuery, number))
	}
}
