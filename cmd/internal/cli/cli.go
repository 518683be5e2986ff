// Package cli is the command line. Results go to standard output, and all else to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/build"
	"github.com/data-sponge/datasponge/cmd/internal/node"
	"github.com/data-sponge/datasponge/cmd/internal/redact"
)

// Extensions are what a user's own build adds.
type Extensions = node.Extensions

func init() {
	// Help lists commands in the order in which one needs them.
	cobra.EnableCommandSorting = false
}

// A failure is an error of a command that was used correctly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// A usageError is wrong usage that only the command itself can see.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Root returns the whole tree of commands.
func Root(extensions Extensions) *cobra.Command {
	root := group("datasponge", "Keep SQL views over your databases current, through a ledger on Kafka", versionCommand())
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run a lake", []*cobra.Command{demoCommand(extensions), devCommand(extensions), serveCommand(extensions)}},
		{"Bring data in", []*cobra.Command{sourceCommand(), importCommand(), streamCommand(), inletCommand()}},
		{"Work with it", []*cobra.Command{viewCommand(), queryCommand(), waitCommand(), catalogCommand(), tailCommand(), historyCommand(), applyCommand(), exportCommand()}},
		{"Send it on", []*cobra.Command{routeCommand(), appCommand(), screenCommand()}},
		{"Govern it", []*cobra.Command{entityCommand(), policyCommand(), tokenCommand(), auditCommand(), keyCommand()}},
		{"Keep it healthy", []*cobra.Command{statusCommand(), verifyCommand(), warehouseCommand(), recordCommand(), restoreCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, c := range section.commands {
			c.GroupID = section.title
			root.AddCommand(c)
			completeNames(c)
		}
	}
	root.Version = build.Version()
	root.SetVersionTemplate("datasponge {{.Version}}\n")
	root.Long = root.Short + ".\n\nClient commands find the server through DATASPONGE_URL and DATASPONGE_TOKEN.\nDATASPONGE_CA names the PEM file of a private authority that signed its certificate."
	root.Example = "  datasponge dev &\n  datasponge source add shop postgres://reader@db/shop\n" +
		"  datasponge view create sales --sql 'SELECT region, sum(total) FROM shop.orders GROUP BY region'"
	root.SilenceErrors, root.SilenceUsage = true, true
	return root
}

// Run runs a command line, and returns the exit status.
func Run(ctx context.Context, args []string, extensions Extensions) int {
	root := Root(extensions)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) {
		err = failure{errors.New("interrupted")}
	}
	fmt.Fprintln(os.Stderr, "Error:", printable(redact.Passwords(err.Error()), "\n"))
	if errors.As(err, new(failure)) && !errors.As(err, new(usageError)) {
		return 1
	}
	fmt.Fprintf(os.Stderr, "\nFor example:\n%s\n\nSee `%s --help`.\n", command.Example, command.CommandPath())
	return 2
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Example: commands[0].Example, SuggestionsMinimumDistance: 2, Args: cobra.ArbitraryArgs}
	parent.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return parent.Help()
		}
		if nearest := parent.SuggestionsFor(args[0]); len(nearest) > 0 {
			return usage("there is no command %q; did you mean %q?", args[0], nearest[0])
		}
		return usage("there is no command %q", args[0])
	}
	parent.AddCommand(commands...)
	return parent
}

// command returns a command whose arguments are the upper-case words of use. Those in brackets are optional.
func command(use, short, example string, run func(ctx context.Context, args []string) error) *cobra.Command {
	words := strings.Fields(use)[1:]
	required := len(words) - strings.Count(use, "[")
	return &cobra.Command{
		Use: use, Short: short, Example: "  " + strings.ReplaceAll(example, "\n", "\n  "),
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) < required:
				return usage("%s is missing", words[len(args)])
			case len(args) > len(words) && !strings.Contains(use, "..."):
				return usage("there are %d arguments where at most %d fit; put quotes around one that has spaces", len(args), len(words))
			case slices.Contains(args, ""):
				return usage("an argument is empty")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) error {
			if err := run(c.Context(), args); err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
