// Package node runs one server of a lake: capture, views and the listener.
package node

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/build"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// stopTimeout leaves time, within the 10 s that a stop may take, for a local Kafka and Postgres.
// Giving up on a job is as safe as a kill.
const stopTimeout = 4 * time.Second

// handOverTimeout leaves the other nodes most of the 5 s that a hand-over may take.
const handOverTimeout = 1500 * time.Millisecond

// archiveTimeout is how much longer a stop may take to complete the archive.
const archiveTimeout = 20 * time.Second

// Extensions are what a user's own build adds.
type Extensions struct {
	Connectors []connectors.Connector
	Processors []*streams.Processor
}

// Config is what a node needs beside its lake.
type Config struct {
	// Dir holds caches, the node's name and, unless Lake.Key is set, the lake's key.
	Dir       string
	Warehouse string
	Lake      streams.Config
	// OwnsKey is true where the key is meant to stay in Dir, so that status need not warn of it.
	OwnsKey bool
	// Throwaway is true for a lake that will not come back, and so must leave nothing in its sources.
	Throwaway bool
	Extensions
	// VerifyEvery is how often each table and view is verified, or 0 for never.
	VerifyEvery time.Duration
	// ViewTimeout bounds each statement of a view's load or batch, or is 0 for the default.
	ViewTimeout time.Duration
	// EmbeddingModel, if set, is a Hugging Face model or a folder, for the catalog's search.
	EmbeddingModel string
	// AllowAddresses are the link-local or metadata addresses that HTTP sources and channels may reach.
	AllowAddresses []string
	// Warnings are shown in every status.
	Warnings []string
	// Ready, if set, is called once the API answers.
	Ready func()
}

// Run joins the lake and works until ctx ends.
func (n *Node) Run(ctx context.Context, config Config) error {
	finished := make(chan error, 1)
	go func() { finished <- n.run(ctx, config) }()
	select {
	case err := <-finished:
		return err
	case <-ctx.Done():
	}
	n.front.notReady("the server is stopping")
	n.endRequests()
	patience := stopTimeout
	if config.Lake.ArchiveURL != "" {
		patience += archiveTimeout
	}
	select {
	case err := <-finished:
		if err != nil {
			n.logger.Debug("the start was cut short", "error", err)
		}
	case <-time.After(patience):
		n.logger.Warn("stopping without waiting for a server that does not answer; nothing is lost")
	}
	return nil
}

