package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/views"
)

func viewDiffCommand() *cobra.Command {
	var key columnList
	var samples uint
	var timeout time.Duration
	c := reporting("diff NAME FROM TO", "Compare two versions' columns and rows at the same checkpoint", "datasponge view diff sales 1 2 --key region",
		func(ctx context.Context, args []string) (diff views.Diff, err error) {
			if samples > api.MaxSamples || timeout <= 0 || timeout > time.Hour {
				return diff, usage("--samples may be %d at most, and --timeout must be over 0 and an hour at most", api.MaxSamples)
			}
			request := api.Comparison{Key: key, Samples: &samples, TimeoutSeconds: timeout.Seconds()}
			if request.From, err = parseVersion(args[1]); err != nil {
				return diff, err
			}
			if request.To, err = parseVersion(args[2]); err != nil {
				return diff, err
			}
			return call[views.Diff](ctx, http.MethodPost, "/views/"+url.PathEscape(args[0])+"/diff", request)
		}, showDiff, func(diff views.Diff) error {
			if diff.Equal {
				return nil
			}
			return errors.New("the versions differ")
		})
	c.Flags().Var(&key, "key", "columns that identify a row (default the shortest leading run that is unique)")
	c.Flags().UintVar(&samples, "samples", api.DefaultSamples, "rows to show of each kind of difference")
	c.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "how long the versions may take to reach one checkpoint")
	return c
}

func showDiff(diff views.Diff) {
	showColumnChanges(diff)
	switch key := strings.Join(diff.Key, ", "); {
	case diff.Equal:
		say("The versions have the same columns and rows.")
	case key == "":
		say("Key: none found, so a changed row counts as removed and added")
		say("Rows: %d added, %d removed", diff.Added.Count, diff.Removed.Count)
	default:
		if diff.KeyInferred {
			key += " (inferred; --key names another)"
		}
		say("Key: %s", key)
		say("Rows: %d added, %d removed, %d changed", diff.Added.Count, diff.Removed.Count, diff.Changed.Count)
	}
	showSamples(diff)
	for _, warning := range diff.Warnings {
		say("Warning: %s", warning)
	}
}

func showColumnChanges(diff views.Diff) {
	if added := diff.Columns.Added; len(added) > 0 {
		say("Columns added: %s", strings.Join(added, ", "))
	}
	if removed := diff.Columns.Removed; len(removed) > 0 {
		say("Columns removed: %s", strings.Join(removed, ", "))
	}
	for _, column := range diff.Columns.Retyped {
		say("Column retyped: %s, from %s to %s", column.Name, column.From, column.To)
	}
	if diff.Columns.Reordered {
		say("The columns are in another order.")
	}
}

func showSamples(diff views.Diff) {
	columns := diff.Columns.Shared
	rows := [][]string{append([]string{""}, columns...)}
	for _, sample := range slices.Concat(diff.Added.Samples, diff.Removed.Samples, diff.Changed.Samples) {
		kind, values := "changed", sample.After
		if len(sample.After) == 0 {
			kind, values = "removed", sample.Before
		} else if len(sample.Before) == 0 {
			kind = "added"
		}
		if sample.Copies > 1 {
			kind += fmt.Sprintf(" %d times", sample.Copies)
		}
		row := []string{kind}
		for i, value := range values {
			cell := sampleCell(value)
			if slices.Contains(sample.Differs, columns[i]) {
				cell = sampleCell(sample.Before[i]) + " -> " + cell
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	if len(rows) > 1 && len(columns) > 0 {
		say("")
		printTable(rows)
	}
}

// sampleCell quotes the values that could be taken for NULL or for one another.
func sampleCell(value *string) string {
	switch {
	case value == nil:
		return "NULL"
	case *value == "" || *value == "NULL" || *value != strings.TrimSpace(*value):
		return "'" + *value + "'"
	}
	return *value
}
