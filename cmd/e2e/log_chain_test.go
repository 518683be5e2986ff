package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// keepDoing calls work over and over on each of some connections, until stop is called.
func keepDoing(t *testing.T, database *laketest.Database, connections int, work func(*pgx.Conn) error) (stop func()) {
	var stopping atomic.Bool
	var workers errgroup.Group
	for range connections {
		conn := database.Connect()
		workers.Go(func() (err error) {
			defer conn.Close(context.Background())
			for err == nil && !stopping.Load() {
				err = work(conn)
			}
			return err
		})
	}
	stop = sync.OnceFunc(func() {
		stopping.Store(true)
		require.NoError(t, workers.Wait())
	})
	t.Cleanup(stop)
	return stop
}

func TestScansJoinTheLogWithNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	lake, source := smallLake(t), laketest.NewDatabase(t, `
		CREATE TABLE keyed (id integer PRIMARY KEY, version integer);
		INSERT INTO keyed SELECT g, 0 FROM generate_series(1, 10500) AS g;
		CREATE TABLE keyless AS TABLE keyed;
		CREATE INDEX ON keyless (id);
		ALTER TABLE keyless REPLICA IDENTITY FULL`)
	stop := keepDoing(t, source, 3, func(conn *pgx.Conn) error {
		// The rows are on every page of a scan, and the pause leaves transactions open as a snapshot is taken.
		_, err := conn.Exec(context.Background(), fmt.Sprintf(`UPDATE keyed SET version = version + 1 WHERE id = %d;
			SELECT pg_sleep(0.01); UPDATE keyless SET version = version + 1 WHERE id = %[1]d`, 250*(1+rand.IntN(42))))
		return err
	})
	lake.OK("source", "add", "site", source.URL, "--mode", "log", "--scan-rate", "8000")
	lake.Wait()
	lake.OK("source", "resync", "site")
	lake.Wait()
	stop()
	lake.Wait()

	for _, table := range []string{"keyed", "keyless"} {
		changes := ledgerChanges(t, lake, "site."+table)
		laketest.SameRows(t, source.Lines("TABLE "+table), followChains(t, changes), table)
		first := slices.IndexFunc(changes, func(change ledgerChange) bool { return change.Op != "r" })
		require.Equal(t, 10500, first)
		require.Less(t, changes[first].Source.Committed, changes[first-1].Captured, "nothing was written during the load of %s", table)
		require.Equal(t, 2*10500.0, metricValue(t, lake, `datasponge_source_scanned_rows_total{source="site",table="`+table+`"}`))
	}
}

// followChains requires each change to take a row from its last version to the next, and returns the last ones.
func followChains(t *testing.T, changes []ledgerChange) (rows []string) {
	versions, present := map[any]float64{}, map[any]bool{}
	for _, change := range changes {
		if change.Op != "r" {
			require.NotEmpty(t, change.Source.TxID, "%+v", change)
			require.Positive(t, change.Source.Committed, "%+v", change)
		}
		if row := change.Before; row != nil {
			require.True(t, present[row["id"]], "%+v", change)
			require.Equal(t, versions[row["id"]], row["version"], "%+v", change)
			present[row["id"]] = false
		}
		if row := change.After; row != nil {
			require.False(t, present[row["id"]], "%+v", change)
			if change.Op != "r" {
				require.Equal(t, versions[row["id"]]+1, row["version"], "%+v", change)
			}
			versions[row["id"]], present[row["id"]] = row["version"].(float64), true
		}
	}
	for id, there := range present {
		if there {
			rows = append(rows, fmt.Sprintf("%v|%v", id, versions[id]))
		}
	}
	return rows
}

func TestTransactionOpenWhileItsTableIsAdded(t *testing.T) {
	t.Parallel()
	// An open transaction would hold up every new slot on a shared server.
	_, source := sourceServer(t)
	source.Exec("CREATE TABLE notes (id integer PRIMARY KEY)")
	s := openLoggedShop(t, smallLake(t), source, "--tables", "orders")
	slow := source.Connect()
	defer slow.Close(t.Context())
	_, err := slow.Exec(t.Context(), "BEGIN; INSERT INTO notes VALUES (1)")
	require.NoError(t, err)

	s.OK("source", "update", "shop", "--tables", "orders,notes")
	laketest.Eventually(t, func(t require.TestingT) {
		require.Contains(t, s.OK("status"), fmt.Sprintf("open transaction of process %d", slow.PgConn().PID()))
	})
	source.Exec(shopChange)
	awaitLines(t, s.Warehouse, "SELECT orders FROM views.sales WHERE region = 'new'", "1")
	_, err = slow.Exec(t.Context(), "INSERT INTO notes VALUES (2); COMMIT")
	require.NoError(t, err)
	s.OK("view", "create", "notes", "--sql", "SELECT id FROM shop.notes")
	s.Wait()
	// Older servers go on leaving the table out, as they did for the open transaction.
	source.Exec("INSERT INTO notes VALUES (3)")
	s.Wait()
	s.ViewEquals("notes", source, "shop", "SELECT id FROM shop.notes")
	require.Len(t, tailAll(t, s.Lake, "shop.notes"), 3)
}
