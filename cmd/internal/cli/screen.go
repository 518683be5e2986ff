package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
)

func screenCommand() *cobra.Command {
	return group("screen", "Find and remove the live displays that `apply` has made",
		listing("screen", "List the screens, with their addresses and the views that a token needs", showScreens),
		removing("screen", "Forget a screen", "campus", "The screen is removed."))
}

func showScreens(all []api.ListedScreen) {
	rows := [][]string{{"SCREEN", "TITLE", "ADDRESS", "VIEWS"}}
	for _, screen := range all {
		rows = append(rows, []string{screen.Name, screen.Title, strings.TrimRight(client.FromEnvironment().URL, "/") + "/screens/" + screen.Name, strings.Join(screen.Views, ",")})
	}
	printTable(rows)
}