func (n *Node) run(ctx context.Context, config Config) error {
	config.Lake.Logger, config.Lake.Version = n.logger, build.Version()
	unlock, err := claimDir(&config)
	if err != nil {
		return err
	}
	defer unlock()
	lake, err := n.openLake(ctx, config.Lake)
	if lake == nil {
		return err
	}
	defer lake.Close()
	service := &api.Service{Lake: lake, Warnings: config.Warnings}
	if service.Sources, err = connectors.NewManager(lake, filepath.Join(config.Dir, "rows"), n.front.metrics, config.Connectors...); err != nil {
		return err
	}
	defer service.Sources.Close()
	if err := service.Sources.AllowAddresses(config.AllowAddresses); err != nil {
		return err
	}
	service.Events = connectors.NewEvents(lake, service.Sources, n.front.metrics)
	if service.Views, err = views.NewManager(ctx, lake, config.Warehouse, n.front.metrics); err != nil {
		return err
	}
	defer service.Views.Close()
	service.Views.SetTimeLimit(config.ViewTimeout)
	if service.Catalog, err = openCatalog(ctx, service, config); err != nil {
		return err
	}
	defer service.Catalog.Close()
	if err := n.addProcessors(ctx, service.Views, config); err != nil {
		return err
	}
	if err := n.checkWarehouse(ctx, service, config); err != nil {
		return err
	}

	// The archive does not wait for the views, where a user's own code may hang.
	var jobs, viewJobs sync.WaitGroup
	defer viewJobs.Wait()
	// Without this, a panic below would wait for the jobs for ever, and never be shown.
	ctx, stopJobs := context.WithCancel(ctx)
	defer stopJobs()
	jobs.Go(func() { service.Sources.Run(ctx) })
	jobs.Go(func() { service.Events.Run(afterInbox(ctx, service.Events)) })
	viewJobs.Go(func() { service.Views.Run(ctx) })
	jobs.Go(func() { lake.Archive().Run(ctx) })
	// A stop need not wait for it, as it stores nothing.
	go service.Catalog.Run(ctx)
	if config.VerifyEvery > 0 {
		jobs.Go(func() {
			lake.Own(ctx, "verify", func(ctx context.Context) { service.VerifyEvery(ctx, config.VerifyEvery) })
		})
	}
	n.front.metrics.MustRegister(gauges{service}, verifyGauges{service}, nodeGauges{lake}, topicGauge(lake))
	n.front.serve(service)
	n.logger.Info("ready", "url", n.URL(), "lake", lake.ID())
	if config.Ready != nil {
		config.Ready()
	}
	<-ctx.Done()
	handOver(lake, &jobs, &viewJobs)
	jobs.Wait()
	completing, cancel := context.WithTimeout(context.WithoutCancel(ctx), archiveTimeout)
	defer cancel()
	if err := lake.Archive().Complete(completing); err != nil {
		n.logger.Error("the archive lacks the last changes until the next start", "error", err)
	}
	if config.Throwaway {
		releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout/2)
		defer cancel()
		if err := service.Sources.Release(releasing); err != nil {
			n.logger.Error("a source will keep log until its slot is dropped", "error", err)
		}
	}
	return nil
}

// afterInbox returns a context that outlasts ctx until the ledger has every acknowledged event, so that the archive gets them.
// What it has no time for stays in Kafka for the next start.
func afterInbox(ctx context.Context, events *connectors.Events) context.Context {
	longer, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		defer stop()
		waiting, cancel := context.WithTimeout(longer, handOverTimeout/2)
		defer cancel()
		_ = events.Streams.Wait(waiting)
	})
	return longer
}

// handOver leaves the lake once the jobs have stopped. One that is slow to is fenced by its next owner.
func handOver(lake *streams.Lake, jobs ...*sync.WaitGroup) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for _, group := range jobs {
			group.Wait()
		}
	}()
	select {
	case <-stopped:
	case <-time.After(handOverTimeout):
	}
	lake.Leave()
}

// openLake waits for Kafka. It returns neither a lake nor an error if ctx ends first.
func (n *Node) openLake(ctx context.Context, config streams.Config) (*streams.Lake, error) {
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		lake, err := streams.Open(ctx, config)
		if err == nil || errors.Is(err, streams.ErrUnusable) {
			return lake, err
		}
		if ctx.Err() == nil {
			n.front.notReady(err.Error())
			n.logger.Warn("waiting for Kafka", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(pause):
		}
	}
}

// addProcessors outlasts a fault of Kafka, as opening the lake does.
func (n *Node) addProcessors(ctx context.Context, manager *views.Manager, config Config) error {
	for {
		err := manager.AddProcessors(ctx, filepath.Join(config.Dir, "processors"), config.Processors...)
		if err == nil || errors.As(err, new(*streams.Refusal)) {
			return err
		}
		n.logger.Warn("waiting for Kafka", "error", err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

// checkWarehouse refuses a wrong warehouse while there is nothing to capture.
// Once there is, capture must go on whatever the warehouse says. So must a lake that may be about to be restored.
func (n *Node) checkWarehouse(ctx context.Context, service *api.Service, config Config) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := service.Views.Ping(ctx)
	if errors.As(err, new(*streams.Refusal)) && len(service.Sources.Names()) == 0 && config.Lake.ArchiveURL == "" {
		return err
	}
	if err != nil {
		n.logger.Warn("views are held", "error", err)
	}
	return nil
}
