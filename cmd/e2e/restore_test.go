package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// cutOff makes a database refuse connections, and returns what undoes that.
func cutOff(t *testing.T, source *laketest.Database) (undo func()) {
	name, server := source.Value("SELECT current_database()"), laketest.OpenDatabase(t, deploytest.Postgres(t).URL("postgres"))
	server.Exec("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false")
	undo = func() { server.Exec("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true") }
	return undo
}

func awaitRows(t *testing.T, lake *laketest.Lake, view string, want []string) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) {
		require.NotEmpty(t, lake.Warehouse.Value("SELECT to_regclass('views."+view+"')"))
		laketest.SameRows(t, want, lake.Warehouse.Rows("TABLE views."+view), view)
	})
}

func TestRestoredLakeTakesTheLostOnesPlace(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	old := openLoggedShop(t, archivingLake(t, folder), laketest.NewDatabase(t, "CREATE TABLE notes (said text); INSERT INTO notes VALUES ('a'), ('a'), ('b')"))
	old.OK("view", "create", "said", "--sql", "TABLE shop.notes")
	old.Warehouse.Exec("CREATE VIEW public.report AS SELECT sum(cents) FROM views.sales")
	first := old.now()
	old.source.Exec("DELETE FROM notes WHERE said = 'b'")
	old.requireFollows()
	second := old.now()
	ledger, slots, sales := old.OK("tail", "shop.orders", "--from-start", "--once"), old.source.Lines(ourSlots), old.Warehouse.Rows("TABLE views.sales")
	_, schema := old.Get("/registry/schemas/ids/2", old.Token)
	old.Stop(syscall.SIGTERM)
	old.source.Exec(shopChange)
	old.damageSales()
	reconnect := cutOff(t, old.source)

	s := shop{laketest.ServeOn(t, old.Kafka, old.Warehouse.URL, "--partitions", "2", "--archive", "file://"+folder), t, old.source}
	awaitFault(t, s.Lake, "datasponge restore --from file://"+folder)
	require.Contains(t, s.OK("restore", "--from", "file://"+folder), "Restored 3 definitions")
	awaitRows(t, s.Lake, "sales", sales)
	awaitRows(t, s.Lake, "said", []string{"(a)", "(a)"})
	require.Equal(t, ledger, s.OK("tail", "shop.orders", "--from-start", "--once"))
	_, restoredSchema := s.Get("/registry/schemas/ids/2", s.Token)
	require.Equal(t, schema, restoredSchema)
	require.Contains(t, s.Fails("restore", "--from", "file://"+folder), "this lake is not empty")

	reconnect()
	s.requireCurrent()
	s.requireFollowsByLog()
	require.Equal(t, slots, s.source.Lines(ourSlots))
	require.Equal(t, s.source.Value("SELECT sum(cents) FROM orders"), s.Warehouse.Value("TABLE report"))
	awaitHealth(t, s.Lake)
	require.Equal(t, []string{"r 1000", "u 1001", "u 1002", "u 1003"}, centsOf(t, s.Lake, "10"))
	requireAsOf(t, s.Lake, first, second, s.now())
	gaps := s.Status().Archive.Gaps
	require.Len(t, gaps, 1)
	require.Contains(t, gaps[0], "the lake was restored")
	ledger = s.OK("tail", "shop.orders", "--from-start", "--once")
	s.Stop(syscall.SIGTERM)

	// The old lake must not write into an archive that has moved on, and that archive restores as a whole.
	old.Start()
	awaitFault(t, old.Lake, "archive: ", "belongs to lake")
	old.Stop(syscall.SIGTERM)
	defer cutOff(t, old.source)()
	third := smallLake(t)
	third.OK("restore", "--from", "file://"+folder)
	require.Equal(t, ledger, third.OK("tail", "shop.orders", "--from-start", "--once"))
}

