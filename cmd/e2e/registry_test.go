package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestOutsideRegistry(t *testing.T) {
	t.Parallel()
	outside := laketest.Serve(t)
	s := openShop(t, laketest.Serve(t, "--schema-registry", registryURL(outside, outside.Token)))
	versions := func() []int {
		found, err := registryClient(t, outside).SubjectVersions(t.Context(), s.topic()+"-value")
		require.NoError(t, err)
		return found
	}
	require.Len(t, versions(), 1)
	status, _ := s.Get("/registry/subjects", s.Token)
	require.Equal(t, 404, status)

	s.source.Exec("ALTER TABLE orders ALTER COLUMN region TYPE integer USING right(region, 1)::integer")
	s.requireCurrent()
	require.Len(t, versions(), 2)
	require.Contains(t, s.Status().Sources[0].Tables[0].Warning, "region")

	outside.Stop(syscall.SIGTERM)
	s.Restart(syscall.SIGTERM)
	require.NotContains(t, awaitFault(t, s.Lake, "registry"), outside.Token)
	require.Contains(t, s.Fails("wait", "--timeout", laketest.Patience.String()), "registry")
	outside.Start()
	s.source.Exec("DELETE FROM orders WHERE id < 9")
	s.requireCurrent()
	require.Contains(t, s.OK("status"), "region", "the break is still reported after a restart")
	require.NotContains(t, s.Log(), outside.Token)
}
