// Package local runs a whole lake on one machine, with Kafka and Postgres as its children.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/node"
	"github.com/data-sponge/datasponge/deploy"
)

// KeepsNothing is what a lake on the in-process broker says of itself.
const KeepsNothing = "this lake is in memory and keeps nothing: its ledger, sources and views are gone when it stops"

// Config describes a lake on one machine.
type Config struct {
	// Config.Warehouse may be empty, and a Postgres is then started. In memory, Dir is not used.
	node.Config
	KafkaListen string
	InMemory    bool
	Progress    io.Writer
	Logger      *slog.Logger
	// Started, if set, is called once the API answers. Its ctx ends when the lake stops.
	Started func(ctx context.Context, servers Servers)
}

// Servers says where a running lake's servers are.
type Servers struct {
	Kafka string
	// Postgres is nil where the warehouse is the user's own.
	Postgres *deploy.Postgres
}

// WarehouseDatabase is the warehouse's database on the lake's own Postgres.
const WarehouseDatabase = "postgres"

type child interface {
	Start(context.Context) error
	Stop() error
	Done() <-chan struct{}
}

// Run starts the servers, and runs the node on them until ctx ends.
func Run(ctx context.Context, server *node.Node, config Config) (err error) {
	if config.InMemory {
		if config.Dir, err = os.MkdirTemp("", "datasponge-"); err != nil {
			return err
		}
		defer os.RemoveAll(config.Dir)
		config.Throwaway, config.Warnings = true, append(config.Warnings, KeepsNothing)
		fmt.Fprintln(config.Progress, "Note: "+KeepsNothing+".")
	}
	ctx, cancel := context.WithCancel(ctx)
	var servers Servers
	var kafkaErr, postgresErr error
	var starting, running sync.WaitGroup
	// The children outlive the node, which needs them to stop cleanly.
	nodeStopped := make(chan struct{})
	defer func() {
		cancel()
		close(nodeStopped)
		running.Wait()
	}()
	keep := func(name string, started child) {
		running.Go(func() {
			keepRunning(ctx, name, started, config.Logger)
			<-nodeStopped
			if err := started.Stop(); err != nil {
				config.Logger.Warn("cannot stop "+name, "error", err)
			}
		})
	}

	starting.Go(func() {
		if config.InMemory {
			var broker *deploy.MemoryKafka
			if broker, kafkaErr = deploy.StartMemoryKafka(config.KafkaListen); kafkaErr == nil {
				servers.Kafka = broker.Addr()
				running.Go(func() { <-nodeStopped; _ = broker.Stop() })
			}
			return
		}
		var broker *deploy.Kafka
		if broker, kafkaErr = deploy.StartKafka(ctx, deploy.KafkaOptions{Dir: filepath.Join(config.Dir, "kafka"), Listen: config.KafkaListen, Progress: config.Progress}); kafkaErr == nil {
			servers.Kafka = broker.Addr()
			keep("Kafka", broker)
		}
	})
	if config.Warehouse == "" {
		if servers.Postgres, postgresErr = deploy.StartPostgres(ctx, deploy.PostgresOptions{Dir: filepath.Join(config.Dir, "postgres"), Progress: config.Progress}); postgresErr == nil {
			config.Warehouse = servers.Postgres.URL(WarehouseDatabase)
			keep("Postgres", servers.Postgres)
		}
	}
	starting.Wait()
	if err := errors.Join(kafkaErr, postgresErr); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}

	config.Lake.Brokers, config.Lake.OneBroker, config.OwnsKey = []string{servers.Kafka}, true, true
	if config.Started != nil {
		config.Ready = func() { running.Go(func() { config.Started(ctx, servers) }) }
	}
	return server.Run(ctx, config.Config)
}

// keepRunning starts a child again whenever it dies, until ctx ends.
func keepRunning(ctx context.Context, name string, server child, logger *slog.Logger) {
	for {
		select {
		case <-server.Done():
		case <-ctx.Done():
			return
		}
		// Ctrl-C reaches the child too, and may get there first.
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
		logger.Warn(name + " has stopped, and is started again")
		if err := server.Start(ctx); err != nil && ctx.Err() == nil {
			logger.Error("cannot start "+name, "error", err)
		}
	}
}
