package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestPasswordIsNowhereToBeSeen(t *testing.T) {
	t.Parallel()
	lake, source := laketest.Serve(t, "--log-level", "debug"), laketest.NewDatabase(t, shopTables)
	reader := source.Reader()
	password, _ := reader.User.Password()
	address := reader.String()
	run := func(status int, args ...string) {
		result := lake.Run(args...)
		require.Equal(t, status, result.Status, "%v: %s", args, result.Stderr)
		require.NotContains(t, result.Stdout+result.Stderr, password)
	}
	run(0, "source", "check", address, "--json")
	run(0, "source", "add", "shop", address, "--json", "--wait")
	run(0, "source", "add", "by_parameter", strings.Replace(address, ":"+password, "", 1)+"&password="+password, "--json", "--wait")
	run(0, "source", "update", "shop", address, "--json")
	run(1, "source", "add", address, "shop")
	run(1, "source", "add", "broken", strings.Replace(address, "127.0.0.1", "[", 1))
	run(1, "source", "add", "missing", strings.Replace(address, reader.Path, "/missing", 1))
	run(1, "source", "remove", address)
	run(1, "wait", address)
	run(2, "source", address)
	source.Exec("ALTER ROLE " + reader.User.Username() + " NOLOGIN")
	lake.Restart(syscall.SIGTERM)
	run(1, "wait")
	run(1, "status", "--check", "--json")
	run(0, "source", "list")

	for _, path := range []string{"/api/v1/sources", "/api/v1/sources/shop", "/metrics"} {
		status, body := lake.Get(path, lake.Token)
		require.Equal(t, 200, status)
		require.NotContains(t, body, password, path)
	}
	lake.Stop(syscall.SIGTERM)
	require.NotContains(t, lake.Log(), password)

	stored := storedInTopics(t, lake) + storedInFiles(t, lake.Data)
	require.True(t, strings.Contains(stored, reader.User.Username()), "the source's definition was among what was read")
	require.False(t, strings.Contains(stored, password), "the password is in a topic or a file")
}

func TestWrongKeyHoldsOnlyTheSourcesThatNeedIt(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	other := s.source.Reader()
	password, _ := other.User.Password()
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(password+"\n"), 0o600))
	s.OK("source", "add", "other", strings.Replace(other.String(), ":"+password, "", 1), "--password-file", file)
	s.OK("view", "create", "copy", "--sql", "SELECT * FROM other.orders")

	s.Key = strings.ToLower(s.Key)
	s.Restart(syscall.SIGTERM)
	s.source.Exec(shopChange)
	require.Contains(t, s.Fails("wait"), "DATASPONGE_KEY")
	require.NotContains(t, awaitFault(t, s.Lake, "source shop", "DATASPONGE_KEY", "source update"), "source other")
	require.Equal(t, "stale", s.sales().State)
	s.Wait("copy")
	s.ViewEquals("copy", s.source, "other", "SELECT * FROM other.orders")

	s.OK("source", "update", "shop", other.String())
	s.requireCurrent()
	s.OK("status", "--check")
}
