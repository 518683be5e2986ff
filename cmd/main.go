// Package cmd is the datasponge command: the server and its clients.
package cmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/data-sponge/datasponge/cmd/internal/cli"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
)

// An Option extends the command.
type Option func(*cli.Extensions)

// WithConnector lets the server capture one more kind of source. It goes before a built-in
// connector that has the same URL scheme.
func WithConnector(connector connectors.Connector) Option {
	return func(extensions *cli.Extensions) { extensions.Connectors = append(extensions.Connectors, connector) }
}

// WithProcessor lets the server run one version of a Go processor. The lake lists it as a view
// from the server's first start on.
func WithProcessor(processor *streams.Processor) Option {
	return func(extensions *cli.Extensions) { extensions.Processors = append(extensions.Processors, processor) }
}

// Main runs the command line, and exits: with 0 for success, 1 for a failure and 2 for wrong usage.
func Main(options ...Option) {
	var extensions cli.Extensions
	for _, option := range options {
		option(&extensions)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], extensions))
}
