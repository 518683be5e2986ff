package check

import (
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
	require.NoError(t, board.UnmarshalJSONStrict(content))
	require.NoError(t, board.Validate())
	require.NotEmpty(t, board.Panels)
}
