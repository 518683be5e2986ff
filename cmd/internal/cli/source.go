package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
)

func sourceCommand() *cobra.Command {
	return group("source", "Capture databases and files on the web into the ledger",
		sourceAddCommand(), sourceCheckCommand(), sourceListCommand(), showing("source", "Show a source's tables, and the mode of each", "shop", showSource), sourceUpdateCommand(),
		sourceActionCommand("pause", "Stop capturing a source"), sourceActionCommand("resume", "Capture a paused source again"),
		sourceResyncCommand(), sourceFetchCommand(), sourcePreviewCommand(), sourceRunsCommand(), sourceRemoveCommand())
}

func sourcePath(name string) string { return pathOf("source", name) }

func sourceAddCommand() *cobra.Command {
	var source api.NewSource
	var wait bool
	c := reporting("add NAME URL", "Check a source, register its tables and start capture",
		"datasponge source add shop postgres://reader:secret@db/shop --tables orders,customers\ndatasponge source add web https://example.org/courses.csv --key code --interval 6h",
		func(ctx context.Context, args []string) (api.AddedSource, error) {
			if source.Name, source.URL = args[0], args[1]; connectors.IsInlet(source.URL) {
				return addAsInlet(ctx, source)
			}
			added, err := call[api.AddedSource](ctx, http.MethodPost, "/sources", source)
			added.Status, err = sourceAfter(ctx, wait, added.Status, err)
			return added, err
		}, func(added api.AddedSource) {
			if connectors.IsInlet(source.URL) {
				say("This is a channel, so %s is an inlet, which `datasponge inlet` manages. SQL reads its events as events.%[1]s.", added.Name)
				return
			}
			showSource(added.Status)
			suggestPersonal(added.LikelyPersonal, "tag each that is with `datasponge catalog describe "+added.Name+".TABLE.COLUMN --tag personal`")
		})
	c.Flags().StringVar(&source.Owner, "owner", "", "whom to ask about its tables")
	c.Flags().Var((*nameList)(&source.Personal), "personal", "TABLE.COLUMN of the columns to tag as personal before a row is read")
	addSourceFlags(c, &source.SourceSettings)
	c.Flags().BoolVar(&wait, "wait", false, "return once the first load is done")
	return c
}

// A nameList splits at the commas outside double quotes, and keeps those quotes, as a CSV flag would not.
type nameList []string

var listedName = regexp.MustCompile(`(?:"[^"]*"|[^,])+`)

func (l *nameList) Set(text string) error {
	for _, name := range listedName.FindAllString(text, -1) {
		*l = append(*l, strings.TrimSpace(name))
	}
	return nil
}

func (l *nameList) String() string { return strings.Join(*l, ",") }
func (l *nameList) Type() string   { return "strings" }

func suggestPersonal(columns []string, cure string) {
	const shown = 20
	if more := len(columns) - shown; more > 0 {
		columns = append(columns[:shown], fmt.Sprintf("and %d more, which --json lists", more))
	}
	if len(columns) > 0 {
		say("\n-- These columns look personal: %s\n-- To put them under policies, %s.", printable(listed(columns), ""), cure)
	}
}

// sourceAfter waits for a source if asked to, and then returns its status anew.
func sourceAfter(ctx context.Context, wait bool, status connectors.Status, err error) (connectors.Status, error) {
	if err != nil || !wait {
		return status, err
	}
	if err := waitFor(ctx, api.Wait{Names: []string{status.Name}}); err != nil {
		return status, err
	}
	return call[connectors.Status](ctx, http.MethodGet, sourcePath(status.Name), nil)
}

func showSource(source connectors.Status) {
	say("Source %s is %s, with %s.", source.Name, source.State, count(int64(len(source.Tables)), "table"))
	rows := [][]string{{"TABLE", "MODE", "WHY"}}
	for _, table := range source.Tables {
		rows = append(rows, []string{source.Name + "." + table.Name, table.Mode, table.Why})
	}
	if len(rows) > 1 {
		printTable(rows)
	}
	showNotes(api.Status{Sources: []connectors.Status{source}})
}

func sourceCheckCommand() *cobra.Command {
	var settings api.SourceSettings
	c := reporting("check URL", "Tell how a source would be captured and what it lacks, changing nothing",
		"datasponge source check postgres://reader:secret@db/shop",
		func(ctx context.Context, args []string) (api.CheckedSource, error) {
			settings.URL = args[0]
			return call[api.CheckedSource](ctx, http.MethodPost, "/source-checks", settings)
		}, showVerdict, func(verdict api.CheckedSource) error {
			if !verdict.Ready {
				return errors.New("the source is not ready; do what is listed, and check again")
			}
			return nil
		})
	addSourceFlags(c, &settings)
	return c
}

