package cli

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

func queryCommand() *cobra.Command {
	var limit int
	var timeout time.Duration
	c := reporting("query SQL", "Run one SELECT on the views", "datasponge query 'SELECT * FROM views.sales ORDER BY region'",
		func(ctx context.Context, args []string) (api.Result, error) {
			return call[api.Result](ctx, http.MethodPost, "/query", api.Query{SQL: args[0], Limit: limit, TimeoutSeconds: timeout.Seconds()})
		}, showResult)
	c.Flags().IntVar(&limit, "limit", 1000, "most rows to print")
	c.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "how long the query may run")
	return c
}

func showResult(result api.Result) {
	rows := make([][]string, 1, len(result.Rows)+1)
	for _, column := range result.Columns {
		rows[0] = append(rows[0], column.Name)
	}
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			if row[i] = "NULL"; value != nil {
				row[i] = *value
			}
		}
		rows = append(rows, row)
	}
	printTable(rows)
	if result.Truncated {
		fmt.Fprintf(os.Stderr, "Only the first %s shown; raise --limit, or connect to the warehouse itself.\n", count(int64(len(result.Rows)), "row"))
	}
}
