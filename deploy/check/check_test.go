package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/linter"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/stretchr/testify/require"
)

func TestDockerfile(t *testing.T) {
	file, err := os.Open("../docker/Dockerfile")
	require.NoError(t, err)
	defer file.Close()
	parsed, err := parser.Parse(file)
	require.NoError(t, err)
	require.Empty(t, parsed.Warnings)
	stages, _, err := instructions.Parse(parsed.AST, linter.New(&linter.Config{
		Warn: func(rule, _, _, message string, _ []parser.Range) { t.Errorf("%s: %s", rule, message) },
	}))
	require.NoError(t, err)

	user := "root"
	for _, command := range stages[len(stages)-1].Commands {
		if set, isUser := command.(*instructions.UserCommand); isUser {
			user = set.User
		}
	}
	require.Regexp(t, `^[1-9]\d*:[1-9]\d*$`, user)
}

func TestDashboard(t *testing.T) {
	content, err := os.ReadFile("../grafana/dashboard.json")
	require.NoError(t, err)
	plugins.RegisterDefaultPlugins()
	var board dashboard.Dashboard
	require.NoError(t, json.Unmarshal(content, &board))
	require.NoError(t, board.Validate())
	require.NotEmpty(t, board.Panels)

	// UnmarshalJSONStrict returns an error for every input, so an unknown field shows by being lost.
	understood, err := json.Marshal(board)
	require.NoError(t, err)
	var given, kept any
	require.NoError(t, errors.Join(json.Unmarshal(content, &given), json.Unmarshal(understood, &kept)))
	requireKept(t, "dashboard", given, kept)
}

func requireKept(t *testing.T, path string, given, kept any) {
	switch given := given.(type) {
	case map[string]any:
		fields, _ := kept.(map[string]any)
		for name, value := range given {
			requireKept(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := kept.([]any)
		require.Len(t, items, len(given), path)
		for i := range given {
			requireKept(t, fmt.Sprintf("%s[%d]", path, i), given[i], items[i])
		}
	default:
		require.Equal(t, given, kept, path)
	}
}
