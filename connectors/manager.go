package connectors

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/connectors/internal/capture"
	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/manager"
	"github.com/data-sponge/datasponge/connectors/internal/mysql"
	"github.com/data-sponge/datasponge/connectors/internal/postgres"
	"github.com/data-sponge/datasponge/connectors/internal/protect"
	"github.com/data-sponge/datasponge/streams"
)

type (
	// A Manager keeps a lake's sources, and runs their capture on this node.
	Manager = manager.Manager
	// An Address is how a user says where a source is.
	Address = definition.Address
	// Options say what to capture and how.
	Options = definition.Options
	// A Status is a source's definition, without its password, and its state.
	Status = manager.Status
	// A TableStatus is one table's part of a Status.
	TableStatus = capture.TableReport
	// A Verdict is what a check of a source found.
	Verdict = manager.Verdict
	// A Declaration is a source as a definitions file has it.
	Declaration = manager.Declaration
	// A Proposal is what it takes to make a source as it is declared.
	Proposal = manager.Proposal
	// Rules are all that policies ask of one source.
	Rules = protect.Rules
	// A Rule says what a policy does to one column.
	Rule = protect.Rule
)

// NewManager opens the row store in dir. own are connectors beside the built-in ones. Capture starts with Run.
func NewManager(lake *streams.Lake, dir string, metrics prometheus.Registerer, own ...Connector) (*Manager, error) {
	return manager.New(lake, dir, metrics, slices.Concat(own, []contract.Connector{postgres.Connector, mysql.Connector}))
}
