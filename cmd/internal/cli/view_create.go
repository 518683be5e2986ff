package cli

import (
	"context"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/views"
)

func viewCreateCommand() *cobra.Command {
	var request api.NewView
	var file string
	var events views.Events
	var indexes []string
	var wait bool
	c := reporting("create NAME", "Make a view, or its next version if it has other SQL or another warehouse",
		"datasponge view create sales --sql 'SELECT region, sum(total) FROM shop.orders GROUP BY region' --index region",
		func(ctx context.Context, args []string) (created api.CreatedView, err error) {
			if request.Name = args[0]; (request.SQL == "") == (file == "") {
				return created, usage("give the query with either --sql or --file")
			}
			if file != "" {
				if request.SQL, err = readText(file, maxSQLFile); err != nil {
					return created, fmt.Errorf("%w; check the path after --file", err)
				}
			}
			if !utf8.ValidString(request.SQL) {
				return created, fmt.Errorf("the query is not UTF-8; save it as UTF-8")
			}
			for _, index := range indexes {
				var columns columnList
				if columns.Set(index) != nil || len(columns) == 0 {
					return created, usage("--index %q is no list of columns; separate them with commas", index)
				}
				request.Indexes = append(request.Indexes, columns)
			}
			if events.Topic != "" {
				request.Events = &events
			} else if events.Name+events.Format != "" || events.OnlyNew {
				return created, usage("say where the events go, with --events TOPIC")
			}
			if created, err = call[api.CreatedView](ctx, http.MethodPost, "/views", request); err == nil && wait {
				created.Status, err = awaitView(ctx, created.Status)
			}
			return created, err
		}, showCreated)
	c.Flags().StringVar(&request.SQL, "sql", "", "the query, which names tables as SOURCE.TABLE")
	c.Flags().StringVar(&file, "file", "", "a file that holds the query, or - for standard input")
	c.Flags().StringArrayVar(&indexes, "index", nil, "columns of an index on the result; repeat the flag for more indexes")
	c.Flags().StringSliceVar(&request.Grants, "grant", nil, "warehouse roles that may read the view")
	c.Flags().StringVar(&request.TimeZone, "time-zone", "", "the zone that the query runs in (default UTC)")
	c.Flags().StringVar(&request.Warehouse, "warehouse", "", "the name of the warehouse to keep it in (default where the promoted version is)")
	c.Flags().StringVar(&request.Owner, "owner", "", "whom to ask about it")
	c.Flags().Var((*columnList)(&request.Key), "key", "the columns that identify a row")
	c.Flags().BoolVar(&request.Publish, "publish", false, "make the view's changes the ledger table views.NAME, with that key")
	c.Flags().BoolVar(&request.PerTransaction, "per-transaction", false, "publish each source transaction by itself, which is slower")
	c.Flags().StringVar(&events.Topic, "events", "", "publish, and send domain events to this `topic`; datasponge.yaml has more settings for them")
	c.Flags().StringVar(&events.Name, "event-name", "", "what one row is called in event types (default Order for orders)")
	c.Flags().StringVar(&events.Format, "event-format", "", "json or avro (default json)")
	c.Flags().BoolVar(&events.OnlyNew, "only-new", false, "send no event for the rows that exist already")
	c.Flags().BoolVar(&wait, "wait", false, "return once the view is loaded")
	return c
}

const defaultWarehouse = "default"

func showCreated(view api.CreatedView) {
	if view.Warehouse != defaultWarehouse {
		view.Table += " in warehouse " + view.Warehouse
	}
	switch {
	case !view.Created:
		say("%s has this query already.", view.Table)
	case view.Promoted:
		say("Created %s, with strategy %s. Read it as views.%s.", view.Table, view.Strategy, view.Name)
	default:
		say("Created %s, with strategy %s, beside the version that views.%s shows.", view.Table, view.Strategy, view.Name)
	}
	showPublishing(view.Status)
	showNotes(api.Status{Views: []views.Status{view.Status}})
}
