package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/data-sponge/datasponge/streams"
)

func serveCommand(extensions Extensions) *cobra.Command {
	var flags serverFlags
	flags.Extensions = extensions
	security := &flags.Lake.Security
	c := command("serve", "Run a node on your own Kafka and Postgres",
		"datasponge serve --kafka kafka1:9092,kafka2:9092 --warehouse postgres://sponge@db/warehouse\n"+
			"datasponge serve --kafka kafka1:9093 --kafka-ca ca.pem --kafka-sasl SCRAM-SHA-512 --kafka-user sponge \\\n"+
			"  --kafka-password-file /run/secrets/kafka --warehouse postgres://sponge@db/warehouse",
		func(ctx context.Context, _ []string) error {
			if len(flags.Lake.Brokers) == 0 || flags.Warehouse == "" {
				return usage("--kafka and --warehouse are both needed; `datasponge dev` starts its own")
			}
			if strings.ContainsAny(strings.Join(flags.Lake.Brokers, ""), "@/?=") {
				return usage("--kafka takes only HOST:PORT; give a login with --kafka-sasl, --kafka-user and DATASPONGE_KAFKA_PASSWORD")
			}
			security.Password = os.Getenv("DATASPONGE_KAFKA_PASSWORD")
			if err := security.Check(); err != nil {
				return usage("%w", err)
			}
			if strings.EqualFold(security.Mechanism, "PLAIN") && !security.Encrypted() {
				flags.Warnings = append(flags.Warnings, "the Kafka password crosses the network in the clear; add --kafka-tls, or use SCRAM")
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
	addKafkaSecurity(c.Flags(), security)
	flags.addTo(c, "node")
	return c
}

// addKafkaSecurity has no flag for the password itself, since every user of a machine can read a command line.
func addKafkaSecurity(flags *pflag.FlagSet, security *streams.KafkaSecurity) {
	flags.BoolVar(&security.TLS, "kafka-tls", false, "reach Kafka over TLS; --kafka-ca and --kafka-cert imply it")
	flags.StringVar(&security.CAFile, "kafka-ca", "", "PEM file of the authorities that sign the brokers' certificates (default the system's)")
	flags.StringVar(&security.CertFile, "kafka-cert", "", "PEM file of this node's certificate, for mutual TLS")
	flags.StringVar(&security.KeyFile, "kafka-key", "", "PEM file of that certificate's key")
	flags.StringVar(&security.Mechanism, "kafka-sasl", "", "log in to Kafka by PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	flags.StringVar(&security.User, "kafka-user", "", "user of that login")
	flags.StringVar(&security.PasswordFile, "kafka-password-file", "", "file with that user's password, in place of DATASPONGE_KAFKA_PASSWORD")
}
