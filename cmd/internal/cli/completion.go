package cli

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completionTimeout keeps a server that is away from freezing the shell.
const completionTimeout = 2 * time.Second

// completeNames lets the shell offer the names that exist, to each of a kind's commands that takes one.
func completeNames(kind *cobra.Command) {
	if !slices.Contains([]string{"source", "view", "stream", "inlet", "route", "screen", "entity", "policy", "token", "warehouse"}, kind.Name()) {
		return
	}
	for _, c := range kind.Commands() {
		if !strings.Contains(c.Use, "NAME") || c.Name() == "add" {
			continue
		}
		c.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			ctx, cancel := context.WithTimeout(c.Context(), completionTimeout)
			defer cancel()
			// With no answer there is nothing to offer, and running the command tells why.
			all, _ := call[[]struct{ Name string }](ctx, http.MethodGet, "/"+plural(kind.Name()), nil)
			for _, one := range all {
				if strings.HasPrefix(one.Name, typed) {
					names = append(names, printable(one.Name, ""))
				}
			}
			return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
		}
	}
}
