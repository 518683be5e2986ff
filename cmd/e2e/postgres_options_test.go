package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
)

func TestExcludedValuesNeverReachKafka(t *testing.T) {
	t.Parallel()
	const plant = `
		INSERT INTO people (name, secret) VALUES ('IN-SIGHT', 'PLANTED');
		INSERT INTO cards (holder, number) VALUES ('ada', 'PLANTED');
		INSERT INTO logins (token, device) VALUES ('PLANTED' || gen_random_uuid(), 'phone');
		INSERT INTO audit_trail VALUES ('PLANTED');`
	lake, source := smallLake(t), laketest.NewDatabase(t, `
		CREATE TABLE people (id serial PRIMARY KEY, name text, secret text, updated_at timestamptz DEFAULT now());
		CREATE TABLE cards (id serial PRIMARY KEY, holder text, number text);
		CREATE TABLE logins (token text PRIMARY KEY, device text);
		CREATE TABLE audit_trail (line text);
		ALTER TABLE people REPLICA IDENTITY FULL;`, plant)
	modes := []string{"log", "poll", "diff"}
	for _, mode := range modes {
		added := laketest.JSON[connectors.Status](lake, "source", "add", mode, source.URL, "--mode", mode,
			"--exclude-tables", "audit_*", "--exclude-columns", "secret*,logins.token", "--columns", "cards.id,cards.holder")
		require.Equal(t, []string{"cards", "logins", "people"}, slices.Sorted(maps.Keys(tableModes(added))))
		require.Equal(t, mode, tableModes(added)["people"])
	}
	for _, change := range []string{
		plant,
		"UPDATE people SET name = 'lin', secret = 'PLANTED again', updated_at = now(); DELETE FROM people WHERE id = 1; DELETE FROM logins",
		"ALTER TABLE people ADD COLUMN secret_too text DEFAULT 'PLANTED'; ALTER TABLE cards ADD COLUMN pin text DEFAULT 'PLANTED';" + plant,
	} {
		lake.Wait()
		source.Exec(change)
	}
	lake.Wait()

	topics, err := kafkaAdmin(t, lake).ListTopics(t.Context())
	require.NoError(t, err)
	var withKeptValue []string
	for _, topic := range topics.Names() {
		if !strings.HasPrefix(topic, lake.Prefix+".") {
			continue
		}
		var raw strings.Builder
		for _, record := range readTopic(t, lake, topic) {
			raw.Write(record.Key)
			raw.Write(record.Value)
		}
		require.False(t, strings.Contains(raw.String(), "PLANTED"), topic)
		if strings.Contains(raw.String(), "IN-SIGHT") {
			withKeptValue = append(withKeptValue, topic)
		}
	}
	require.Len(t, withKeptValue, len(modes), "the search must be able to find a value")
}

func TestPauseKeepsHistoryAndResyncScansOneTable(t *testing.T) {
	t.Parallel()
	s := openLoggedShop(t, smallLake(t), laketest.NewDatabase(t, "CREATE TABLE notes (id integer PRIMARY KEY); INSERT INTO notes VALUES (1), (2)"))
	s.Wait()
	s.OK("source", "pause", "shop")
	s.source.Exec("INSERT INTO notes VALUES (3)")
	s.source.Exec("DELETE FROM notes WHERE id = 3")
	require.Contains(t, s.Fails("wait"), "source resume shop")
	s.OK("source", "update", "shop", "--max-log", "5GiB")
	require.Len(t, tailAll(t, s.Lake, "shop.notes"), 2)

	s.OK("source", "resume", "shop")
	s.OK("source", "resync", "shop", "notes", "--wait")
	var ops string
	for _, change := range ledgerChanges(t, s.Lake, "shop.notes") {
		ops += change.Op
	}
	require.Equal(t, "rrcd", ops)
	require.Equal(t, 4.0, metricValue(t, s.Lake, `datasponge_source_scanned_rows_total{source="shop",table="notes"}`))
	require.Equal(t, 40.0, metricValue(t, s.Lake, `datasponge_source_scanned_rows_total{source="shop",table="orders"}`))
}

func TestOnlyViewsThatUseAnAlteredColumnRebuild(t *testing.T) {
	t.Parallel()
	const query = "SELECT id, note FROM shop.orders"
	s := openLoggedShop(t, smallLake(t), laketest.NewDatabase(t))
	s.source.Exec("ALTER TABLE orders ADD COLUMN note integer DEFAULT 1")
	s.Wait()
	s.OK("view", "create", "notes", "--wait", "--sql", query)
	// A rebuild makes a view's private tables anew.
	tablesOf := func(view string) []string {
		return s.Warehouse.Lines("SELECT oid, relfilenode FROM pg_class WHERE relkind = 'r' AND relname LIKE '" + view + "_v1%' AND relname NOT LIKE '%inbox%' ORDER BY 1")
	}
	sales, notes := tablesOf("sales"), tablesOf("notes")
	for _, change := range []string{"ALTER COLUMN note TYPE text USING 'n' || id", "RENAME COLUMN updated_at TO seen", "DROP COLUMN seen", "ADD COLUMN updated_at date DEFAULT now()"} {
		s.source.Exec("ALTER TABLE orders " + change)
		s.Wait()
	}
	s.requireFollowsByLog()
	s.Wait()
	s.ViewEquals("notes", s.source, "shop", query)
	require.Equal(t, sales, tablesOf("sales"))
	require.NotEqual(t, notes, tablesOf("notes"))
}
