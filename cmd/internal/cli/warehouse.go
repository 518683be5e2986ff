package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

func warehouseCommand() *cobra.Command {
	return group("warehouse", "Keep views in more than one Postgres",
		warehouseAddCommand(),
		listing("warehouse", "List the warehouses", showWarehouses),
		warehouseUpdateCommand(), warehouseRemoveCommand())
}

func warehousePath(name string) string { return "/warehouses/" + url.PathEscape(name) }

func warehouseAddCommand() *cobra.Command {
	var added api.NewWarehouse
	c := reporting("add NAME URL", "Check a Postgres database, and let views be placed on it",
		"datasponge warehouse add finance postgres://sponge:secret@db2/finance",
		func(ctx context.Context, args []string) (views.Warehouse, error) {
			added.Name, added.URL = args[0], args[1]
			return call[views.Warehouse](ctx, http.MethodPost, "/warehouses", added)
		}, func(warehouse views.Warehouse) {
			say("Warehouse %s is ready. Place a view on it with `datasponge view create NAME --warehouse %[1]s`.", warehouse.Name)
		})
	addPasswordFlags(c, &added.Address)
	return c
}

func warehouseUpdateCommand() *cobra.Command {
	var address streams.Address
	c := reporting("update NAME [URL]", "Change a warehouse's address or password",
		"datasponge warehouse update finance postgres://sponge:new-secret@db2/finance\ndatasponge warehouse update finance --password-env FINANCE_PASSWORD",
		func(ctx context.Context, args []string) (views.Warehouse, error) {
			if len(args) > 1 {
				address.URL = args[1]
			}
			return call[views.Warehouse](ctx, http.MethodPut, warehousePath(args[0]), address)
		}, func(warehouse views.Warehouse) {
			say("Warehouse %s is ready, at %s.", warehouse.Name, warehouse.URL)
			showNotes(api.Status{Warnings: warehouse.Warnings})
		})
	addPasswordFlags(c, &address)
	return c
}

func warehouseRemoveCommand() *cobra.Command {
	var force bool
	c := reporting("remove NAME", "Forget a warehouse that keeps no view", "datasponge warehouse remove finance",
		func(ctx context.Context, args []string) (api.Done, error) {
			return call[api.Done](ctx, http.MethodDelete, fmt.Sprintf("%s?force=%t", warehousePath(args[0]), force), nil)
		}, func(api.Done) {
			say("The warehouse is removed. Its database is left as it is, and nothing in it is updated any more.")
		})
	c.Flags().BoolVar(&force, "force", false, "for a database that is gone for good: forget its versions too, if none is promoted")
	return c
}

func showWarehouses(warehouses []views.Warehouse) {
	rows := [][]string{{"WAREHOUSE", "STATE", "VERSIONS", "URL"}}
	var notes api.Status
	for _, warehouse := range warehouses {
		state := "ready"
		if warehouse.Fault != "" {
			state, notes.Servers = "held", append(notes.Servers, api.Server{Name: warehouse.Name, Fault: warehouse.Fault})
		}
		rows = append(rows, []string{warehouse.Name, state, strconv.Itoa(len(warehouse.Versions)), cmp.Or(warehouse.URL, "(not shown)")})
	}
	printTable(rows)
	showNotes(notes)
}
