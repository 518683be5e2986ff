package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

const (
	shopTables = `CREATE TABLE orders (id integer PRIMARY KEY, region text, cents integer, updated_at timestamptz DEFAULT now());
		INSERT INTO orders SELECT g, 'r' || g % 3, 100 * g FROM generate_series(1, 40) AS g`
	salesQuery = "SELECT region, count(*) AS orders, sum(cents) AS cents FROM shop.orders GROUP BY region"
	// shopChange may be run any number of times, and changes sales each time.
	shopChange = `DELETE FROM orders WHERE id = (SELECT min(id) FROM orders);
		UPDATE orders SET cents = cents + 1, updated_at = now() WHERE id % 5 = 0;
		INSERT INTO orders SELECT max(id) + 1, 'new', 7 FROM orders`
)

// A shop is a lake with the source shop and the view sales.
type shop struct {
	*laketest.Lake
	t      *testing.T
	source *laketest.Database
}

// openShop adds a new source under a role with only SELECT rights, and loads the view.
func openShop(t *testing.T, lake *laketest.Lake, sourceFlags ...string) shop {
	t.Helper()
	return openShopOn(t, lake, laketest.NewDatabase(t), sourceFlags...)
}

func openShopOn(t *testing.T, lake *laketest.Lake, source *laketest.Database, sourceFlags ...string) shop {
	t.Helper()
	source.Exec(shopTables)
	lake.OK(append([]string{"source", "add", "shop", source.Reader().String()}, sourceFlags...)...)
	lake.OK("view", "create", "sales", "--sql", salesQuery)
	s := shop{lake, t, source}
	s.requireCurrent()
	return s
}

// requireCurrent waits, and compares sales with the source.
func (s shop) requireCurrent() {
	s.t.Helper()
	s.Wait("sales")
	s.ViewEquals("sales", s.source, "shop", salesQuery)
}

// requireFollows changes the source, and requires that sales follows.
func (s shop) requireFollows() {
	s.t.Helper()
	s.source.Exec(shopChange)
	s.requireCurrent()
}

func (s shop) topic() string { return s.Prefix + ".shop.public.orders" }

func (s shop) sales() views.Status {
	s.t.Helper()
	return laketest.JSON[[]views.Status](s.Lake, "view", "show", "sales")[0]
}

// damageSales empties the view's result and its copy of the input. Only a replay of the ledger undoes that.
func (s shop) damageSales() {
	s.t.Helper()
	s.Warehouse.Exec(s.Warehouse.Value(`SELECT string_agg(format('DELETE FROM %s', oid::regclass), ';')
		FROM pg_class WHERE relkind = 'r' AND relname LIKE 'sales_v1%'`))
	require.Empty(s.t, s.Warehouse.Rows("TABLE views.sales"))
}

// awaitFault waits until status names a fault with every one of the words, and returns it.
func awaitFault(t *testing.T, lake *laketest.Lake, words ...string) (fault string) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) {
		fault = strings.Join(lake.Status().Faults(), "\n")
		for _, word := range words {
			require.Contains(t, fault, word)
		}
	})
	return fault
}

func awaitHealth(t *testing.T, lake *laketest.Lake) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) { require.Empty(t, lake.Status().Faults()) })
}

// A tailed is one line of `tail`.
type tailed struct {
	Op            string
	Before, After map[string]any
}

func tailAll(t *testing.T, lake *laketest.Lake, table string) (changes []tailed) {
	t.Helper()
	for line := range strings.Lines(lake.OK("tail", table, "--from-start", "--once")) {
		var change tailed
		require.NoError(t, json.Unmarshal([]byte(line), &change), line)
		changes = append(changes, change)
	}
	return changes
}
