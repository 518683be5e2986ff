package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

const pingTimeout = 3 * time.Second

// A Status is the state of a whole lake.
type Status struct {
	OK       bool                      `json:"ok" doc:"False if anything has a fault"`
	Servers  []Server                  `json:"servers"`
	Nodes    []streams.Node            `json:"nodes" doc:"Empty while Kafka cannot say"`
	Sources  []connectors.Status       `json:"sources"`
	Views    []views.Status            `json:"views"`
	Streams  []connectors.StreamStatus `json:"streams,omitempty"`
	Inlets   []connectors.InletStatus  `json:"inlets,omitempty"`
	Routes   []connectors.RouteStatus  `json:"routes,omitempty"`
	Archive  streams.ArchiveStatus     `json:"archive"`
	Verified []streams.Check           `json:"verified,omitempty" doc:"The last check of each table and version that has had one"`
	Warnings []string                  `json:"warnings,omitempty"`
}

// A Server is Kafka, the registry or a warehouse.
type Server struct {
	Name  string `json:"name"`
	Fault string `json:"fault,omitempty" doc:"The cause and the cure"`
}

func (s *Service) status(ctx context.Context) Status {
	nodes := make(chan []streams.Node)
	go func() { nodes <- s.nodes(ctx) }()
	topics := make(chan []string)
	go func() { topics <- s.Lake.TopicWarnings(ctx) }()
	status := Status{Servers: s.Servers(ctx), Nodes: <-nodes, Sources: s.Sources.List(), Views: s.Versions()}
	status.Warnings = slices.Concat(s.Warnings, s.Views.Warnings(), <-topics, s.Lake.KeyWarnings(status.Nodes))
	if fault := s.Lake.Membership(); fault != nil && len(status.Nodes) > 0 {
		status.Warnings = append(status.Warnings, fmt.Sprintf("node %s runs no jobs: %s", s.Lake.Node(), fault))
	}
	status.Streams, status.Inlets, status.Routes = s.Events.Streams.List(), s.Events.Inlets.List(), s.Events.Routes.List()
	status.Archive = s.Lake.Archive().Status()
	status.Verified = s.Checks()
	status.OK = len(status.Faults()) == 0
	return status
}

func (s *Service) nodes(ctx context.Context) []streams.Node {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	// The fault of Kafka says why there are none.
	nodes, err := s.Lake.Nodes(ctx)
	if err != nil {
		return []streams.Node{}
	}
	s.Lake.AddPartitions(ctx, nodes)
	return nodes
}

// Servers asks each server whether it is there.
func (s *Service) Servers(ctx context.Context) []Server {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	servers := []Server{{Name: "kafka"}, {Name: "registry"}}
	var warehouses []Server
	var pings sync.WaitGroup
	pings.Go(func() { warehouses = s.warehouseServers(ctx) })
	for i, ping := range []func(context.Context) error{s.Lake.Ping, s.Lake.Registry().Ping} {
		pings.Go(func() {
			if err := ping(ctx); err != nil {
				servers[i].Fault = err.Error()
			}
		})
	}
	pings.Wait()
	return append(servers, warehouses...)
}

// Versions returns the status of every version of every view.
func (s *Service) Versions() []views.Status { return s.withStaleness(s.Views.List()) }

// withStaleness marks the views that have all that the ledger has, while the ledger itself stands still.
func (s *Service) withStaleness(statuses []views.Status) []views.Status {
	sources := map[string]connectors.Status{}
	for _, source := range s.Sources.List() {
		sources[source.Name] = source
	}
	if all := s.Events.Streams.List(); len(all) > 0 && all[0].Fault != "" {
		sources[streams.EventsSource] = connectors.Status{Name: streams.EventsSource, State: "held"}
	}
	for i := range statuses {
		view := &statuses[i]
		for _, name := range slices.Sorted(maps.Keys(view.Inputs)) {
			for _, table := range sources[name].Tables {
				if view.PerTransaction && table.Mode != "log" && slices.Contains(view.Inputs[name], table.Name) {
					view.Warnings = append(slices.Clip(view.Warnings), fmt.Sprintf("table %s.%s is not captured from a log, so its transactions are unknown, and an event may cover several or a part of one", name, table.Name))
				}
			}
			if cause := standstill(sources[name], view.Inputs[name]); cause != "" {
				view.Warnings = append(slices.Clip(view.Warnings), cause+", so this view gets no changes from it")
				if view.State == "running" {
					view.State = "stale"
				}
			}
		}
	}
	return statuses
}

func standstill(source connectors.Status, tables []string) string {
	if source.State == "held" || source.State == "paused" {
		return fmt.Sprintf("source %s is %s", source.Name, source.State)
	}
	for _, table := range source.Tables {
		if table.Fault != "" && slices.Contains(tables, table.Name) {
			return fmt.Sprintf("table %s.%s is held", source.Name, table.Name)
		}
	}
	return ""
}
