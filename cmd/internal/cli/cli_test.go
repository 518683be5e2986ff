package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandsAreAlike(t *testing.T) {
	// Each of these has one meaning in some commands, and another elsewhere.
	twoMeanings := []string{"from", "events", "schema", "tag", "for", "timeout", "limit"}
	types := map[string]string{}
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		for _, child := range c.Commands() {
			visit(child)
		}
		name := c.CommandPath()
		assert.Regexp(t, `^[A-Z].*[^.]$`, c.Short, name)
		if !c.HasSubCommands() && !slices.Contains([]string{"demo", "dev", "serve"}, c.Name()) {
			assert.NotNil(t, c.Flags().Lookup("json"), "%s has no --json", name)
		}
		c.Flags().VisitAll(func(flag *pflag.Flag) {
			assert.Regexp(t, `^[a-z]+(-[a-z0-9]+)*$`, flag.Name, name)
			assert.False(t, flag.Usage == "" || strings.HasSuffix(flag.Usage, "."), "the help of %s --%s", name, flag.Name)
			kind := strings.Replace(flag.Value.Type(), "stringSlice", "strings", 1)
			if first, seen := types[flag.Name]; seen && !slices.Contains(twoMeanings, flag.Name) && name != "datasponge tail" {
				assert.Equal(t, first, kind, "%s --%s", name, flag.Name)
			} else if name != "datasponge tail" {
				types[flag.Name] = kind
			}
		})
	}
	visit(Root(Extensions{}))
	require.Equal(t, "strings", types["key"])
}

func TestListsOfColumns(t *testing.T) {
	for text, want := range map[string][]string{
		`a, b`: {"a", "b"}, `"a,b",c`: {"a,b", "c"}, `"say ""hi""",x`: {`say "hi"`, "x"}, `price=numeric(8,2),n=text`: {"price=numeric(8,2)", "n=text"},
	} {
		var list columnList
		require.NoError(t, list.Set(text))
		assert.Equal(t, want, []string(list), text)
	}
	assert.Error(t, new(columnList).Set(`"open`))
}
