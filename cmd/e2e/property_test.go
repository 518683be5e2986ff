package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/views"
)

var (
	historySeed   = flag.Uint64("seed", 0, "the seed of TestRandomHistory (default a new one)")
	historyRounds = flag.Int("rounds", 2, "how often TestRandomHistory makes each kind of disturbance")
)

// randomViews read the polled source shop, and the source crm, which is captured by diff.
var randomViews = []struct{ name, strategy, query string }{
	{"large", "delta", "SELECT id, customer, cents FROM shop.orders WHERE cents > 300"},
	{"regions", "delta", `SELECT c.region, count(*) AS orders, sum(o.cents) AS total, avg(o.cents) AS mean
		FROM shop.orders o JOIN crm.customers c ON c.id = o.customer GROUP BY c.region`},
	{"calls", "delta", "SELECT c.region, l.minutes FROM crm.calls l JOIN crm.customers c ON c.id = l.customer"},
	{"idle", "keyed", `SELECT c.region, min(c.id) AS first FROM crm.customers c
		WHERE NOT EXISTS (SELECT FROM shop.orders o WHERE o.customer = c.id AND o.cents > 300) GROUP BY c.region`},
	{"ranks", "full", `SELECT c.id, max(o.cents) AS largest, rank() OVER (ORDER BY count(o.id)) AS place
		FROM crm.customers c LEFT JOIN shop.orders o ON o.customer = c.id GROUP BY c.id`},
}

type history struct {
	*rand.Rand
	t    *testing.T
	lake *laketest.Lake
	// Both sources are this one database, so that it can answer a join across them.
	source *laketest.Database
}

func TestRandomHistory(t *testing.T) {
	t.Parallel()
	seed := *historySeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("to replay: go test ./cmd/e2e -run TestRandomHistory -seed %d -rounds %d", seed, *historyRounds)
	h := history{rand.New(rand.NewPCG(seed, 0)), t, laketest.Serve(t), laketest.NewDatabase(t, `
		CREATE TABLE orders (id integer PRIMARY KEY, customer integer, cents integer, updated_at timestamptz DEFAULT now());
		CREATE TABLE customers (id integer PRIMARY KEY, region text);
		CREATE TABLE calls (customer integer, minutes integer)`)}
	h.write(30)
	reader := h.source.Reader().String()
	h.lake.OK("source", "add", "shop", reader, "--tables", "orders", "--mode", "poll", "--interval", "100ms", "--overlap", "1ms", "--reconcile", "0")
	h.lake.OK("source", "add", "crm", reader, "--tables", "customers,calls", "--mode", "diff", "--interval", "100ms")
	for _, view := range randomViews {
		created := laketest.JSON[views.Status](h.lake, "view", "create", view.name, "--sql", view.query)
		require.Equal(t, view.strategy, created.Strategy, view.name)
	}

	disturbances := []struct {
		name string
		run  func()
	}{
		{"stop", func() { h.restart(syscall.SIGTERM, false) }},
		{"kill", func() { h.restart(syscall.SIGKILL, false) }},
		{"stop and lose the disk", func() { h.restart(syscall.SIGTERM, true) }},
		{"kill and lose the disk", func() { h.restart(syscall.SIGKILL, true) }},
		{"rebuild", func() { h.lake.OK("view", "rebuild", randomViews[h.IntN(len(randomViews))].name) }},
		{"delete polled rows", h.deleteOrders},
	}
	for range *historyRounds {
		for _, i := range h.Perm(len(disturbances)) {
			h.write(10)
			t.Log(disturbances[i].name)
			disturbances[i].run()
			h.write(10)
			// Otherwise the next disturbance falls into the recovery from this one.
			if h.IntN(2) == 0 {
				h.compare()
			}
		}
	}
	h.compare()
}

func (h history) restart(signal syscall.Signal, loseDisk bool) {
	h.lake.Stop(signal)
	if loseDisk {
		require.NoError(h.t, os.RemoveAll(h.lake.Data))
	}
	h.write(3)
	h.lake.Start()
}

// deleteOrders asks for the reconcile that a polled table needs to lose rows.
func (h history) deleteOrders() {
	h.source.Exec(fmt.Sprintf("DELETE FROM orders WHERE id %% 4 = %d", h.IntN(4)))
	h.lake.OK("source", "resync", "shop")
}

func (h history) write(transactions int) {
	for range transactions {
		statements := make([]string, 1+h.IntN(4))
		for i := range statements {
			statements[i] = h.statement()
		}
		h.source.Exec(strings.Join(statements, ";"))
	}
}

// statement draws from few keys and values, so that rows collide, repeat and come back.
func (h history) statement() string {
	orNull := func(limit int) string {
		if h.IntN(8) == 0 {
			return "NULL"
		}
		return fmt.Sprint(h.IntN(limit))
	}
	switch h.IntN(8) {
	case 0, 1:
		return fmt.Sprintf(`INSERT INTO orders SELECT g, (g + %s) %% 20, %s FROM generate_series(%d, %[3]d + %d) AS g ON CONFLICT (id)
			DO UPDATE SET customer = excluded.customer, cents = excluded.cents, updated_at = now()`, orNull(20), orNull(1000), h.IntN(2000), h.IntN(50))
	case 2:
		return fmt.Sprintf("UPDATE orders SET cents = cents + %d, updated_at = now() WHERE customer = %d", h.IntN(400)-200, h.IntN(20))
	case 3, 4:
		return fmt.Sprintf("INSERT INTO customers VALUES (%d, 'r' || %s) ON CONFLICT (id) DO UPDATE SET region = excluded.region", h.IntN(20), orNull(4))
	case 5:
		return fmt.Sprintf("DELETE FROM customers WHERE id = %d", h.IntN(20))
	case 6:
		return fmt.Sprintf("INSERT INTO calls SELECT %s, %s FROM generate_series(0, %d)", orNull(6), orNull(3), h.IntN(3))
	}
	return fmt.Sprintf("DELETE FROM calls WHERE ctid IN (SELECT ctid FROM calls WHERE customer = %d ORDER BY minutes LIMIT 2)", h.IntN(6))
}

func (h history) compare() {
	h.t.Log("compare")
	h.lake.Wait()
	for _, view := range randomViews {
		h.lake.ViewEquals(view.name, h.source, "shop", laketest.RenameSource(view.query, "crm", "shop"))
	}
}
