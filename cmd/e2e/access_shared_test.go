package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// declaring returns a file with one source or warehouse.
func declaring(t *testing.T, section, name string, address url.URL, password string) string {
	address.User = url.User(address.User.Username())
	return definitionsFile(t, fmt.Sprintf("%s:\n  %s:\n    url: %s\n    password: %s\n", section, name, &address, password))
}

// planOf leaves out the file's folder.
func planOf(lake *laketest.Lake, file string) string {
	result := lake.Run("apply", "--dry-run", "-f", file)
	return strings.ReplaceAll(fmt.Sprintln(result.Status, result.Stdout, result.Stderr), filepath.Dir(file), "")
}

func testPasswordGuesses(t *testing.T, lake *laketest.Lake, source *laketest.Database) {
	editor, address := withToken(lake, "guesser", "editor"), source.Reader()
	password, _ := address.User.Password()
	right, wrong := declaring(t, "sources", "locked", *address, password), declaring(t, "sources", "locked", *address, "wrong")
	lake.OK("apply", "-f", right)
	require.Contains(t, planOf(editor, right), "No changes.")

	// An expired password is refused in the same words as a wrong one.
	source.Exec("ALTER ROLE " + address.User.Username() + " VALID UNTIL '2000-01-01'")
	require.Contains(t, planOf(lake, right), "No changes.")
	require.Equal(t, planOf(editor, wrong), planOf(editor, right))
	source.Exec("ALTER ROLE " + address.User.Username() + " VALID UNTIL 'infinity'")
	lake.OK("source", "remove", "locked", "--purge")
}

func testWarehouseAccess(t *testing.T, lake *laketest.Lake) {
	_, address, password := newWarehouse(t)
	editor := withToken(lake, "mover", "editor")
	right, wrong := declaring(t, "warehouses", "far", *address, password), declaring(t, "warehouses", "far", *address, "wrong")
	require.Contains(t, planOf(editor, right), "needs the role admin")
	require.Equal(t, 1, editor.Run("apply", "-f", right).Status)
	require.Equal(t, []string{"apply far denied"}, storyOf(lake, "mover"))

	lake.OK("apply", "-f", right)
	require.Contains(t, planOf(lake, wrong), "password authentication failed")
	answer := planOf(editor, right)
	require.Contains(t, answer, "warehouse far keeps the password that it has")
	require.Equal(t, answer, planOf(editor, wrong))

	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(password), 0o600))
	lake.OK("warehouse", "update", "far", "--password-file", file)
	require.NoError(t, os.Remove(file))
	limited := withToken(lake, "onlooker", "reader", "--views", "sales")
	for _, endpoint := range []string{"GET /api/v1/status", "GET /api/v1/warehouses"} {
		require.Contains(t, ask(t, lake, endpoint, "").body, file)
		shown := ask(t, limited, endpoint, "").body
		require.Contains(t, shown, `"fault":"not ready"`)
		require.NotContains(t, shown, file)
	}
	lake.OK("warehouse", "remove", "far", "--force")
}

func testQueryTurns(t *testing.T, lake *laketest.Lake) {
	first, second := withToken(lake, "first", "reader"), withToken(lake, "second", "reader")
	locker := lake.Warehouse.For(t).Connect()
	_, err := locker.Exec(t.Context(), "BEGIN; LOCK views.margins")
	require.NoError(t, err)
	var ends []func() error
	block := func(holder *laketest.Lake) {
		query := holder.Command("query", "TABLE views.margins", "--timeout", "5m")
		require.NoError(t, query.Start())
		ends = append(ends, query.Wait)
	}
	awaitRefusal := func(holder *laketest.Lake, endpoint, body, refusal string) {
		laketest.Eventually(t, func(attempt require.TestingT) {
			got := ask(t, holder, "POST /api/v1"+endpoint, `{"timeout_seconds": 0.2, `+body+"}")
			require.Contains(attempt, got.body, refusal)
			require.NotContains(attempt, got.body, "--timeout")
		})
	}

	block(first)
	block(first)
	awaitRefusal(first, "/query", `"sql": "SELECT 1"`, "running another query")
	awaitRefusal(first, "/query", `"sql": "TABLE shop.orders"`, "running another query")
	awaitRefusal(first, "/views/sales/diff", `"from": 1, "to": 1`, "running another query")
	second.OK("query", "SELECT 1")
	block(second)
	awaitRefusal(lake, "/query", `"sql": "SELECT 1"`, "all query connections are busy")

	require.NoError(t, locker.Close(t.Context()))
	for _, end := range ends {
		require.NoError(t, end())
	}
}
