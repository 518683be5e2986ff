package deploy_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/deploy/internal/child"
)

var postgresBin = os.Getenv("DATASPONGE_TEST_POSTGRES_BIN")

func TestPostgresKeepsItsDataHoweverItEnds(t *testing.T) {
	dir := serverDir(t)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "data.draft-1", "half-made"), 0o700))
	address, killParent := startParent(t, "postgres", dir)
	require.NoDirExists(t, filepath.Join(dir, "data.draft-1"))
	execute(t, address, "CREATE TABLE kept AS SELECT 'row' AS value")
	options := deploy.PostgresOptions{Dir: dir, Bin: postgresBin}

	_, err := deploy.StartPostgres(t.Context(), options)
	require.ErrorContains(t, err, "is in use by a running program")

	leftover := serverPID(t, dir)
	killParent()
	require.True(t, child.Alive(leftover))
	postgres, err := deploy.StartPostgres(t.Context(), options)
	require.NoError(t, err)
	require.False(t, child.Alive(leftover))
	require.Equal(t, address, postgres.URL("postgres"), "the port is remembered")
	requireLoopbackOnly(t, serverPID(t, dir))

	// A busy backend does not notice that its parent was killed.
	busy := connect(t, address).PgConn()
	busy.Exec(context.Background(), "DO $$ BEGIN WHILE clock_timestamp() < now() + '1 min' LOOP END LOOP; END $$")
	for deadline := time.Now().Add(patience); queryText(t, address, "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO %'") == "0"; {
		require.True(t, time.Now().Before(deadline), "the query never started")
	}
	signalAndAwait(t, dir, syscall.SIGKILL, postgres.Done())
	require.NoError(t, postgres.Start(t.Context()))
	require.False(t, child.Alive(int(busy.PID())))
	require.Equal(t, "row", queryText(t, address, "SELECT value FROM kept"))

	// Ctrl-C reaches the server before its parent calls Stop.
	signalAndAwait(t, dir, syscall.SIGINT, postgres.Done())
	require.NoError(t, postgres.Stop())

	occupy(t, parseURL(t, address).Host)
	require.ErrorContains(t, postgres.Start(t.Context()), "choose another address")
	moved, err := deploy.StartPostgres(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, "row", queryText(t, moved.URL("postgres"), "SELECT value FROM kept"))

	connect(t, moved.URL("postgres"))
	require.NoError(t, moved.Stop())
	require.NoFileExists(t, filepath.Join(dir, "data", "postmaster.pid"), "an idle client does not keep it from stopping cleanly")
}

func TestPostgresLeavesPrivateFoldersPrivate(t *testing.T) {
	dir := serverDir(t)
	t.Setenv("PGDATA", t.TempDir())
	postgres, err := deploy.StartPostgres(t.Context(), deploy.PostgresOptions{
		Dir: dir, Bin: postgresBin, Settings: map[string]string{"fsync": "off", "max_connections": "17"},
	})
	require.NoError(t, err)
	defer func() { require.NoError(t, postgres.Stop()) }()
	require.Equal(t, "17", queryText(t, postgres.URL("postgres"), "SHOW max_connections"))

	for _, folder := range []string{dir, filepath.Dir(dir)} {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Stat(folder, &stat))
		require.EqualValues(t, 0o700, stat.Mode&0o777)
		require.EqualValues(t, os.Geteuid(), stat.Uid)
	}
}

func TestPostgresIsReadyForCapture(t *testing.T) {
	address := deploytest.Database(t)
	require.Equal(t, "logical", queryText(t, address, "SHOW wal_level"))
	require.Equal(t, "UTF8", queryText(t, address, "SHOW server_encoding"))
	require.Equal(t, "É", queryText(t, address, "SELECT upper('é')"))
}

func TestPostgresAsksOtherRolesForTheirPassword(t *testing.T) {
	address := deploytest.Database(t)
	role := uniqueName()
	execute(t, address, `CREATE ROLE "`+role+`" LOGIN PASSWORD 'right'`)
	login := parseURL(t, address)

	login.User = url.UserPassword(role, "wrong")
	_, err := pgx.Connect(t.Context(), login.String())
	require.ErrorContains(t, err, "password authentication failed")

	login.User = url.UserPassword(role, "right")
	require.Equal(t, role, queryText(t, login.String(), "SELECT current_user"))
}

func TestPostgresExplainsWhyItCannotStart(t *testing.T) {
	start := func(options deploy.PostgresOptions) error {
		_, err := deploy.StartPostgres(t.Context(), options)
		return err
	}
	require.ErrorContains(t, start(deploy.PostgresOptions{}), "set Dir")

	dir := serverDir(t)
	require.ErrorContains(t, start(deploy.PostgresOptions{Dir: dir, Bin: t.TempDir()}), "sudo apt-get install postgresql")

	err := start(deploy.PostgresOptions{Dir: dir, Bin: postgresBin, Settings: map[string]string{"fsync": "off", "work_mem": "plenty"}})
	require.ErrorContains(t, err, "server.log ends:")
	require.ErrorContains(t, err, `invalid value for parameter "work_mem"`)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "data", "PG_VERSION"), []byte("99\n"), 0o600))
	require.ErrorContains(t, start(deploy.PostgresOptions{Dir: dir}), "sudo apt-get install postgresql-99")
}

func connect(t *testing.T, address string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, address, statement string) {
	t.Helper()
	_, err := connect(t, address).Exec(t.Context(), statement)
	require.NoError(t, err)
}

func queryText(t *testing.T, address, query string) string {
	t.Helper()
	conn := connect(t, address)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), query).ReadAll()
	require.NoError(t, err)
	return string(results[0].Rows[0][0])
}

func parseURL(t *testing.T, address string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return parsed
}
