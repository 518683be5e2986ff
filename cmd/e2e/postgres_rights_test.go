package e2e

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// runPrinted runs the statements that `source check` printed, one at a time as psql would.
func runPrinted(database *laketest.Database, printed string) {
	for _, paragraph := range strings.Split(printed, "\n\n") {
		if comment, cure, _ := strings.Cut(paragraph, "\n"); strings.HasPrefix(comment, "-- ") {
			for statement := range strings.SplitSeq(cure, "; ") {
				database.Exec(statement)
			}
		}
	}
}

// freshRole makes a role with no rights, and returns its name and its URL for the database.
func freshRole(t *testing.T, database *laketest.Database) (name, address string) {
	name, password := "fresh_"+strings.ToLower(rand.Text()[:8]), rand.Text()
	database.Exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, password))
	parsed, err := url.Parse(database.URL)
	require.NoError(t, err)
	parsed.User = url.UserPassword(name, password)
	return name, parsed.String()
}

func TestFreshRoleCapturesWithWhatCheckPrinted(t *testing.T) {
	t.Parallel()
	const query = `SELECT id, n FROM shop.orders UNION ALL SELECT id, n FROM shop."Back Office.notes"`
	warehouse := laketest.NewDatabase(t)
	owner, ownersURL := freshRole(t, warehouse)
	warehouse.Exec(fmt.Sprintf("ALTER DATABASE %s OWNER TO %s", warehouse.Value("SELECT current_database()"), owner))
	// The advice that check prints changes a setting of the whole server.
	_, source := sourceServer(t)
	lake := laketest.ServeOn(t, deploytest.Kafka(t).Addr(), ownersURL, "--partitions", "2")
	source.Exec(`CREATE ROLE app; CREATE SCHEMA "Back Office";
		CREATE TABLE orders (id serial PRIMARY KEY, n integer, updated_at timestamptz DEFAULT now());
		CREATE TABLE "Back Office".notes (LIKE orders INCLUDING ALL);
		ALTER TABLE "Back Office".notes OWNER TO app, ENABLE ROW LEVEL SECURITY`)
	const change = `INSERT INTO orders (n) VALUES (1); INSERT INTO "Back Office".notes (n) VALUES (2); UPDATE orders SET n = n + 1, updated_at = now()`
	source.Exec(change)

	for _, mode := range []string{"diff", "poll", "log"} {
		_, address := freshRole(t, source)
		check := lake.Run("source", "check", address, "--mode", mode)
		require.Equal(t, 1, check.Status, mode)
		require.Contains(t, lake.Fails("source", "add", "shop", address, "--mode", mode), "GRANT SELECT")
		runPrinted(source, check.Stdout)
		require.Empty(t, laketest.JSON[connectors.Verdict](lake, "source", "check", address, "--mode", mode).Findings, mode)

		lake.OK("source", "add", "shop", address, "--mode", mode)
		lake.OK("view", "create", "everything", "--wait", "--sql", query)
		source.Exec(change)
		lake.Wait()
		laketest.SameRows(t, source.Rows(`SELECT id, n FROM orders UNION ALL SELECT id, n FROM "Back Office".notes`), lake.Warehouse.Rows("TABLE views.everything"), mode)
		require.Equal(t, map[string]string{"orders": mode, "Back Office.notes": mode}, tableModes(lake.Status().Sources[0]))
		lake.OK("view", "drop", "everything")
		lake.OK("source", "remove", "shop", "--purge")
	}
	require.Empty(t, source.Lines(ourSlots))
}

func TestCheckChangesNothingAndAutoSaysWhy(t *testing.T) {
	t.Parallel()
	const catalog = ourSlots + ` UNION ALL SELECT pubname FROM pg_publication
		UNION ALL SELECT concat_ws(' ', relname, relreplident, relowner, relacl) FROM pg_class ORDER BY 1`
	lake, source := smallLake(t), laketest.NewDatabase(t, `
		CREATE TABLE keyed (id integer PRIMARY KEY);
		CREATE TABLE bare (id integer);
		CREATE UNLOGGED TABLE large (id integer PRIMARY KEY, updated_at timestamptz);
		UPDATE pg_class SET reltuples = 1e6 WHERE relname = 'large'`)
	reader := source.Reader().String()
	before := source.Lines(catalog)
	plans := func(address string) map[string]string {
		plans := map[string]string{}
		for _, table := range laketest.JSON[connectors.Verdict](lake, "source", "check", address).Tables {
			plans[table.Name] = table.Mode + ": " + table.Why
		}
		return plans
	}
	asOwner := plans(source.URL)
	require.Regexp(t, "^log: .*every change", asOwner["keyed"])
	require.Regexp(t, "^diff: .*no replica identity.*no key", asOwner["bare"])
	require.Regexp(t, "^poll: .*unlogged.*follows updated_at", asOwner["large"])
	require.Regexp(t, "^diff: .*may not replicate", plans(reader)["keyed"])
	require.Contains(t, lake.OK("source", "check", source.URL, "--mode", "log"), "ALTER TABLE public.bare REPLICA IDENTITY FULL;")
	require.Equal(t, before, source.Lines(catalog))

	added := laketest.JSON[connectors.Status](lake, "source", "add", "shop", source.URL, "--wait")
	require.Len(t, added.Tables, 3)
	for _, table := range added.Tables {
		require.Equal(t, asOwner[table.Name], table.Mode+": "+table.Why)
	}
}
