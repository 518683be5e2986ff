package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/lakefile"
)

func exportCommand() *cobra.Command {
	var asJSON, schema bool
	c := command("export", "Print the lake's definitions as a file, with no secret",
		"datasponge export > datasponge.yaml\ndatasponge export --schema > datasponge.schema.json",
		func(ctx context.Context, _ []string) error {
			if schema {
				return printJSON(lakefile.Schema())
			}
			export, err := call[api.Export](ctx, http.MethodGet, "/export", nil)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(export.Definitions)
			}
			_, err = fmt.Print(export.YAML)
			return err
		})
	c.Flags().BoolVar(&asJSON, "json", false, "print the definitions as JSON, which apply reads too")
	c.Flags().BoolVar(&schema, "schema", false, "print the file's JSON Schema for editors, with no need of a server")
	return c
}
