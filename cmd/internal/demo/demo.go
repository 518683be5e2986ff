// Package demo shows a throwaway lake at work on the databases of a made-up university.
//
// It drives the lake through the HTTP API alone, so a user can do all that it does.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/local"
	"github.com/data-sponge/datasponge/cmd/internal/node"
)

const anyPort = "127.0.0.1:0"

// Config describes one run of the demo.
type Config struct {
	// Listen is the API's address. Empty means the default one if that is free, and otherwise another.
	Listen string
	Token  string
	// For is how long the views are shown once they are live. Zero means until ctx ends.
	For time.Duration
	// Program is how the user's shell can run this binary.
	Program    string
	Extensions node.Extensions
	// Out gets the tour, and Log gets warnings.
	Out, Log io.Writer
}

// Run shows the demo, and leaves nothing behind. The end of ctx is no error.
func Run(ctx context.Context, config Config) error {
	screen := newScreen(config.Out)
	logger := slog.New(slog.NewTextHandler(screen.logTo(config.Log), &slog.HandlerOptions{Level: slog.LevelWarn}))
	listener := node.Listener{Address: cmp.Or(config.Listen, client.DefaultAddress), Access: access.Config{Token: config.Token, DemoToken: rand.Text()}}
	server, err := node.Listen(listener, logger)
	if err != nil && config.Listen == "" {
		listener.Address = anyPort
		server, err = node.Listen(listener, logger)
	}
	if err != nil {
		return err
	}
	defer server.Close()

	screen.say(bold("Data Sponge") + " at Fernhollow, a made-up distance university")
	lakeCtx, stop := context.WithCancel(ctx)
	defer stop()
	var tourErr error
	err = local.Run(lakeCtx, server, local.Config{
		Config: node.Config{Extensions: config.Extensions}, KafkaListen: anyPort, InMemory: true, Progress: screen, Logger: logger,
		Started: func(ctx context.Context, servers local.Servers) {
			defer stop()
			t := tour{Config: config, screen: screen, servers: servers, api: client.Client{URL: server.URL(), Token: listener.Access.DemoToken}}
			tourErr = t.run(ctx)
			screen.keepFrame()
			if tourErr != nil && endsSoon(ctx) {
				tourErr = nil
			}
		},
	})
	if err := errors.Join(err, tourErr); err != nil {
		return err
	}
	screen.say("", "The demo has stopped and removed its data. For a lake that keeps yours:", "  "+cyan(config.Program+" dev"))
	return nil
}

// endsSoon tells a stop from a failure: Ctrl-C reaches Postgres too, and may get there first.
func endsSoon(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	case <-time.After(500 * time.Millisecond):
		return false
	}
}

// A tour is the demo on a lake that is running.
type tour struct {
	Config
	screen  *screen
	servers local.Servers
	api     client.Client
	desk    *helpDesk
}

func (t tour) run(ctx context.Context) error {
	campus, err := foundUniversity(ctx, t.servers.Postgres)
	if err != nil {
		return err
	}
	defer campus.close()
	if t.desk, err = openHelpDesk(); err != nil {
		return err
	}
	defer t.desk.server.Close()

	work, ctx := errgroup.WithContext(ctx)
	shown := make(chan struct{})
	work.Go(func() error { return campus.live(ctx, shown) })
	work.Go(func() error {
		defer close(shown)
		if err := t.addSources(ctx, campus); err != nil {
			return err
		}
		if err := t.createViews(ctx); err != nil {
			return err
		}
		if err := t.importRegions(ctx); err != nil {
			return err
		}
		if err := t.applyDefinitions(ctx, t.desk.url); err != nil {
			return err
		}
		work.Go(func() error { t.click(ctx, shown); return nil })
		if err := t.fixPassRates(ctx); err != nil {
			return err
		}
		if err := t.wait(ctx); err != nil {
			return fmt.Errorf("load the views: %w", err)
		}
		t.suggest()
		return t.watch(ctx)
	})
	return work.Wait()
}
