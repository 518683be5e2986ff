package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
)

// A table that fell back to diff would pass its case, and prove nothing about the log.
// A case that means this to happen says so in a line "-- diffed: TABLE".
func TestPostgresLogCasesKeepTheirTablesInLogMode(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/cases/*.sql")
	require.NoError(t, err)
	lake, source := smallLake(t), laketest.NewDatabase(t)
	for _, path := range paths {
		c := readCase(t, path)
		if c.engine != "postgres" || !slices.Contains(c.modes, "log") {
			continue
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		source.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
		for i, step := range append([]step{{change: c.setup}}, c.steps...) {
			source.Exec(step.change)
			for _, table := range laketest.JSON[connectors.Verdict](lake, "source", "check", source.URL, "--mode", "log").Tables {
				if !strings.Contains(string(text), "\n-- diffed: "+table.Name+"\n") {
					require.Equal(t, "log", table.Mode, "%s, after %d changes: %s: %s", path, i, table.Name, table.Why)
				}
			}
		}
	}
}
