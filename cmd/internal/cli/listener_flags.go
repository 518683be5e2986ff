package cli

import (
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/node"
)

func addListenerFlags(flags *pflag.FlagSet, l *node.Listener) {
	flags.StringVar(&l.Address, "listen", client.DefaultAddress, "address of the API, the registry and the metrics")
	flags.StringVar(&l.CertFile, "tls-cert", "", "PEM file with the listener's certificate and its chain, read again when it is renewed")
	flags.StringVar(&l.KeyFile, "tls-key", "", "PEM file with the key of --tls-cert")
	flags.BoolVar(&l.PrivateMetrics, "private-metrics", false, "make /metrics need a reader's token")
	flags.IntVar(&l.Access.RequestRate, "rate-limit", access.DefaultRequestRate, "requests a second for each token, or 0 for no limit")
	flags.IntVar(&l.Access.FailureRate, "failure-limit", access.DefaultFailureRate, "requests a second with a wrong token for each address, or 0 for no limit")
}

func listen(l node.Listener, logger *slog.Logger) (*node.Node, error) {
	// A token that comes from a file often ends in a newline, which no header can carry.
	given := os.Getenv("DATASPONGE_TOKEN")
	switch l.Access.Token = strings.TrimSpace(given); {
	case given != "" && l.Access.Token == "":
		return nil, usage("DATASPONGE_TOKEN is blank; make one with `openssl rand -hex 16`")
	case (l.CertFile == "") != (l.KeyFile == ""):
		return nil, usage("--tls-cert and --tls-key go together; give both")
	case l.Access.RequestRate < 0 || l.Access.FailureRate < 0:
		return nil, usage("--rate-limit and --failure-limit cannot be negative; give 0 for no limit")
	}
	return node.Listen(l, logger)
}
