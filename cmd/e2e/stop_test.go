package e2e

import (
	"net"
	"net/url"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

const stopLimit = 10 * time.Second

func TestServeStopsInTimeWhileBusy(t *testing.T) {
	t.Parallel()
	lake, _ := startSlowScan(t)
	waiting := lake.Command("wait")
	require.NoError(t, waiting.Start())
	require.Less(t, lake.Stop(syscall.SIGTERM), stopLimit)
	require.Error(t, waiting.Wait(), "a wait that was cut short has not succeeded")
}

func TestDevKeepsItsDataAndStopsItsChildren(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	lake := laketest.Dev(t, "", "--archive", "file://"+folder, "--archive-interval", "1h")
	var printed []string
	laketest.Eventually(t, func(t require.TestingT) {
		printed = regexp.MustCompile(`Warehouse: +(\S+)`).FindStringSubmatch(lake.Log())
		require.NotEmpty(t, printed)
	})
	warehouse, err := url.Parse(printed[1])
	require.NoError(t, err)
	lake.Warehouse = laketest.OpenDatabase(t, warehouse.String())
	s := openShop(t, lake)
	s.Restart(syscall.SIGKILL)
	s.requireFollows()

	archived := filesUnder(t, folder, "manifests")
	require.Less(t, s.Interrupt(), stopLimit)
	require.Greater(t, len(filesUnder(t, folder, "manifests")), len(archived), "a stop completes the archive")
	for _, address := range []string{s.Kafka, warehouse.Host} {
		_, err := net.Dial("tcp", address)
		require.ErrorIs(t, err, syscall.ECONNREFUSED, "a child is left at %s", address)
	}
}

func TestMemoryBrokerSaysThatItKeepsNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Dev(t, laketest.NewDatabase(t).URL, "--broker", "memory"))
	s.requireFollows()
	require.Contains(t, s.Log(), "keeps nothing")
	require.Contains(t, s.OK("status"), "keeps nothing")
	require.Less(t, s.Stop(syscall.SIGTERM), stopLimit)
}
