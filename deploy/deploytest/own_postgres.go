package deploytest

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy"
)

// An OwnPostgres is a server that its test may stop and crash at will.
type OwnPostgres struct {
	*deploy.Postgres
	process
}

// StartPostgres starts a server that ends with the test. It keeps what was committed
// through a crash of the server, though not of the machine: settings may turn fsync on.
func StartPostgres(t testing.TB, settings map[string]string) *OwnPostgres {
	t.Helper()
	own := &OwnPostgres{process: newProcess(t, "postgres")}
	var err error
	own.Postgres, err = deploy.StartPostgres(t.Context(), deploy.PostgresOptions{
		Dir:      own.dir,
		Bin:      os.Getenv("DATASPONGE_TEST_POSTGRES_BIN"),
		Settings: layered(map[string]string{"fsync": "off"}, settings),
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		own.Crash()
		require.NoError(t, own.Stop())
		require.NoError(t, os.RemoveAll(own.dir))
	})
	return own
}

// Crash is the immediate shutdown: there is no checkpoint, and the next Start recovers from the log.
func (p *OwnPostgres) Crash() {
	p.t.Helper()
	p.end(syscall.SIGQUIT, p.Done())
}
