package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// A NewWarehouse is a warehouse to add.
type NewWarehouse struct {
	Name string `json:"name"`
	streams.Address
}

// A WarehouseName is the path of a warehouse's routes.
type WarehouseName struct {
	Name string `path:"name"`
}

func (s *Service) warehouseRoutes(routes huma.API) {
	route(routes, readerLooks, "list-warehouses", "GET /warehouses", "List the warehouses, and what each keeps", s.listWarehouses)
	route(routes, adminEdits, "add-warehouse", "POST /warehouses", "Check a Postgres database, and let views be placed on it",
		func(ctx context.Context, in *struct{ Body NewWarehouse }) (views.Warehouse, error) {
			return s.Views.AddWarehouse(ctx, in.Body.Name, in.Body.Address)
		})
	route(routes, adminEdits, "update-warehouse", "PUT /warehouses/{name}", "Change a warehouse's address or password",
		func(ctx context.Context, in *struct {
			WarehouseName
			Body streams.Address
		}) (views.Warehouse, error) {
			return s.Views.UpdateWarehouse(ctx, in.Name, in.Body)
		})
	route(routes, adminEdits, "remove-warehouse", "DELETE /warehouses/{name}", "Forget a warehouse that keeps no view",
		func(ctx context.Context, in *struct {
			WarehouseName
			Force bool `query:"force" doc:"Forget its versions too, if none is promoted, and leave their tables"`
		}) (Done, error) {
			return Done{true}, s.Views.RemoveWarehouse(ctx, in.Name, in.Force)
		})
}

func (s *Service) listWarehouses(ctx context.Context, _ *struct{}) ([]views.Warehouse, error) {
	caller := access.CallerOf(ctx)
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	all := s.Views.Warehouses(ctx)
	for i, listed := range all {
		if caller.Limited() {
			visible := only(listed.Versions, func(version string) bool { return caller.HasView(version[:strings.LastIndex(version, "_v")]) })
			all[i] = views.Warehouse{Name: listed.Name, Versions: visible, Fault: plainFault(listed.Fault)}
		}
	}
	return all, nil
}

// warehouseVeto says why the caller's definitions file may not change a warehouse, if it may not.
func warehouseVeto(ctx context.Context) error {
	if caller := access.CallerOf(ctx); caller.Role != access.Admin {
		return fmt.Errorf("adding or changing a warehouse needs the role %s, and token %s has the role %s; ask an admin to do it", access.Admin, caller.Name, caller.Role)
	}
	return nil
}

// warehouseServers calls the default warehouse "warehouse", and the others "warehouse/<name>".
func (s *Service) warehouseServers(ctx context.Context) (servers []Server) {
	for _, listed := range s.Views.Warehouses(ctx) {
		servers = append(servers, Server{Name: "warehouse/" + listed.Name, Fault: listed.Fault})
	}
	servers[0].Name = "warehouse"
	return servers
}
