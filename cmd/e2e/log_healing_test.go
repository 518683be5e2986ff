package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestDamagedSlotOrPublicationHeals(t *testing.T) {
	t.Parallel()
	const dropSlot = "SELECT pg_drop_replication_slot('OURS')"
	lake := smallLake(t)
	whole := openLoggedShop(t, lake, laketest.NewDatabase(t))
	ours := whole.source.Value(ourSlots)
	for _, damage := range []struct {
		name string
		// A slot can be touched only while nobody reads it.
		paused, rowFilter bool
		scripts           []string
	}{
		{name: "slot dropped", paused: true, scripts: []string{dropSlot, shopChange}},
		{name: "slot made anew", paused: true, scripts: []string{dropSlot, shopChange, "SELECT pg_create_logical_replication_slot('OURS', 'pgoutput')"}},
		{name: "slot advanced", paused: true, scripts: []string{shopChange, "SELECT pg_replication_slot_advance('OURS', pg_current_wal_lsn())"}},
		{name: "publication dropped", scripts: []string{"DROP PUBLICATION OURS;" + shopChange}},
		{name: "only inserts published", scripts: []string{"ALTER PUBLICATION OURS SET (publish = 'insert');" + shopChange}},
		{name: "table left out for a while", scripts: []string{"ALTER PUBLICATION OURS DROP TABLE orders;" + shopChange + "; ALTER PUBLICATION OURS ADD TABLE orders"}},
		{name: "rows filtered", rowFilter: true, scripts: []string{"ALTER PUBLICATION OURS SET TABLE orders WHERE (id < 0);" + shopChange}},
		{name: "columns listed", rowFilter: true, scripts: []string{"ALTER PUBLICATION OURS SET TABLE orders (id, region);" + shopChange}},
	} {
		t.Run(damage.name, func(t *testing.T) {
			s := shop{lake.For(t), t, whole.source.For(t)}
			if damage.rowFilter && s.source.Value("SELECT current_setting('server_version_num')::int < 150000") == "t" {
				t.Skip("a publication has no filters before Postgres 15")
			}
			if damage.paused {
				s.OK("source", "pause", "shop")
				awaitLines(t, s.source, ourSlots+" AND active")
			}
			for _, script := range damage.scripts {
				s.source.Exec(strings.ReplaceAll(script, "OURS", ours))
			}
			if damage.paused {
				s.OK("source", "resume", "shop")
			}
			requireHeals(s)
			s.requireFollowsByLog()
		})
	}
}

func TestSourceRestartLosesNoChange(t *testing.T) {
	t.Parallel()
	server, source := sourceServer(t)
	s := openLoggedShop(t, smallLake(t), source)
	source.Exec(shopChange)
	require.NoError(t, server.Stop())
	awaitFault(t, s.Lake, "source shop")
	require.NoError(t, server.Start(t.Context()))
	source.Exec(shopChange)
	requireHeals(s)
	for _, change := range ledgerChanges(t, s.Lake, "shop.orders")[40:] {
		require.NotEmpty(t, change.Source.TxID, "the log must have been resumed")
	}
}

func TestOversizedRowHoldsOnlyItsTable(t *testing.T) {
	t.Parallel()
	const query = "SELECT id, length(reel) FROM shop.films"
	s := openLoggedShop(t, smallLake(t), laketest.NewDatabase(t, "CREATE TABLE films (id integer PRIMARY KEY, reel text)"))
	s.OK("view", "create", "films", "--wait", "--sql", query)
	s.source.Exec("INSERT INTO films VALUES (6, 'before'), (7, repeat('x', 33 << 20)), (8, 'after')")
	refusal := s.Fails("wait", "films")
	for _, words := range []string{"shop.films", `id="7"`, "the limit is 32 MiB", "make it smaller"} {
		require.Contains(t, refusal, words)
	}
	s.requireFollowsByLog()
	require.Empty(t, s.Warehouse.Rows("TABLE views.films"), "the view must not show the rest of the transaction")

	s.source.Exec("UPDATE films SET reel = 'cut' WHERE id = 7")
	s.Wait()
	s.ViewEquals("films", s.source, "shop", query)
	awaitHealth(t, s.Lake)
}