func TestRestoreNamesDamageAndStopsEarlier(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	from := "file://" + folder
	old := openLoggedShop(t, archivingLake(t, folder), laketest.NewDatabase(t))
	old.requireFollows()
	then, sales := old.now(), old.Warehouse.Rows("TABLE views.sales")
	requireAsOf(t, old.Lake, then)
	old.OK("view", "create", "later", "--sql", orderColumns)
	old.requireFollows()
	old.Stop(syscall.SIGTERM)

	s := shop{archivingLake(t, t.TempDir()), t, old.source}
	require.Contains(t, s.OK("restore", "--from", from, "--dry-run"), "The archive is whole")
	require.Contains(t, s.Fails("restore", "--from", "file://"+t.TempDir()), "there is no archive at")
	require.Contains(t, s.Fails("restore", "--from", folder), "write file:///folder")
	require.Contains(t, s.Fails("restore", "--from", from, "--until", "2001-01-01"), "give a later --until")
	require.Contains(t, laketest.Serve(t).Fails("restore", "--from", from), "started with --partitions 2")
	manifests, tables := filesUnder(t, folder, "manifests"), filesUnder(t, folder, "tables")
	for _, file := range []string{manifests[0], manifests[len(manifests)-1], filesUnder(t, folder, "lake/schemas")[0], tables[0]} {
		path := filepath.Join(folder, file)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		damaged := bytes.Clone(content)
		damaged[len(damaged)/2] ^= 1
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		require.Contains(t, s.Fails("restore", "--from", from, "--dry-run"), file+" in "+from+" does not match its checksum")
		require.NoError(t, os.Remove(path))
		require.Contains(t, s.Fails("restore", "--from", from, "--dry-run"), file+" in "+from+" is missing")
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}

	require.NoError(t, os.Remove(filepath.Join(folder, tables[len(tables)-1])))
	require.Contains(t, s.Fails("restore", "--from", from), tables[len(tables)-1])
	awaitFault(t, s.Lake, "a restore from "+from+" has not finished")
	require.Contains(t, s.OK("restore", "--from", from, "--until", then.at), "source shop is paused")
	awaitRows(t, s.Lake, "sales", sales)
	laketest.SameRows(t, then.orders, queryLines(s.Lake, orderColumns), "the restored orders")
	require.NotContains(t, s.OK("view", "list"), "later")
	s.OK("source", "resume", "shop")
	s.requireCurrent()
	require.Equal(t, []string{"r 1000", "u 1001", "u 1002"}, centsOf(t, s.Lake, "10"))
	require.NotContains(t, s.OK("status", "--check"), "the archive lacks")
}

func TestInterruptedRestoreGoesOn(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	old := openLoggedShop(t, archivingLake(t, folder), laketest.NewDatabase(t))
	old.source.Exec("INSERT INTO orders SELECT g, md5(g::text), g FROM generate_series(101, 150000) g; ANALYZE orders")
	old.OK("view", "drop", "sales")
	old.Wait()
	old.Stop(syscall.SIGTERM)
	want := old.source.Lines("SELECT count(*), sum(cents) FROM orders")
	defer cutOff(t, old.source)()

	lake := smallLake(t)
	admin, topic := kafkaAdmin(t, lake), lake.Prefix+".shop.public.orders"
	written := func() (records int64) {
		ends, _ := admin.ListEndOffsets(t.Context(), topic)
		for _, end := range ends[topic] {
			records += max(end.Offset, 0)
		}
		return records
	}
	restoring := lake.Command("restore", "--from", "file://"+folder)
	require.NoError(t, restoring.Start())
	laketest.Eventually(t, func(t require.TestingT) { require.Positive(t, written()) })
	lake.Restart(syscall.SIGKILL)
	if restoring.Wait() != nil {
		if result := lake.Run("restore", "--from", "file://"+folder); !strings.Contains(result.Stderr, "not empty") {
			require.Zero(t, result.Status, result.Stderr)
		}
	}
	require.EqualValues(t, 149940, written())
	require.Equal(t, want, queryLines(lake, "SELECT count(*), sum(cents) FROM shop.orders"))
}

func TestViewsLoadFromAnArchiveThatEndsWithinAScan(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	old := openShop(t, archivingLake(t, folder), "--mode", "diff")
	sales := old.Warehouse.Rows("TABLE views.sales")
	old.OK("source", "pause", "shop")
	old.source.Exec("INSERT INTO orders SELECT g, repeat('r', 1000), 1 FROM generate_series(101, 60000) g")
	old.OK("source", "update", "shop", "--scan-rate", "3000")
	old.OK("source", "resume", "shop")
	laketest.Eventually(t, func(t require.TestingT) {
		checkpoints := readTopic(old.t, old.Lake, old.Prefix+"._datasponge.checkpoints.shop")
		require.Contains(t, string(checkpoints[len(checkpoints)-2].Value), `"consistent":false`)
	})
	old.Stop(syscall.SIGTERM)
	defer cutOff(t, old.source)()

	lake := smallLake(t)
	lake.OK("restore", "--from", "file://"+folder)
	awaitRows(t, lake, "sales", sales)
	require.Greater(t, len(tailAll(t, lake, "shop.orders")), 40)
}
