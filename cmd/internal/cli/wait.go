package cli

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

func waitCommand() *cobra.Command {
	var timeout time.Duration
	c := command("wait [NAME...]", "Wait until the ledger and the views show all that the sources have committed",
		"datasponge wait\ndatasponge wait sales --timeout 2m",
		func(ctx context.Context, args []string) error {
			if timeout < 0 {
				return usage("--timeout is negative")
			}
			return waitFor(ctx, api.Wait{Names: args, TimeoutSeconds: timeout.Seconds()})
		})
	c.Long = c.Short + ".\n\nA name is a source, a view, or a version such as sales_v2. With none, it waits for everything.\n" +
		"It fails at once, with the cause, if something cannot get there."
	c.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long (default never)")
	return c
}

// waitFor waits, and shows a progress bar if standard error is a terminal.
func waitFor(ctx context.Context, request api.Wait) error {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		watching, stop := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() { defer close(done); showProgress(watching) }()
		defer func() { stop(); <-done }()
	}
	_, err := call[api.Done](ctx, http.MethodPost, "/wait", request)
	return err
}

// newProgressBar starts a bar on standard error.
func newProgressBar() (show func(doing string, share float64), erase func()) {
	const steps = 1000
	bar := progressbar.NewOptions(steps+1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(30), progressbar.OptionSetPredictTime(false))
	return func(doing string, share float64) {
		bar.Describe(printable(doing, ""))
		_ = bar.Set(max(1, int(min(share, 1)*steps)))
	}, func() { _ = bar.Clear() }
}

func showProgress(ctx context.Context) {
	show, erase := newProgressBar()
	defer erase()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(300 * time.Millisecond):
		}
		if status, err := call[api.Status](ctx, http.MethodGet, "/status", nil); err == nil {
			show(progressOf(status))
		}
	}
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
