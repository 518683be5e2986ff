package cli

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

func waitCommand() *cobra.Command {
	var timeout time.Duration
	c := reporting("wait [NAME...]", "Wait until the ledger and the views show all that the sources have committed",
		"datasponge wait\ndatasponge wait sales --timeout 2m",
		func(ctx context.Context, args []string) (api.Done, error) {
			if timeout < 0 {
				return api.Done{}, usage("--timeout is negative")
			}
			return api.Done{OK: true}, waitFor(ctx, api.Wait{Names: args, TimeoutSeconds: timeout.Seconds()})
		}, func(api.Done) {})
	c.Long = c.Short + ".\n\nA name is a source, a view, or a version such as sales_v2. With none, it waits for everything.\n" +
		"It fails at once, with the cause, if something cannot get there."
	c.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long (default never)")
	return c
}

// waitFor waits, and shows its progress.
func waitFor(ctx context.Context, request api.Wait) error {
	defer showProgress(ctx, func(ctx context.Context) (string, float64, error) {
		status, err := call[api.Status](ctx, http.MethodGet, "/status", nil)
		doing, share := progressOf(status)
		return doing, share, err
	})()
	_, err := call[api.Done](ctx, http.MethodPost, "/wait", request)
	return err
}

// progressOf names the work that a wait is most likely waiting for, and says how much of it is done.
func progressOf(status api.Status) (doing string, share float64) {
	var scanned, estimate int64
	for _, source := range status.Sources {
		for _, table := range source.Tables {
			scanned, estimate = scanned+table.Scanned, estimate+table.Estimate
			if table.Scanned > 0 {
				doing = fmt.Sprintf("Reading %s.%s (%d rows)", source.Name, table.Name, table.Scanned)
			}
		}
	}
	if doing != "" {
		return doing, float64(scanned) / float64(max(estimate, 1))
	}
	for _, view := range status.Views {
		if view.State == "loading" || view.State == "rebuilding" {
			return "Filling " + view.Table, view.Progress
		}
	}
	return "Catching up", 0
}
