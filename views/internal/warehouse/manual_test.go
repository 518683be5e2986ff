package warehouse

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManualGivesEachConstructsStrategy(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/sql.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?m)\\| `([^`]+)` \\| `(delta|keyed|full)` \\|$").FindAllStringSubmatch(string(page), -1)
	require.Greater(t, len(examples), 20)
	l := newLab(t, `CREATE TABLE orders (id integer PRIMARY KEY, customer integer, cents integer, placed timestamptz);
		CREATE TABLE customers (id integer PRIMARY KEY, region text)`)
	for _, example := range examples {
		p := l.planOf(strings.ReplaceAll(example[1], "shop.", "src."), l.tables())
		require.Equal(t, example[2], p.Strategy, "%s\n%s", example[1], p.Reason)
	}
}
