package cli

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
)

func streamCommand() *cobra.Command {
	var settings connectors.StreamSettings
	set := reporting("set NAME", "Make an event stream, or replace its retention", "datasponge stream set clicks --retention 720h",
		func(ctx context.Context, args []string) (api.Done, error) {
			return call[api.Done](ctx, http.MethodPut, pathOf("stream", args[0]), settings)
		}, func(api.Done) { say("The stream keeps its events for %s.", cmp.Or(settings.Retention, "ever")) })
	set.Flags().StringVar(&settings.Retention, "retention", "", "how long an event is kept after it has arrived, such as 720h; for ever by default")
	return group("stream", "Keep the event streams that SQL reads as events.NAME", set,
		listing("stream", "List the event streams", func(all []connectors.StreamStatus) {
			showStreams(all)
			showNotes(api.Status{Streams: all})
		}),
		removing("stream", "Delete an event stream, with all its events", "clicks", "The stream and its events are deleted."))
}

func showStreams(all []connectors.StreamStatus) {
	rows := [][]string{{"STREAM", "STATE", "EVENTS", "RETENTION"}}
	for _, stream := range all {
		state := map[bool]string{true: "running", false: "held"}[stream.Fault == ""]
		rows = append(rows, []string{stream.Name, state, strconv.FormatInt(stream.Events, 10), cmp.Or(stream.Retention, "for ever")})
	}
	printTable(rows)
}
