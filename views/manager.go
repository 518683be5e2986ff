// Package views keeps Postgres tables equal to SQL queries over the ledger.
//
// Rows and the offsets that produced them commit in one transaction, and only at points
// that a source's checkpoint calls consistent. All of it can be rebuilt from Kafka.
package views

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/stage"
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

// A Manager keeps a lake's views, and runs their processors on this node.
type Manager struct {
	lake      *streams.Lake
	warehouse *warehouse.Warehouse
	views     streams.Store[view]
	board     streams.Board[job.Report]
	metrics   *job.Metrics
	budget    stage.Budget
	alarm     job.Alarm
	// leftovers has the warnings of the last tidy.
	leftovers atomic.Pointer[[]string]
	// processors is the board of the jobs that run Go code, and code has that by the name of a version.
	processors   streams.Board[job.Report]
	code         map[string]*streams.Processor
	processorDir string
	// inputs caches inputsOf, by the id of a version.
	inputs sync.Map
}

// NewManager returns a manager even while the warehouse is away. Processors start with Run.
func NewManager(ctx context.Context, lake *streams.Lake, warehouseURL string, metrics prometheus.Registerer) (*Manager, error) {
	store, err := warehouse.Open(ctx, warehouseURL, newNode(lake))
	if err != nil {
		return nil, err
	}
	store.Predecessors = lake.Predecessors
	return &Manager{
		lake: lake, warehouse: store, metrics: job.NewMetrics(metrics),
		views: streams.NewStore[view](lake, "view"), board: streams.NewBoard[job.Report](lake, "view"),
		processors: streams.NewBoard[job.Report](lake, "processor"),
	}, nil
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

// Close ends the connections to the warehouse. Run must have returned.
func (m *Manager) Close() { m.warehouse.Close() }

// Ping fails, with the cause and the cure, unless the warehouse is ready. It sets up a new one.
// A warehouse that answers, and will not have us, is a *streams.Refusal.
func (m *Manager) Ping(ctx context.Context) error {
	return refused(warehouse.Diagnose(m.warehouse.Setup(ctx, m.lake.ID()), "--warehouse"))
}

// refused marks an error in the user's SQL as a refusal.
func refused(err error) error {
	if errors.As(err, new(*plan.Refusal)) {
		return streams.Refuse("%w", err)
	}
	return err
}
