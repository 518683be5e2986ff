package deploytest_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/deploy/internal/child"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

func TestDatabaseIsDroppedWithItsSlots(t *testing.T) {
	ctx := t.Context()
	var name string
	t.Run("leaving a slot idle and one in use", func(inner *testing.T) {
		url := deploytest.Database(inner)
		require.NotEqual(inner, url, deploytest.Database(inner))
		conn := connect(t, url)
		name = conn.Config().Database
		_, err := conn.Exec(ctx, "SELECT pg_create_logical_replication_slot(s, 'pgoutput') FROM unnest('{idle,busy}'::name[]) s")
		require.NoError(inner, err)

		reader, err := pgconn.Connect(ctx, url+"&replication=database")
		require.NoError(inner, err)
		t.Cleanup(func() { reader.Close(context.Background()) })
		reader.Exec(context.Background(), "START_REPLICATION SLOT busy LOGICAL 0/0 (proto_version '1', publication_names 'p')")
		require.Eventually(inner, func() bool {
			var active bool
			return conn.QueryRow(ctx, "SELECT active FROM pg_replication_slots WHERE slot_name = 'busy'").Scan(&active) == nil && active
		}, time.Minute, 10*time.Millisecond)
	})

	var databases, slots int
	require.NoError(t, connect(t, deploytest.Postgres(t).URL("postgres")).QueryRow(ctx,
		"SELECT (SELECT count(*) FROM pg_database WHERE datname = $1), (SELECT count(*) FROM pg_replication_slots)", name,
	).Scan(&databases, &slots))
	require.Zero(t, databases)
	require.Zero(t, slots)
}

func TestServersDoNotOutliveAPanic(t *testing.T) {
	if inRerun() {
		var server string
		require.NoError(t, connect(t, deploytest.Database(t)).QueryRow(t.Context(),
			`SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)`).Scan(&server))
		// Like a timeout, a panic on another goroutine runs no cleanup.
		go panic("server " + server)
		select {}
	}
	temp := t.TempDir()
	output, err := rerun(t, "TMPDIR="+temp)
	require.Error(t, err)
	match := regexp.MustCompile(`panic: server (\d+)`).FindStringSubmatch(output)
	require.NotNil(t, match, output)
	server, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		left, _ := filepath.Glob(filepath.Join(temp, "*"))
		return len(left) == 0 && !child.Alive(server)
	}, time.Minute, 10*time.Millisecond)
}

func TestMissingSharedDataSkipsExceptInCI(t *testing.T) {
	if inRerun() {
		deploytest.SharedData(t, "no-such-data-set")
		return
	}
	output, err := rerun(t, "CI=")
	require.NoError(t, err)
	require.Contains(t, output, "--- SKIP")
	require.Contains(t, output, filepath.Join("shared", "data", "no-such-data-set"))

	output, err = rerun(t, "CI=true")
	require.Error(t, err)
	require.Contains(t, output, "--- FAIL")
}

// rerun runs the calling test in a process of its own, where inRerun is true.
func rerun(t *testing.T, variable string) (string, error) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "DEPLOYTEST_RERUN=1", variable)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func inRerun() bool { return os.Getenv("DEPLOYTEST_RERUN") != "" }

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}
