package cli

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/streams"
)

func statusCommand() *cobra.Command {
	var check bool
	c := reporting("status", "Show each source, table, view, route and node, with the cause and cure of any fault", "datasponge status --check",
		func(ctx context.Context, _ []string) (api.Status, error) {
			return call[api.Status](ctx, http.MethodGet, "/status", nil)
		}, showStatus, func(status api.Status) error {
			if check && !status.OK {
				return fmt.Errorf("the lake has %s", count(int64(len(status.Faults())), "fault"))
			}
			return nil
		})
	c.Flags().BoolVar(&check, "check", false, "exit with 1 if there is a fault")
	return c
}

func showStatus(status api.Status) {
	rows := [][]string{{"SOURCE", "STATE", "MODE", "ROWS", "LAG"}}
	for _, source := range status.Sources {
		rows = append(rows, []string{source.Name, source.State, "", "", ""})
		for _, table := range source.Tables {
			state, lag := table.State, ""
			if source.State != "running" && source.State != "loading" {
				state = source.State
			} else if table.Estimate > 0 {
				state += fmt.Sprintf(" %d%%", 100*table.Scanned/table.Estimate)
			}
			if !table.CurrentAt.IsZero() {
				lag = seconds(max(0, time.Since(table.CurrentAt).Truncate(time.Second).Seconds()))
			}
			rows = append(rows, []string{"  " + table.Name, state, table.Mode, strconv.FormatInt(table.Rows, 10), lag})
		}
	}
	if len(status.Sources) == 0 {
		say("There are no sources; add one with `datasponge source add`.")
	} else {
		printTable(rows)
	}
	showSection(status.Views, showViews)
	showSection(status.Streams, showStreams)
	showSection(status.Inlets, showInlets)
	showSection(status.Routes, showRoutes)
	showNodes(status.Nodes)
	if archive := status.Archive; archive.LagChanges > 0 {
		say("\nThe archive at %s is %s and up to %s behind.", archive.URL, count(archive.LagChanges, "change"), seconds(archive.LagSeconds))
	} else if archive.URL != "" && archive.Fault == "" {
		say("\nThe archive at %s is up to date.", archive.URL)
	}
	showVerified(status.Verified)
	showNotes(status)
}

func showSection[T any](all []T, show func([]T)) {
	if len(all) > 0 {
		say("")
		show(all)
	}
}

// showNodes says nothing of a lake that has one.
func showNodes(nodes []streams.Node) {
	if len(nodes) < 2 {
		return
	}
	rows := [][]string{{"NODE", "HOST", "VERSION", "PARTITIONS", "JOBS"}}
	for _, node := range nodes {
		partitions := 0
		for _, claims := range node.Partitions {
			partitions += len(claims)
		}
		rows = append(rows, []string{node.Name, node.Host, node.Version, strconv.Itoa(partitions), strings.Join(node.Jobs, " ")})
	}
	say("")
	printTable(rows)
}

func showVerified(checks []streams.Check) {
	if len(checks) == 0 {
		return
	}
	oldest, counts := time.Now(), map[string]int{}
	for _, check := range checks {
		if counts[check.State]++; check.Time.Before(oldest) {
			oldest = check.Time
		}
	}
	say("\nVerified in the last %s: %d equal, %d differing, %d unchecked", seconds(time.Since(oldest).Seconds()),
		counts[streams.CheckEqual]+counts[streams.CheckMended], counts[streams.CheckDiffers], counts[streams.CheckUnchecked])
}

// showNotes prints the warnings and the faults.
func showNotes(status api.Status) {
	var notes []string
	for _, warning := range status.AllWarnings() {
		notes = append(notes, "Warning: "+warning)
	}
	for _, fault := range status.Faults() {
		notes = append(notes, "Fault: "+fault)
	}
	if len(notes) > 0 {
		say("\n%s", strings.Join(notes, "\n"))
	}
}
