package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/demo"
)

func demoCommand(extensions Extensions) *cobra.Command {
	config := demo.Config{Extensions: extensions, Program: os.Args[0], Token: os.Getenv("DATASPONGE_TOKEN"), Out: os.Stdout, Log: os.Stderr}
	c := command("demo", "Show a throwaway lake at work on a made-up university", "datasponge demo\ndatasponge demo --for 30s",
		func(ctx context.Context, _ []string) error {
			if config.For < 0 {
				return usage("--for is negative")
			}
			return demo.Run(ctx, config)
		})
	c.Long = c.Short + ".\n\nIt captures three databases under generated traffic, adds open data and click events, and keeps views, a\n" +
		"business object, a route and a screen. It prints the address of its console. It needs Postgres to be\ninstalled but no Kafka, and keeps nothing."
	c.Flags().DurationVar(&config.For, "for", 0, "stop this long after the views are live (default at Ctrl-C)")
	c.Flags().StringVar(&config.Listen, "listen", "", "address of the console and the API (default "+client.DefaultAddress+", or a free port if that is taken)")
	return c
}
