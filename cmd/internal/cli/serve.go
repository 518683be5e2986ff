package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func serveCommand(extensions Extensions) *cobra.Command {
	var flags serverFlags
	flags.Extensions = extensions
	c := command("serve", "Run a node on your own Kafka and Postgres",
		"datasponge serve --kafka kafka1:9092,kafka2:9092 --warehouse postgres://sponge@db/warehouse",
		func(ctx context.Context, _ []string) error {
			if len(flags.Lake.Brokers) == 0 || flags.Warehouse == "" {
				return usage("--kafka and --warehouse are both needed; `datasponge dev` starts its own")
			}
			server, _, err := flags.start()
			if err != nil {
				return err
			}
			defer server.Close()
			return server.Run(ctx, flags.Config)
		})
	c.Long = c.Short + ". It creates its topics and warehouse objects itself."
	c.Flags().StringSliceVar(&flags.Lake.Brokers, "kafka", nil, "Kafka brokers, as HOST:PORT")
	flags.addTo(c, "node")
	return c
}
