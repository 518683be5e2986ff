package bench

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// BenchmarkVerify checks that verify's memory does not follow the size of the data, and that its time
// grows no faster. It is one long measurement, and takes no notice of b.N.
func BenchmarkVerify(b *testing.B) {
	all := sizes(b)
	var seconds []float64
	for _, orders := range all {
		t := load(b, orders)
		source, rows := t.timeVerify("shop")
		require.EqualValues(b, orders+t.shop.customers, rows)
		view, _ := t.timeVerify("sales")
		if orders == all[0] {
			t.shop.Exec("DELETE FROM orders WHERE id = 7")
			require.Regexp(b, `1 extra\s+extra\s+id=7\n`, t.lake.Run("verify", "shop.orders").Stdout)
		}
		peak := peakMegabytes(b, t.lake)
		t.lake.Stop(syscall.SIGTERM)

		fmt.Printf("%d orders: verify %.1f s (source %.1f s, view %.1f s), peak memory %.0f MB\n", orders, source+view, source, view, peak)
		b.ReportMetric(peak, fmt.Sprintf("peak-MB@%d", orders))
		assert.Less(b, peak, float64(mostMegabytes), "peak memory in MB at %d orders", orders)
		seconds = append(seconds, source+view)
	}
	checkGrowth(b, "verify", all, seconds)
}

// timeVerify runs a verify that must find nothing, and returns the rows that it compared.
func (t *trial) timeVerify(name string) (seconds float64, rows int64) {
	start := time.Now()
	for _, check := range laketest.JSON[api.Verification](t.lake, "verify", name).Checks {
		rows += check.Rows
	}
	return time.Since(start).Seconds(), rows
}
