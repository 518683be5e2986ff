package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/streams"
)

func restoreCommand() *cobra.Command {
	var request streams.RestoreRequest
	c := reporting("restore", "Refill an empty lake from an archive",
		"datasponge restore --from s3://backups/lake\ndatasponge restore --from file:///var/lib/archive --until 2026-03-01T09:30:00Z",
		func(ctx context.Context, _ []string) (streams.Restored, error) {
			if request.From == "" {
				return streams.Restored{}, usage("name the archive with --from")
			}
			return restore(ctx, request)
		}, func(restored streams.Restored) { showRestored(restored, request.DryRun) })
	c.Long = c.Short + ".\n\nThe server reads the archive. Sources, views and schemas come back, the views load with no source at hand, and each\n" +
		"source is reconciled once it can be reached. If it is interrupted, run it again."
	c.Flags().StringVar(&request.From, "from", "", "the archive's URL, as the server sees it")
	c.Flags().Var(moment{&request.Until}, "until", "stop at the last consistent point up to this time, and leave the sources paused")
	c.Flags().BoolVar(&request.DryRun, "dry-run", false, "check every file of the archive, and change nothing; any lake can do this")
	return c
}

func restore(ctx context.Context, request streams.RestoreRequest) (streams.Restored, error) {
	show := func(string, float64) {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		var erase func()
		show, erase = newProgressBar()
		defer erase()
	}
	var last api.RestoreLine
	err := readLines(ctx, http.MethodPost, "/restore", request, func(line []byte, _ bool) error {
		err := json.Unmarshal(line, &last)
		show("Reading the archive", last.Progress)
		return err
	})
	if last.Result == nil {
		if err == nil {
			err = errors.New("the server's reply ended early; run the command again")
		}
		return streams.Restored{}, err
	}
	return *last.Result, nil
}

func showRestored(restored streams.Restored, dryRun bool) {
	what := count(int64(restored.Definitions), "definition") + " and " + count(restored.Records, "record")
	if dryRun {
		say("The archive is whole. A restore would read %s.", what)
	} else {
		say("Restored %s. The views are loading; `datasponge status` shows how far they are.", what)
	}
	if len(restored.Sources) > 0 {
		rows := [][]string{{"SOURCE", "TABLES", "AS OF"}}
		for _, source := range restored.Sources {
			at := "nothing was archived"
			if !source.Time.IsZero() {
				at = source.Time.Format(time.RFC3339)
			}
			rows = append(rows, []string{source.Name, count(int64(source.Tables), "table"), at})
		}
		say("")
		printTable(rows)
	}
	for _, note := range restored.Notes {
		say("Note: %s.", note)
	}
}
