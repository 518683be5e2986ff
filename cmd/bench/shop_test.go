package bench

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

//go:embed testdata/shop_create.sql
var shopCreate string

const salesQuery = `SELECT c.region, count(*) AS orders, sum(o.amount) AS amount
FROM shop.orders o JOIN shop.customers c ON c.id = o.customer_id GROUP BY c.region`

// A shop is a source database of orders and customers.
type shop struct {
	*laketest.Database
	orders, customers int
	random            *rand.Rand
}

func newShop(b *testing.B, orders int) *shop {
	database := laketest.NewDatabase(b, fmt.Sprintf("SET bench.orders = %d; SELECT setseed(0);\n%s", orders, shopCreate))
	return &shop{Database: database, orders: orders, customers: orders / 10, random: rand.New(rand.NewPCG(1, 2))}
}

// changeTenRows commits one transaction. It has no delete, as a poll would not see that.
func (s *shop) changeTenRows() {
	customer := func() int { return 1 + s.random.IntN(s.customers) }
	amount := func() float64 { return 500 * s.random.Float64() }
	var script strings.Builder
	for range 7 {
		fmt.Fprintf(&script, "UPDATE orders SET customer_id = %d, amount = %.2f, updated_at = now() WHERE id = %d;",
			customer(), amount(), 1+s.random.IntN(s.orders))
	}
	for range 2 {
		s.orders++
		fmt.Fprintf(&script, "INSERT INTO orders VALUES (%d, %d, %.2f, now());", s.orders, customer(), amount())
	}
	fmt.Fprintf(&script, "UPDATE customers SET region = 'region %d', updated_at = now() WHERE id = %d;", s.random.IntN(50), customer())
	s.Exec("BEGIN;" + script.String() + "COMMIT")
}
