package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy"
)

const (
	ourSlots        = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
	publishedTables = "SELECT tablename FROM pg_publication_tables ORDER BY 1"
)

func smallLake(t *testing.T) *laketest.Lake {
	t.Helper()
	return laketest.Serve(t, "--partitions", "2")
}

// openLoggedShop is openShopOn in log mode, as the superuser.
func openLoggedShop(t *testing.T, lake *laketest.Lake, source *laketest.Database, flags ...string) shop {
	t.Helper()
	source.Exec(shopTables)
	lake.OK(append([]string{"source", "add", "shop", source.URL, "--mode", "log"}, flags...)...)
	lake.OK("view", "create", "sales", "--sql", salesQuery)
	s := shop{lake, t, source}
	s.requireCurrent()
	return s
}

// requireFollowsByLog requires that a change arrives, and not by a scan.
func (s shop) requireFollowsByLog() {
	s.t.Helper()
	transaction := s.source.Value(shopChange + "; SELECT pg_current_xact_id()::xid")
	s.requireCurrent()
	changes := ledgerChanges(s.t, s.Lake, "shop.orders")
	require.Equal(s.t, transaction, changes[len(changes)-1].Source.TxID)
}

// sourceServer starts a Postgres for a test that stops it, changes its settings or measures its log.
func sourceServer(t *testing.T) (*deploy.Postgres, *laketest.Database) {
	t.Helper()
	// Under root, Postgres runs as a user who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	server, err := deploy.StartPostgres(t.Context(), deploy.PostgresOptions{
		Dir: dir, Listen: laketest.FreeAddress(t), Bin: os.Getenv("DATASPONGE_TEST_POSTGRES_BIN"), Settings: map[string]string{"fsync": "off"},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server, laketest.OpenDatabase(t, server.URL("postgres"))
}

// A ledgerChange is one line of `tail`, with its origin.
type ledgerChange struct {
	tailed
	Captured int64 `json:"ts_ms"`
	Source   struct {
		TxID      string
		Committed int64 `json:"ts_ms"`
		Sequence  int64
	}
}

// ledgerChanges returns a table's changes in the order of their capture.
func ledgerChanges(t *testing.T, lake *laketest.Lake, table string) (changes []ledgerChange) {
	t.Helper()
	for line := range strings.Lines(lake.OK("tail", table, "--from-start", "--once")) {
		var change ledgerChange
		require.NoError(t, json.Unmarshal([]byte(line), &change), line)
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b ledgerChange) int { return cmp.Compare(a.Source.Sequence, b.Source.Sequence) })
	return changes
}

func tableModes(source connectors.Status) map[string]string {
	modes := map[string]string{}
	for _, table := range source.Tables {
		modes[table.Name] = table.Mode
	}
	return modes
}

func awaitLines(t *testing.T, database *laketest.Database, query string, want ...string) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) { require.ElementsMatch(t, want, database.Lines(query), query) })
}

// metricValue returns the value of a series, spelled as /metrics has it, or 0 if there is none.
func metricValue(t *testing.T, lake *laketest.Lake, series string) (value float64) {
	t.Helper()
	_, page := lake.Get("/metrics", lake.Token)
	for line := range strings.Lines(page) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			require.NoError(t, json.Unmarshal([]byte(text), &value), line)
		}
	}
	return value
}
