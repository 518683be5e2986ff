package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/build"
)

func versionCommand() *cobra.Command {
	return reporting("version", "Print this program's version", "datasponge version",
		func(context.Context, []string) (api.Version, error) {
			return api.Version{Version: build.Version()}, nil
		},
		func(version api.Version) { say("datasponge %s", version.Version) })
}
