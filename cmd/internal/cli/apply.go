package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/apply"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/lakefile"
)

// An outcome is a plan, with how far it got.
type outcome struct {
	apply.Plan
	DryRun bool `json:"dry_run"`
	// Failure says why the first step that is not done was not.
	Failure string `json:"failure,omitempty"`
}

func applyCommand() *cobra.Command {
	var request api.Application
	var timeout time.Duration
	c := reporting("apply", "Bring the lake to what a definitions file says",
		"datasponge apply --dry-run\ndatasponge apply -f lake/datasponge.yaml --prune",
		func(ctx context.Context, _ []string) (outcome, error) {
			if timeout < 0 {
				return outcome{}, usage("--timeout is negative")
			}
			document, err := gather(&request)
			if err != nil {
				return outcome{}, err
			}
			result := outcome{Plan: apply.NewPlan(document), DryRun: request.DryRun}
			if document.Unreadable {
				return result, nil
			}
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeoutCause(ctx, timeout, errors.New("the time ran out"))
				defer cancel()
			}
			err = result.follow(ctx, request)
			return result, err
		}, showOutcome, outcome.verdict)
	c.Long = c.Short + ".\n\nA file with an error applies nothing. ${VAR} in a source's values, or in the address of a warehouse, inlet or route, comes from this command's environment."
	c.Flags().StringVarP(&request.Name, "file", "f", lakefile.DefaultName, "the definitions file, or - for standard input")
	c.Flags().BoolVar(&request.DryRun, "dry-run", false, "check the file and print the plan, changing nothing")
	c.Flags().BoolVar(&request.Prune, "prune", false, "remove the sources, warehouses, views, versions, indexes, grants, inlets, routes and screens that the file lacks, and the same of each catalog section that it has")
	c.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, as on a version that is still loading (default never)")
	return c
}

// follow sends the request, and notes each step as it is done. So the steps are known even if the server is lost.
func (o *outcome) follow(ctx context.Context, request api.Application) error {
	body, err := client.FromEnvironment().Open(ctx, http.MethodPost, "/apply", request)
	if err != nil && len(o.Errors) > 0 {
		// The file's own errors are worth more than that there is no server to find others.
		return nil
	} else if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer body.Close()
	lines := json.NewDecoder(body)
	next := func() (progress api.Progress, err error) {
		if lines.Decode(&progress) != nil {
			return progress, cmp.Or(context.Cause(ctx), errors.New("the connection to the server was lost"))
		} else if progress.Error != "" {
			return progress, errors.New(progress.Error)
		}
		return progress, nil
	}
	first, err := next()
	if err != nil || first.Plan == nil {
		return cmp.Or(err, errors.New("the server sent no plan; check that DATASPONGE_URL names a Data Sponge server"))
	}
	if o.Plan = *first.Plan; o.DryRun {
		return nil
	}
	for i, step := range o.Steps {
		if step.Action == "promote" {
			fmt.Fprintf(os.Stderr, "Waiting for %s to catch up.\n", printable(step.Name, ""))
		}
		progress, err := next()
		if err != nil {
			o.Failure = err.Error()
			break
		}
		o.Steps[i].Done, o.Warnings = true, append(o.Warnings, progress.Warnings...)
	}
	return nil
}

func showOutcome(o outcome) {
	for _, step := range o.Steps {
		if step.Done || o.DryRun {
			say("%s", step)
		} else {
			say("%s (not done)", step)
		}
		for _, detail := range step.Details {
			say("    %s", printable(detail, ""))
		}
	}
	for _, warning := range o.Warnings {
		say("Warning: %s", warning)
	}
	switch changes := count(int64(len(o.Steps)), "change"); {
	case len(o.Errors) > 0 || o.Failure != "":
	case len(o.Steps) == 0:
		say("No changes.")
	case o.DryRun:
		say("Planned %s, and applied none.", changes)
	default:
		say("Applied %s.", changes)
	}
}

func (o outcome) verdict() error {
	if len(o.Errors) > 0 {
		message := fmt.Sprintf("nothing was applied, because of %s:", count(int64(len(o.Errors)), "error"))
		for _, problem := range o.Errors {
			message += "\n" + problem.String()
		}
		return errors.New(message)
	}
	if o.Failure == "" {
		return nil
	}
	done := slices.IndexFunc(o.Steps, func(step apply.Step) bool { return !step.Done })
	return fmt.Errorf("%s: %s\nIt stopped after %d of %s; run the command again to finish", o.Steps[done], o.Failure, done, count(int64(len(o.Steps)), "change"))
}
