package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/local"
)

func devCommand(extensions Extensions) *cobra.Command {
	var flags serverFlags
	flags.Extensions = extensions
	var kafkaListen, broker string
	c := command("dev", "Run a whole lake on this machine", "datasponge dev --data ./lake", func(ctx context.Context, _ []string) error {
		if broker != "kafka" && broker != "memory" {
			return usage("there is no broker %q; use kafka or memory", broker)
		}
		server, logger, err := flags.start()
		if err != nil {
			return err
		}
		defer server.Close()
		return local.Run(ctx, server, local.Config{
			Config: flags.Config, KafkaListen: kafkaListen, InMemory: broker == "memory", Progress: os.Stderr, Logger: logger,
			Started: func(_ context.Context, servers local.Servers) {
				fmt.Fprintf(os.Stderr, "\nConsole:    %s/\nAPI:        %[1]s\nKafka:      %[2]s\nRegistry:   %[1]s/registry\n", server.URL(), servers.Kafka)
				if servers.Postgres != nil {
					fmt.Fprintf(os.Stderr, "Warehouse:  %s\n", servers.Postgres.URL(local.WarehouseDatabase))
				}
				if broker == "kafka" {
					fmt.Fprintf(os.Stderr, "Data:       %s\n", flags.Dir)
				}
				fmt.Fprint(os.Stderr, "\nNext, open the console, or run: datasponge source add NAME postgres://user:password@host/database\n\n")
			},
		})
	})
	c.Long = c.Short + ". It starts Apache Kafka and, without --warehouse, Postgres,\nboth on loopback, and keeps their data in --data."
	c.Flags().StringVar(&kafkaListen, "kafka-listen", "127.0.0.1:9092", "address of the Kafka broker")
	c.Flags().StringVar(&broker, "broker", "kafka", "kafka, or memory for a throwaway broker that keeps nothing")
	flags.addTo(c, "dev")
	return c
}
