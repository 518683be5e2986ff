package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestOnlyTablesWithAnIdentityArePublished(t *testing.T) {
	t.Parallel()
	const query = "SELECT n FROM shop.bare UNION ALL TABLE shop.first UNION ALL TABLE shop.second UNION ALL TABLE shop.split"
	source := laketest.NewDatabase(t, `
		CREATE TABLE bare (n integer); CREATE TABLE first (n integer PRIMARY KEY); CREATE TABLE second (n integer PRIMARY KEY);
		CREATE TABLE split (n integer) PARTITION BY RANGE (n);
		CREATE TABLE split_low PARTITION OF split FOR VALUES FROM (0) TO (100);
		ALTER TABLE split_low REPLICA IDENTITY FULL;
		INSERT INTO bare VALUES (1); INSERT INTO first VALUES (10); INSERT INTO second VALUES (20); INSERT INTO split VALUES (30)`)
	s := openLoggedShop(t, smallLake(t), source)
	s.OK("view", "create", "numbers", "--sql", query)
	require.Equal(t, []string{"first", "orders", "second", "split"}, source.Lines(publishedTables))
	require.Contains(t, s.OK("status"), "no replica identity")
	source.Exec("UPDATE bare SET n = 2")

	source.Exec("ALTER TABLE first DROP CONSTRAINT first_pkey; CREATE TABLE split_rest PARTITION OF split DEFAULT")
	awaitLines(t, source, publishedTables, "orders", "second")
	source.Exec("UPDATE first SET n = 11; UPDATE split SET n = 300; UPDATE split SET n = 301")

	s.OK("source", "pause", "shop")
	source.Exec("ALTER TABLE second REPLICA IDENTITY NOTHING")
	awaitLines(t, source, publishedTables, "orders")
	source.Exec("UPDATE second SET n = 21")
	s.OK("source", "resume", "shop")
	s.Wait()
	s.ViewEquals("numbers", source, "shop", query)
	require.Equal(t, map[string]string{"bare": "diff", "first": "diff", "second": "diff", "split": "diff", "orders": "log"}, tableModes(s.Status().Sources[0]))

	source.Exec("ALTER TABLE bare REPLICA IDENTITY FULL; UPDATE bare SET n = 3")
	s.Wait()
	s.ViewEquals("numbers", source, "shop", query)
	require.Equal(t, []string{"bare", "orders"}, source.Lines(publishedTables))
}

func TestIdleSlotAdvancesWhileAnotherDatabaseWrites(t *testing.T) {
	t.Parallel()
	s := openLoggedShop(t, smallLake(t), laketest.NewDatabase(t))
	busy := laketest.NewDatabase(t, "CREATE TABLE noise AS SELECT generate_series(1, 10000)")
	written := busy.Value("SELECT pg_current_wal_lsn()")
	awaitLines(t, s.source, "SELECT confirmed_flush_lsn >= '"+written+"' FROM pg_replication_slots WHERE database = current_database()", "t")
}

func TestRetainedLogIsLimited(t *testing.T) {
	t.Parallel()
	const retained = `datasponge_source_retained_log_bytes{source="shop"}`
	// Switching to the next file of the log passes over up to 16 MiB at no cost.
	const nextFile = "SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal();"
	_, source := sourceServer(t)
	s := openLoggedShop(t, smallLake(t), source, "--max-log", "40MiB")
	warnings := func() string { return strings.Join(s.Status().Sources[0].Warnings, "\n") }

	check := s.OK("source", "check", source.URL, "--max-log", "1GiB")
	require.Contains(t, check, "-- Warning: max_slot_wal_keep_size")
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, warnings(), "max_slot_wal_keep_size") })
	runPrinted(source, check)
	laketest.Eventually(t, func(t require.TestingT) { require.Empty(t, warnings()) })
	require.NotContains(t, s.OK("source", "check", source.URL), "max_slot_wal_keep_size")

	s.OK("source", "pause", "shop")
	source.Exec(nextFile + nextFile + shopChange)
	laketest.Eventually(t, func(attempt require.TestingT) {
		require.Greater(attempt, metricValue(t, s.Lake, retained), float64(16<<20))
	})
	require.Len(t, source.Lines(ourSlots), 1)

	source.Exec(nextFile + nextFile + shopChange)
	awaitLines(t, source, ourSlots)
	laketest.Eventually(t, func(attempt require.TestingT) {
		require.Contains(attempt, warnings(), "over the limit of 40 MiB")
		require.Zero(attempt, metricValue(t, s.Lake, retained))
	})
	s.OK("source", "resume", "shop")
	s.requireCurrent()
	s.requireFollowsByLog()

	// While we are stopped, only the server's own limit holds, and it leaves the slot there but lost.
	s.OK("source", "update", "shop", "--max-log", "10GiB")
	s.Stop(syscall.SIGTERM)
	source.Exec("ALTER SYSTEM SET max_slot_wal_keep_size = '1MB'")
	source.Exec("SELECT pg_reload_conf();" + shopChange)
	awaitLines(t, source, "DO $$ BEGIN PERFORM pg_logical_emit_message(false, 'filler', ''), pg_switch_wal(); END $$; CHECKPOINT; SELECT wal_status FROM pg_replication_slots", "lost")
	source.Exec("ALTER SYSTEM RESET max_slot_wal_keep_size")
	source.Exec("SELECT pg_reload_conf()")
	s.Start()
	s.requireCurrent()
	s.requireFollowsByLog()
}

func TestNothingIsLeftInTheSource(t *testing.T) {
	t.Parallel()
	const leftovers = ourSlots + " UNION ALL SELECT pubname FROM pg_publication"
	s := openLoggedShop(t, laketest.Dev(t, laketest.NewDatabase(t).URL, "--broker", "memory"), laketest.NewDatabase(t))
	requireGoneAfter := func(action string, act func()) {
		s.requireFollowsByLog()
		require.Len(t, s.source.Lines(leftovers), 2)
		act()
		require.Empty(t, s.source.Lines(leftovers), "after %s", action)
	}

	requireGoneAfter("a move to diff mode", func() { s.OK("source", "update", "shop", "--mode", "diff") })
	s.requireFollows()
	s.OK("source", "update", "shop", "--mode", "log")
	s.requireCurrent()

	s.OK("source", "pause", "shop")
	s.OK("source", "update", "shop", "--mode", "diff")
	require.Empty(t, s.source.Lines(leftovers), "after a move to diff mode while paused")
	require.Equal(t, "paused", s.Status().Sources[0].State)
	s.OK("source", "update", "shop", "--mode", "log")
	s.OK("source", "resume", "shop")
	s.requireCurrent()

	requireGoneAfter("its removal", func() {
		s.OK("view", "drop", "sales")
		s.OK("source", "remove", "shop")
	})
	s.OK("source", "add", "shop", s.source.URL)
	s.OK("view", "create", "sales", "--sql", salesQuery)
	s.requireCurrent()
	requireGoneAfter("a lake that keeps nothing has stopped", func() { s.Stop(syscall.SIGTERM) })
}