func showVerdict(verdict api.CheckedSource) {
	rows := [][]string{{"TABLE", "KEY", "ROWS", "MODE", "WHY"}}
	for _, table := range verdict.Tables {
		rows = append(rows, []string{table.Name, strings.Join(table.Key, ","), fmt.Sprintf("~%d", table.Rows), table.Mode, table.Why})
	}
	printTable(rows)
	for _, finding := range verdict.Findings {
		label := "Optional, for log mode"
		if finding.Required {
			label = "Required"
		} else if finding.Need == "advice" {
			label = "Warning"
		}
		// A name with a line break must not escape the comment, as these lines get pasted.
		say("\n-- %s: %s\n%s", label, printable(finding.Cause, ""), finding.Cure)
	}
	suggestPersonal(verdict.LikelyPersonal, "name those that are after --personal when you add the source")
	if verdict.Ready {
		say("\nThe source is ready to add.")
	}
}

func sourceListCommand() *cobra.Command {
	return listing("source", "List the sources", func(sources []connectors.Status) {
		rows := [][]string{{"SOURCE", "STATE", "TABLES", "URL"}}
		for _, source := range sources {
			rows = append(rows, []string{source.Name, source.State, strconv.Itoa(len(source.Tables)), source.URL})
		}
		printTable(rows)
	})
}

func sourceUpdateCommand() *cobra.Command {
	var given api.SourceSettings
	var c *cobra.Command
	c = reporting("update NAME [URL]", "Change a source's address, password or options",
		"datasponge source update shop --interval 30s\ndatasponge source update shop postgres://reader:new-secret@db/shop",
		func(ctx context.Context, args []string) (connectors.Status, error) {
			present, err := call[connectors.Status](ctx, http.MethodGet, sourcePath(args[0]), nil)
			if err != nil {
				return present, err
			}
			settings := api.SourceSettings{Address: given.Address, Options: withChanges(c, present.Options, addOptionFlags)}
			// Either takes the other's place.
			if flags := c.Flags(); flags.Changed("schedule") && !flags.Changed("interval") {
				settings.Interval = ""
			} else if flags.Changed("interval") && !flags.Changed("schedule") {
				settings.Schedule, settings.ScheduleZone = "", ""
			}
			if len(args) > 1 {
				settings.URL = args[1]
			}
			return call[connectors.Status](ctx, http.MethodPut, sourcePath(args[0]), settings)
		}, showSource)
	addSourceFlags(c, &given)
	return c
}

func showSourceState(source connectors.Status) { say("Source %s is %s.", source.Name, source.State) }

func sourceActionCommand(verb, short string) *cobra.Command {
	return reporting(verb+" NAME", short, "datasponge source "+verb+" shop", func(ctx context.Context, args []string) (connectors.Status, error) {
		return call[connectors.Status](ctx, http.MethodPost, sourcePath(args[0])+"/"+verb, nil)
	}, showSourceState)
}

func sourceResyncCommand() *cobra.Command {
	var wait bool
	c := reporting("resync NAME [TABLE]", "Compare a source's tables with the ledger, and emit the differences",
		"datasponge source resync shop orders --wait",
		func(ctx context.Context, args []string) (connectors.Status, error) {
			query := url.Values{"table": args[1:]}
			status, err := call[connectors.Status](ctx, http.MethodPost, sourcePath(args[0])+"/resync?"+query.Encode(), nil)
			return sourceAfter(ctx, wait, status, err)
		}, showSourceState)
	c.Flags().BoolVar(&wait, "wait", false, "return once it is done")
	return c
}

func sourceRemoveCommand() *cobra.Command {
	var purge, force bool
	c := reporting("remove NAME", "Stop capture, drop the replication slot, and forget a source", "datasponge source remove shop",
		func(ctx context.Context, args []string) (api.Done, error) {
			return call[api.Done](ctx, http.MethodDelete, fmt.Sprintf("%s?purge=%t&force=%t", sourcePath(args[0]), purge, force), nil)
		}, func(api.Done) {
			if purge {
				say("The source and its topics are removed.")
			} else {
				say("The source is removed. Its topics stay, and adding it again goes on from them; --purge deletes them.")
			}
		})
	c.Flags().BoolVar(&purge, "purge", false, "delete its ledger topics too, for good")
	c.Flags().BoolVar(&force, "force", false, "go on even if the source cannot be reached to drop its replication slot")
	return c
}
