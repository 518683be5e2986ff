package warehouse

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConnectionThatWasRefusedARightIsReplaced(t *testing.T) {
	t.Parallel()
	pool := newLab(t, shop).w.querying
	backendAfter := func(condition string) (pid int) {
		_, err := pool.Exec(t.Context(), "DO 'BEGIN RAISE "+condition+"; END'")
		require.Error(t, err)
		require.NoError(t, pool.QueryRow(t.Context(), "SELECT pg_backend_pid()").Scan(&pid))
		return pid
	}
	first := backendAfter("division_by_zero")
	require.Equal(t, first, backendAfter("division_by_zero"))
	require.NotEqual(t, first, backendAfter("insufficient_privilege"))
}
