package views

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

func TestScope(t *testing.T) {
	scope, sources := Scope{Sources: []string{"shop"}, Views: []string{"sales"}}, []string{"shop", "hr"}
	parse := func(sql string) *plan.Query {
		query, err := plan.Parse(sql)
		require.NoError(t, err)
		return query
	}
	for sql, lacking := range map[string]string{
		`SELECT FROM shop.orders, shop."hr.pay", history."shop.orders", views.sales, views.sales_v2, "sales-v1".rows`: "",

		"TABLE hr.pay":              "source hr",
		"TABLE nowhere.pay":         "source nowhere",
		"TABLE sales.pay":           "source sales",
		"TABLE views.shop":          "view shop",
		"TABLE views.pay_v1":        "view pay",
		"TABLE views.sales_v1_v1":   "view sales_v1",
		`TABLE views.U&"\0070ay"`:   "view pay",
		`TABLE history."hr.shop"`:   "source hr",
		`TABLE "pay-v1".rows`:       "view pay",
		`TABLE "shop-v1".rows`:      "view shop",
		"SELECT (TABLE events.log)": "source events",
	} {
		require.NoError(t, Scope{}.checkReads(parse(sql), sources), sql)
		if err := refused(scope.checkReads(parse(sql), sources)); lacking == "" {
			require.NoError(t, err, sql)
		} else {
			require.ErrorIs(t, err, ErrOutOfScope, sql)
			require.ErrorContains(t, err, "use one that covers "+lacking, sql)
		}
	}
	require.ErrorIs(t, scope.checkDefines("pay", parse("TABLE shop.orders"), sources), ErrOutOfScope)
	require.ErrorContains(t, scope.checkReads(parse("TABLE shop.orders"), []string{"shops"}), "`datasponge source list` shows")

	reader := parse("TABLE views.sales")
	require.NoError(t, scope.checkBeneath(reader, []job.Pin{{Name: "sales", SQL: "TABLE shop.orders"}}))
	require.ErrorIs(t, scope.checkBeneath(reader, []job.Pin{{Name: "sales", SQL: "SELECT FROM shop.orders, hr.pay"}}), ErrOutOfScope)
}
