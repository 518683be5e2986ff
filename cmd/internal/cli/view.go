package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/views"
)

func viewCommand() *cobra.Command {
	drop := viewOperation("drop", "Remove a view's tables and consumer groups", http.MethodDelete, "", "all", func(api.Done) { say("Dropped.") })
	drop.Aliases = []string{"remove"}
	return group("view", "Keep SQL queries over the ledger current in the warehouse",
		viewCreateCommand(),
		listing("view", "List every version of every view", showViews),
		viewOperation("show", "Show a view's versions, with their SQL", http.MethodGet, "", "all", showViewDetails),
		viewOperation("explain", "Tell how a view is kept current", http.MethodGet, "/explain", "the promoted one", showExplanation),
		viewDiffCommand(),
		viewPromoteCommand(),
		viewRebuildCommand(),
		viewUnpublishCommand(),
		viewOperation("pause", "Stop updating a view; readers keep its rows", http.MethodPost, "/pause", "all", showViewStates),
		viewOperation("resume", "Update a paused view again", http.MethodPost, "/resume", "all", showViewStates),
		drop)
}

func viewPath(name, action string, version uint) string {
	return fmt.Sprintf("/views/%s%s?version=%d", url.PathEscape(name), action, version)
}

// viewOperation returns a command that acts on one view, or with --version on one version of it.
func viewOperation[Result any](verb, short, method, action, byDefault string, show func(Result)) *cobra.Command {
	var version uint
	c := reporting(verb+" NAME", short, "datasponge view "+verb+" sales", func(ctx context.Context, args []string) (Result, error) {
		return call[Result](ctx, method, viewPath(args[0], action, version), nil)
	}, show)
	c.Flags().UintVar(&version, "version", 0, "the version's number (default "+byDefault+")")
	return c
}

func viewRebuildCommand() *cobra.Command {
	var version uint
	var wait bool
	c := reporting("rebuild NAME", "Reset a view's offsets and replay the ledger; readers keep their rows", "datasponge view rebuild sales --wait",
		func(ctx context.Context, args []string) ([]views.Status, error) {
			statuses, err := call[[]views.Status](ctx, http.MethodPost, viewPath(args[0], "/rebuild", version), nil)
			if err == nil && wait {
				statuses[0], err = awaitView(ctx, statuses[0])
			}
			return statuses, err
		}, func(statuses []views.Status) {
			if showViewStates(statuses); statuses[0].State == "paused" {
				say("The rebuild starts when it is resumed.")
			}
		})
	c.Flags().UintVar(&version, "version", 0, "the version's number (default the promoted one)")
	c.Flags().BoolVar(&wait, "wait", false, "return once it is done")
	return c
}

// awaitView waits for one version, and returns its status anew.
func awaitView(ctx context.Context, view views.Status) (views.Status, error) {
	if err := waitFor(ctx, api.Wait{Names: []string{view.Table}}); err != nil {
		return view, err
	}
	statuses, err := call[[]views.Status](ctx, http.MethodGet, viewPath(view.Name, "", uint(view.Version)), nil)
	if err != nil {
		return view, err
	}
	return statuses[0], nil
}

func showViewStates(statuses []views.Status) {
	for _, view := range statuses {
		say("%s is %s.", view.Table, view.State)
	}
	showNotes(api.Status{Views: statuses})
}

func showViews(statuses []views.Status) {
	rows := [][]string{{"VIEW", "VERSION", "STATE", "STRATEGY", "LAG"}}
	if slices.ContainsFunc(statuses, func(view views.Status) bool { return view.Warehouse != defaultWarehouse }) {
		rows[0] = append(rows[0], "WAREHOUSE")
	}
	for _, view := range statuses {
		version, state := fmt.Sprint(view.Version), view.State
		if view.Promoted {
			version += " (promoted)"
		}
		if state == "loading" || state == "rebuilding" {
			state += fmt.Sprintf(" %.0f%%", 100*view.Progress)
		}
		if view.Publishing != nil {
			state += ", publishing " + view.Publishing.State
		}
		lag := "none"
		if view.LagRecords > 0 {
			lag = count(view.LagRecords, "record") + ", " + seconds(view.LagSeconds)
		}
		rows = append(rows, []string{"views." + view.Name, version, state, view.Strategy, lag, view.Warehouse}[:len(rows[0])])
	}
	printTable(rows)
}

func showViewDetails(statuses []views.Status) {
	showViews(statuses)
	for _, view := range statuses {
		say("\n%s, kept by consumer group %s", view.Table, view.Group)
		for _, index := range view.Indexes {
			say("Index: %s", strings.Join(index, ", "))
		}
		if len(view.Grants) > 0 {
			say("Granted to: %s", strings.Join(view.Grants, ", "))
		}
		if showPublishing(view); view.TimeZone != "" {
			say("Time zone: %s", view.TimeZone)
		}
		say("%s", cmp.Or(strings.TrimSpace(strings.ReplaceAll(view.SQL, "\r\n", "\n")), "Its rows come from a Go processor."))
	}
	showNotes(api.Status{Views: statuses})
}

func showExplanation(explanation views.Explanation) {
	say("Strategy: %s\nReason: %s", explanation.Strategy, explanation.Reason)
	if explanation.Rewrite != "" {
		say("To avoid that: %s", explanation.Rewrite)
	}
	stages := [][]string{{"STAGE", "STRATEGY", "KEY", "DOES", "READS"}}
	for i, stage := range explanation.Stages {
		stages = append(stages, []string{fmt.Sprint(i + 1), stage.Strategy, stage.Key, stage.Does, strings.Join(stage.Reads, ", ")})
	}
	if len(explanation.Stages) > 0 {
		say("")
		printTable(stages)
	}
	say("")
	for _, table := range slices.Sorted(maps.Keys(explanation.Inputs)) {
		say("Reads: %s (%s)", table, strings.Join(explanation.Inputs[table], ", "))
	}
	if explanation.Compiled != "" {
		say("\nThe object is compiled to:\n%s", explanation.Compiled)
	}
	for _, warning := range explanation.Warnings {
		say("Warning: %s", warning)
	}
}
