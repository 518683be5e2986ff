package deploytest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestMySQLDatabasesAreSeparateAndLogged(t *testing.T) {
	first, second := deploytest.MySQL(t), deploytest.MySQL(t)
	rows, err := first.Run("CREATE TABLE t (word text); INSERT INTO t VALUES ('🧽'); SELECT word, @@log_bin, @@bind_address FROM t")
	require.NoError(t, err)
	require.Equal(t, "🧽\t1\t127.0.0.1\n", rows)

	_, err = second.Run("SELECT * FROM t")
	require.ErrorContains(t, err, "doesn't exist")
}
