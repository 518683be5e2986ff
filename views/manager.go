package views

import (
	"context"
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/publish"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// Rows is the result of a query, as text.
type Rows = warehouse.Rows

// A view is the stored definition of a view.
type view struct {
	Name     string        `json:"name"`
	Promoted int           `json:"promoted"`
	Versions []job.Version `json:"versions"`
	// Last is the highest number given so far. Numbers are not used again.
	Last int `json:"last"`
}

func (v view) definitions() []job.Definition {
	definitions := make([]job.Definition, len(v.Versions))
	for i, version := range v.Versions {
		definitions[i] = job.Definition{View: v.Name, Promoted: version.Number == v.Promoted, Version: version}
	}
	return definitions
}

// home returns the warehouse of the promoted version, which is the one that has views.<name>.
func (v view) home() string {
	if promoted := v.version(v.Promoted); promoted != nil {
		return promoted.Warehouse
	}
	return ""
}

// A Manager keeps a lake's views, and runs their processors on this node.
type Manager struct {
	lake         *streams.Lake
	views        streams.Store[view]
	warehouses   streams.Store[storedWarehouse]
	publications streams.Store[publish.Publication]
	sites        *sites
	board        streams.Board[job.Report]
	metrics      *job.Metrics
	// processors is the board of the jobs that run Go code, and code has that by the name of a version.
	processors   streams.Board[job.Report]
	code         map[string]*streams.Processor
	processorDir string
	// inputs caches inputsOf, by the id of a version.
	inputs sync.Map
	// lineages has a knownLineage by the id of a version.
	lineages sync.Map
	admit    func(ctx context.Context, view string, lineage Lineage) error
}

// NewManager returns a manager even while the warehouse is away. warehouseURL is that of the default one.
// Processors start with Run.
func NewManager(ctx context.Context, lake *streams.Lake, warehouseURL string, metrics prometheus.Registerer) (*Manager, error) {
	m := &Manager{
		lake: lake, metrics: job.NewMetrics(metrics), publications: job.Publications(lake),
		views: streams.NewStore[view](lake, "view"), board: streams.NewBoard[job.Report](lake, "view"),
		processors: streams.NewBoard[job.Report](lake, "processor"), warehouses: streams.NewStore[storedWarehouse](lake, "warehouse"),
		sites: &sites{node: newNode(lake), defaultURL: warehouseURL, open: map[string]*site{}},
	}
	if _, err := m.site(ctx, ""); err != nil {
		return nil, err
	}
	return m, nil
}

func newNode(lake *streams.Lake) *warehouse.Node {
	return warehouse.NewNode(lake.ID(), lake.Node(), func(ctx context.Context) (names []string, err error) {
		nodes, err := lake.Nodes(ctx)
		for _, node := range nodes {
			names = append(names, node.Name)
		}
		return names, err
	})
}

// Close ends the connections to the warehouses. Run must have returned.
func (m *Manager) Close() { m.sites.close() }

// Ping fails, with the cause and the cure, unless the default warehouse is ready. It sets up a new one.
// A warehouse that answers, and will not have us, is a *streams.Refusal.
func (m *Manager) Ping(ctx context.Context) error { return m.ping(ctx, "") }

// refused marks an error in the user's SQL as a refusal.
func refused(err error) error {
	if errors.As(err, new(*plan.Refusal)) {
		return streams.Refuse("%w", err)
	}
	return err
}
