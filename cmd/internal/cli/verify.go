package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/streams"
)

func verifyCommand() *cobra.Command {
	var repair bool
	c := reporting("verify [NAME...]", "Compare sources with the ledger, and the ledger with views",
		"datasponge verify\ndatasponge verify shop.orders sales --repair",
		func(ctx context.Context, args []string) (api.Verification, error) {
			defer showProgress(ctx, func(ctx context.Context) (string, float64, error) {
				progress, err := call[api.VerifyProgress](ctx, http.MethodGet, "/verify/progress", nil)
				return progress.Doing, progress.Share, err
			})()
			return call[api.Verification](ctx, http.MethodPost, "/verify", api.Verify{Names: args, Repair: repair})
		}, showVerification, func(result api.Verification) error { return verdictOn(result, repair) })
	c.Long = c.Short + ".\n\nA name is a source, a table such as shop.orders, a view, or a version such as sales_v2. With none, it checks\n" +
		"everything. Writes may go on meanwhile. It exits with 1 if anything differs or could not be checked."
	c.Flags().BoolVar(&repair, "repair", false, "mend the rows that differ, and check again")
	return c
}

func verdictOn(result api.Verification, repaired bool) error {
	subjects := map[string][]string{}
	for _, check := range result.Checks {
		subjects[check.State] = append(subjects[check.State], check.Subject)
	}
	listed := func(state string) string {
		const most = 5
		if names := subjects[state]; len(names) > most {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
		}
		return strings.Join(subjects[state], ", ")
	}
	var err error
	if differing := listed(streams.CheckDiffers); differing != "" && repaired {
		err = fmt.Errorf("rows still differ in %s", differing)
	} else if differing != "" {
		err = fmt.Errorf("rows differ in %s; add --repair to mend them", differing)
	}
	if unchecked := listed(streams.CheckUnchecked); unchecked != "" {
		err = errors.Join(err, fmt.Errorf("%s could not be checked", unchecked))
	}
	return err
}

func showVerification(result api.Verification) {
	if len(result.Checks) == 0 {
		say("There is nothing to verify.")
		return
	}
	rows := [][]string{{"NAME", "RESULT", "ROWS"}}
	for _, check := range result.Checks {
		counted := strconv.FormatInt(check.Rows, 10)
		if check.Fault != "" {
			counted = ""
		}
		rows = append(rows, []string{check.Subject, check.State, counted})
	}
	printTable(rows)
	for _, check := range result.Checks {
		if len(check.Differences)+len(check.Mended)+len(check.Notes) > 0 || check.Fault != "" {
			say("\n%s", check.Subject)
		}
		showDifferences("Mended", check.Mended)
		showDifferences("Differs", check.Differences)
		if check.Fault != "" {
			say("  Fault: %s", check.Fault)
		}
		for _, note := range check.Notes {
			say("  Note: %s", note)
		}
	}
}

func showDifferences(heading string, differences []streams.Difference) {
	for _, difference := range differences {
		say("  %s in the %s", heading, difference)
		var rows [][]string
		for _, sample := range difference.Samples {
			rows = append(rows, []string{"    " + sample.Kind, sample.Key, sample.Detail})
		}
		printTable(rows)
	}
}
