package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestViewThatReadsTheClockMovesWithNoChange(t *testing.T) {
	t.Parallel()
	lake, source := smallLake(t), laketest.NewDatabase(t, "CREATE TABLE offers (id int PRIMARY KEY, ends timestamptz); INSERT INTO offers VALUES (1, 'infinity')")
	lake.OK("source", "add", "shop", source.URL, "--mode", "log")
	lake.OK("view", "create", "open", "--wait", "--sql", "SELECT id FROM shop.offers WHERE ends > now()")
	lake.OK("view", "create", "over", "--wait", "--sql", "SELECT id FROM shop.offers WHERE ends <= now()")
	source.Exec("INSERT INTO offers VALUES (2, now() + interval '4 seconds')")
	lake.Wait()
	laketest.Eventually(t, func(t require.TestingT) {
		require.Equal(t, []string{"1", "2"}, lake.Warehouse.Lines("TABLE views.open UNION ALL TABLE views.over"))
		require.Equal(t, []string{"2"}, lake.Warehouse.Lines("TABLE views.over"))
	})
}
