package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
)

// python has the consumer example's packages. `make deps` makes it.
const python = "../../.tools/python/bin/python"

func TestPythonConsumerArrivesAtTheSourcesRows(t *testing.T) {
	if _, err := os.Stat(python); err != nil && os.Getenv("CI") == "" {
		t.Skip("Python's confluent-kafka is not installed; run `make deps`")
	}
	t.Parallel()
	lake, shop := laketest.Serve(t), laketest.NewDatabase(t, `
		CREATE TABLE orders (id int PRIMARY KEY, note text, total numeric(12, 2), ratio float8, paid bool, token uuid,
			day date, placed timestamptz, due timestamp, tags text[], extra jsonb);
		INSERT INTO orders
		SELECT n, 'café ' || n, n * -1.25, n / 7.0, n % 2 = 0, md5(n::text)::uuid, date '2024-02-27' + n,
			timestamptz '2024-01-01 00:00+00' + n * interval '1.000001 s', timestamp '1969-12-31 23:59' + n * interval '1 s',
			ARRAY['a,b', NULL, ''], jsonb_build_object('n', n)
		FROM generate_series(1, 200) n`)
	added := laketest.JSON[connectors.Status](lake, "source", "add", "shop", shop.URL, "--mode", "log", "--wait")
	shop.Exec(`DELETE FROM orders WHERE id % 10 = 0;
		UPDATE orders SET id = id + 1000 WHERE id % 10 = 1;
		UPDATE orders SET total = 'NaN', placed = 'infinity', day = '0044-03-15 BC', note = NULL WHERE id % 10 = 2`)
	lake.Wait()
	shop.Exec("ALTER TABLE orders ADD COLUMN rank int DEFAULT 7")
	lake.Wait()

	consumer := exec.CommandContext(t.Context(), python, "../../docs/examples/consumer/copy_table.py", lake.Kafka, lake.URL+"/registry", added.Tables[0].Topic)
	consumer.Env, consumer.Stderr = append(os.Environ(), "DATASPONGE_TOKEN="+lake.Token), t.Output()
	printed, err := consumer.Output()
	require.NoError(t, err)

	// Postgres reads Python's rows back into the table's own types. JSON travels as text, and so is parsed once more.
	rows := "[" + strings.Join(strings.Split(strings.TrimSpace(string(printed)), "\n"), ",") + "]"
	shop.Exec("CREATE SCHEMA python; CREATE TABLE python.orders AS SELECT * FROM json_populate_recordset(NULL::orders, $rows$" + rows + "$rows$);" +
		"UPDATE python.orders SET extra = (extra #>> '{}')::jsonb")
	require.Len(t, shop.Rows("TABLE public.orders"), 180)
	laketest.SameRows(t, shop.Rows("TABLE public.orders"), shop.Rows("TABLE python.orders"), "Python's copy")
}

func TestOwnConnectorFeedsAView(t *testing.T) {
	t.Parallel()
	notes := t.TempDir()
	lake := laketest.Serve(t)
	require.Contains(t, lake.Fails("source", "add", "notes", "folder://"+notes), "no connector reads folder://")
	lake.Program = laketest.Build(t, "docs/examples/connector")
	lake.Restart(syscall.SIGTERM)

	for name, content := range map[string]string{"milk": "TODO: buy", "done": "nothing"} {
		require.NoError(t, os.WriteFile(filepath.Join(notes, name), []byte(content), 0o600))
	}
	lake.OK("source", "add", "notes", "folder://"+notes)
	lake.OK("view", "create", "todo", "--wait", "--sql", "SELECT name FROM notes.files WHERE content LIKE '%TODO%'")
	require.Equal(t, []string{"milk"}, lake.Warehouse.Lines("TABLE views.todo"))
	require.NoError(t, os.Rename(filepath.Join(notes, "milk"), filepath.Join(notes, "bread")))
	lake.Wait()
	require.Equal(t, []string{"bread"}, lake.Warehouse.Lines("TABLE views.todo"))
	require.Empty(t, findings(t, lake))
}
