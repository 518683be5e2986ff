package cli

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/data-sponge/datasponge/cmd/internal/node"
	"github.com/data-sponge/datasponge/cmd/internal/redact"
)

// serverFlags are those that every server takes.
type serverFlags struct {
	node.Config
	listener            node.Listener
	logLevel, logFormat string
}

func (f *serverFlags) addTo(c *cobra.Command, folder string) {
	home, _ := os.UserHomeDir()
	flags := c.Flags()
	flags.StringVar(&f.Dir, "data", filepath.Join(home, ".datasponge", folder), "folder for this server's files")
	addListenerFlags(flags, &f.listener)
	flags.StringVar(&f.Warehouse, "warehouse", "", "URL of the Postgres that holds the views")
	flags.StringVar(&f.Lake.RegistryURL, "schema-registry", "", "URL of an outside schema registry, in place of the built-in one")
	flags.StringVar(&f.Lake.RegistryCAFile, "schema-registry-ca", "", "PEM file of the authorities that sign that registry's certificate (default the system's)")
	flags.StringVar(&f.Lake.ArchiveURL, "archive", "", "file:// or s3:// URL that gets every change, for history and restore")
	flags.DurationVar(&f.Lake.ArchiveInterval, "archive-interval", 0, "time between two copies to the archive, and so the most that a lost Kafka takes with it (default 1m)")
	flags.StringVar(&f.Lake.Node, "node", "", "a name of its own, which it keeps across restarts (default a random one, kept in --data)")
	flags.StringVar(&f.Lake.Prefix, "prefix", "", "put before every Kafka name, so that lakes can share a cluster")
	flags.IntVar(&f.Lake.Settings.Partitions, "partitions", 0, "partitions of each ledger topic, for a new lake (default 4)")
	flags.DurationVar(&f.Lake.Settings.CompactionLag, "compaction-lag", 0, "how long every change stays readable, for a new lake (default 168h)")
	flags.DurationVar(&f.Lake.Settings.TombstoneRetention, "tombstone-retention", 0, "how long a delete stays readable, for a new lake (default 720h)")
	flags.DurationVar(&f.VerifyEvery, "verify-every", 0, "verify each table and view this often, such as 24h (default never)")
	flags.DurationVar(&f.ViewTimeout, "view-timeout", 0, "longest that one statement of a view's load, batch, index, verify or diff may run (default 1h)")
	flags.StringVar(&f.EmbeddingModel, "embedding-model", "", "a Hugging Face model or a folder, whose sentence embeddings the catalog's search blends in")
	flags.StringSliceVar(&f.AllowAddresses, "allow-addresses", nil, "link-local or metadata addresses that HTTP sources and channels may reach, as IPs or CIDR ranges")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	c.Long += "\n\nEach flag has a variable, such as DATASPONGE_WAREHOUSE for --warehouse. DATASPONGE_TOKEN is the admin\n" +
		"token; with it set, every request needs a token. DATASPONGE_KEY encrypts stored passwords, and\n" +
		"DATASPONGE_OLD_KEYS opens those of earlier keys until `datasponge key rotate`."
	c.PreRunE = func(c *cobra.Command, _ []string) (err error) {
		c.Flags().VisitAll(func(flag *pflag.Flag) {
			variable := "DATASPONGE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			if value := os.Getenv(variable); value != "" && !flag.Changed && flag.Value.Set(value) != nil {
				err = usage("%s is no valid value for --%s", variable, flag.Name)
			}
		})
		return err
	}
}

// start checks the flags, and begins to listen.
func (f *serverFlags) start() (*node.Node, *slog.Logger, error) {
	settings := f.Lake.Settings
	if settings.Partitions < 0 || settings.Partitions > 1024 || settings.CompactionLag < 0 || settings.TombstoneRetention < 0 || f.Lake.ArchiveInterval < 0 {
		return nil, nil, usage("--partitions must be from 1 to 1024, and no duration may be negative")
	}
	if f.VerifyEvery != 0 && f.VerifyEvery < time.Second {
		return nil, nil, usage("--verify-every must be a second or more; write it like 24h")
	}
	if f.ViewTimeout != 0 && f.ViewTimeout < time.Second {
		return nil, nil, usage("--view-timeout must be a second or more; write it like 3h")
	}
	logger, err := newLogger(f.logLevel, f.logFormat)
	if err != nil {
		return nil, nil, err
	}
	f.Lake.Key, f.Lake.OldKeys = os.Getenv("DATASPONGE_KEY"), oldKeys()
	server, err := listen(f.listener, logger)
	return server, logger, err
}

func newLogger(levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, usage("there is no log level %q; use debug, info, warn or error", levelName)
	}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: redact.Attribute}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, usage("there is no log format %q; use text or json", format)
}
