package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
)

func TestKeyMovesFromAFileToAVariableWhileCaptureGoesOn(t *testing.T) {
	t.Parallel()
	lake := laketest.NewOn(t, deploytest.Kafka(t).Addr(), deploytest.Database(t), "t"+streams.NewID())
	given := lake.Key
	lake.Key = ""
	lake.Start()
	s := openShop(t, lake)
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(s.Data, name))
		require.NoError(t, err)
		return strings.TrimSpace(string(content))
	}
	s.OK("warehouse", "add", "named", plantedLogin(t, laketest.NewDatabase(t)).String())
	first := read("key")
	require.Contains(t, s.OK("key", "rotate"), "That changed 2 definitions.")
	require.NotEqual(t, first, read("key"))
	require.Equal(t, first, read("old-keys"))
	s.requireFollows()
	require.NoError(t, os.Remove(filepath.Join(s.Data, "old-keys")))
	s.Restart(syscall.SIGKILL)
	s.requireFollows()

	s.Key, s.Env = given, []string{"DATASPONGE_OLD_KEYS=" + first + ", " + read("key")}
	s.Restart(syscall.SIGTERM)
	require.Contains(t, s.OK("status"), "datasponge key rotate")
	rotation := laketest.JSON[streams.Rotation](s.Lake, "key", "rotate")
	require.Equal(t, 2, rotation.Resealed)
	require.False(t, rotation.Made)
	require.NotContains(t, s.OK("status"), "datasponge key rotate")

	s.Env = nil
	s.Restart(syscall.SIGTERM)
	s.requireFollows()
	s.OK("view", "create", "placed", "--warehouse", "named", "--sql", salesQuery)
	s.Wait("placed")
	require.Contains(t, s.Fails("key", "rotate"), "DATASPONGE_OLD_KEYS")
	require.NotContains(t, s.Log(), first)
}
