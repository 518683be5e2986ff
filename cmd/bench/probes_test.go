package bench

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// peakMegabytes is the most resident memory that the server has had, without its Kafka and Postgres.
func peakMegabytes(b *testing.B, lake *laketest.Lake) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", lake.PID()))
	require.NoError(b, err, "peak memory can be read only on Linux")
	return numberAfter(b, string(status), "VmHWM:") * 1024 / 1e6
}

// resetPeak makes peakMegabytes start again from the memory that the server has now.
func resetPeak(b *testing.B, lake *laketest.Lake) {
	require.NoError(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", lake.PID()), []byte("5"), 0))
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

// family returns a process's children, and the seconds of CPU that it and they have used.
func family(b *testing.B, pid int) (children []int, seconds float64) {
	const ticksPerSecond = 100
	processes, err := procfs.AllProcs()
	require.NoError(b, err, "CPU time can be read only on Linux")
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil || stat.PID != pid && stat.PPID != pid {
			continue
		}
		if seconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond; stat.PPID == pid {
			children = append(children, stat.PID)
		}
	}
	return children, seconds
}

// startedBy returns the id of the one process that start leaves running.
func startedBy(b *testing.B, start func()) int {
	before, _ := family(b, os.Getpid())
	start()
	after, _ := family(b, os.Getpid())
	after = slices.DeleteFunc(after, func(pid int) bool { return slices.Contains(before, pid) })
	require.Len(b, after, 1, "new child processes")
	return after[0]
}

// busyPercents measures how much of a core each process uses, with its children, over a span of time.
func busyPercents(b *testing.B, span time.Duration, pids map[string]int) map[string]float64 {
	before, percents := map[string]float64{}, map[string]float64{}
	for name, pid := range pids {
		_, before[name] = family(b, pid)
	}
	time.Sleep(span)
	for name, pid := range pids {
		_, after := family(b, pid)
		percents[name] = 100 * (after - before[name]) / span.Seconds()
	}
	return percents
}

// watchConnections counts the node's connections to a database, until peak is called for the most that it saw.
func watchConnections(b *testing.B, database *laketest.Database) (peak func() int) {
	conn := database.Connect()
	ctx, stop := context.WithCancel(b.Context())
	var watching sync.WaitGroup
	var most int
	var err error
	watching.Go(func() {
		defer conn.Close(context.Background())
		for ; ctx.Err() == nil && err == nil; time.Sleep(250 * time.Millisecond) {
			var now int
			err = conn.QueryRow(b.Context(), `SELECT count(*) FROM pg_stat_activity
				WHERE starts_with(application_name, 'datasponge:') AND backend_type = 'client backend'`).Scan(&now)
			most = max(most, now)
		}
	})
	return func() int {
		stop()
		watching.Wait()
		require.NoError(b, err)
		require.Positive(b, most, "the node's connections go by another name")
		return most
	}
}
