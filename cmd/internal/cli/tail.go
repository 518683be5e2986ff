package cli

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

func tailCommand() *cobra.Command {
	var fromStart, once bool
	c := command("tail SOURCE.TABLE", "Print a table's changes as JSON lines", "datasponge tail shop.orders --from-start --once",
		func(ctx context.Context, args []string) error {
			if !strings.Contains(args[0], ".") {
				return usage("name the table with its source, as SOURCE.TABLE")
			}
			query := url.Values{"table": args, "from_start": {strconv.FormatBool(fromStart)}, "once": {strconv.FormatBool(once)}}
			err := printLines(ctx, "/changes?"+query.Encode())
			if ctx.Err() != nil && !once {
				return nil
			}
			return err
		})
	c.Flags().BoolVar(&fromStart, "from-start", false, "start at the oldest record, not at the present end")
	c.Flags().BoolVar(&once, "once", false, "stop at the present end")
	c.Flags().Bool("json", true, "print JSON, as it does anyway")
	return c
}
