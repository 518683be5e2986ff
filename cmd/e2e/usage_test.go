package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	t.Parallel()
	listing, entry := regexp.MustCompile(`(?s)\n(Available Commands|Run a lake):\n.*?\nFlags:`), regexp.MustCompile(`(?m)^  (\S+)`)
	var seen []string
	for queue := [][]string{nil}; len(queue) > 0; queue = queue[1:] {
		name := strings.Join(queue[0], " ")
		seen = append(seen, name)
		help := laketest.Run(t, nil, append(slices.Clone(queue[0]), "--help")...)
		require.Zero(t, help.Status, name)
		require.Regexp(t, `Examples:\n(  .*\n)*  .*datasponge `+name, help.Stdout)
		for _, child := range entry.FindAllStringSubmatch(listing.FindString(help.Stdout), -1) {
			// Cobra adds these two, with instructions of its own.
			if child[1] != "help" && child[1] != "completion" {
				queue = append(queue, append(slices.Clone(queue[0]), child[1]))
			}
		}
	}
	require.Subset(t, seen, []string{"dev", "serve", "demo", "source add", "view rebuild", "wait", "version"})
}

func testCompletionAndShow(t *testing.T, lake *laketest.Lake) {
	require.Equal(t, "sales\n:4\n", lake.OK("__complete", "view", "rebuild", "sa"))
	require.Equal(t, "locked\nshop\n:4\n", lake.OK("__complete", "source", "pause", ""))
	require.Contains(t, lake.OK("source", "show", "shop"), "shop.orders")
	require.Contains(t, lake.OK("route", "show", "busy"), "events.idle")
	require.Equal(t, laketest.Result{Stderr: "There are no policies; see `datasponge policy --help`.\n"}, lake.Run("policy", "list"))
}

func TestExitStatusesWithoutAServer(t *testing.T) {
	t.Parallel()
	nobody := laketest.FreeAddress(t)
	for _, c := range []struct {
		status        int
		command, says string
	}{
		{0, "version", ""},
		{0, "--version", ""},
		{1, "status", "datasponge dev"},
		{1, "view create sales --file missing.sql", "missing.sql"},
		{2, "stats", `did you mean "status"`},
		{2, "view craete", `did you mean "create"`},
		{2, "status --colour", "--colour"},
		{2, "source add shop", "URL is missing"},
		{2, "view create sales", "--sql or --file"},
		{2, "query SELECT 1", "quotes"},
		{2, "wait --timeout soon", "--timeout"},
		{2, "tail orders", "SOURCE.TABLE"},
		{2, "serve", "--kafka and --warehouse"},
		{2, "dev --broker rabbit", "kafka or memory"},
	} {
		t.Run(c.command, func(t *testing.T) {
			result := laketest.Run(t, []string{"DATASPONGE_URL=http://" + nobody}, strings.Fields(c.command)...)
			require.Equal(t, c.status, result.Status, result.Stderr)
			require.Contains(t, result.Stderr, c.says)
			require.Equal(t, c.status == 0, result.Stdout != "", "only results go to standard output")
		})
	}
}
