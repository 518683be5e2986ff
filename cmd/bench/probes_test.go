package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// peakMegabytes is the most resident memory that the server has had, without its Kafka and Postgres.
func peakMegabytes(b *testing.B, lake *laketest.Lake) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", lake.PID()))
	require.NoError(b, err, "peak memory can be read only on Linux")
	return numberAfter(b, string(status), "VmHWM:") * 1024 / 1e6
}

// applySeconds is all the time that the view has spent applying changes, its first load apart.
func applySeconds(b *testing.B, lake *laketest.Lake) float64 {
	_, metrics := lake.Get("/metrics", "")
	return numberAfter(b, metrics, `datasponge_view_batch_seconds_sum{step="apply",view="sales_v1"}`)
}

func numberAfter(b *testing.B, text, label string) float64 {
	_, rest, found := strings.Cut(text, label)
	require.True(b, found, "%s is missing from:\n%s", label, text)
	number, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(b, err)
	return number
}
