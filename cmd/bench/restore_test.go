package bench

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// BenchmarkRestore archives a lake at each size, and restores it with no source at hand.
// It is one long measurement, and takes no notice of b.N.
func BenchmarkRestore(b *testing.B) {
	all := sizes(b)
	var seconds []float64
	for _, orders := range all {
		shop, archive := newShop(b, orders), "file://"+b.TempDir()
		old := laketest.Dev(b, "", "--archive", archive)
		old.OK("source", "add", "shop", shop.Reader().String(), "--mode", "poll")
		old.OK("wait", "--timeout", loadTimeout)
		old.OK("source", "pause", "shop")
		old.OK("view", "create", "sales", "--sql", salesQuery)
		old.OK("view", "pause", "sales")
		archiving := peakMegabytes(b, old)
		old.Stop(syscall.SIGTERM)

		lake := laketest.Dev(b, "")
		start := time.Now()
		lake.OK("restore", "--from", archive)
		refilled := time.Since(start)
		lake.OK("view", "resume", "sales")
		// The source is paused, so `wait` would refuse.
		for lake.Status().Views[0].State != "stale" {
			require.Empty(b, lake.Status().Faults())
			time.Sleep(500 * time.Millisecond)
		}
		loaded, peak := time.Since(start), peakMegabytes(b, lake)
		(&trial{b: b, shop: shop, lake: lake}).checkView()
		lake.Stop(syscall.SIGTERM)

		fmt.Printf("%d orders: restore %.1f s, until the view is loaded %.1f s, peak memory %.0f MB (%.0f MB while capturing and archiving)\n",
			orders, refilled.Seconds(), loaded.Seconds(), peak, archiving)
		assert.Less(b, max(peak, archiving), float64(mostMegabytes), "peak memory in MB at %d orders", orders)
		seconds = append(seconds, refilled.Seconds())
	}
	checkGrowth(b, "restore", all, seconds)
}
