package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/access"
)

func auditCommand() *cobra.Command {
	var filter access.Filter
	c := reporting("audit", "Show who changed what", "datasponge audit --since 24h\ndatasponge audit --subject sales --json",
		func(ctx context.Context, _ []string) ([]access.Entry, error) {
			query := url.Values{"token": {filter.Token}, "subject": {filter.Subject}, "before": {fmt.Sprint(filter.Before)}, "limit": {fmt.Sprint(filter.Limit)}}
			if !filter.Since.IsZero() {
				query.Set("since", filter.Since.Format(time.RFC3339Nano))
			}
			return call[[]access.Entry](ctx, http.MethodGet, "/audit?"+query.Encode(), nil)
		}, func(entries []access.Entry) {
			rows := [][]string{{"TIME", "TOKEN", "FROM", "ACTION", "SUBJECT", "OUTCOME", "DETAIL"}}
			for _, entry := range slices.Backward(entries) {
				rows = append(rows, []string{entry.Time.Format(time.RFC3339), entry.Token, entry.Address, entry.Action, entry.Subject, entry.Outcome, fmt.Sprintf("%.80s", entry.Detail)})
			}
			if printTable(rows); len(entries) == filter.Limit {
				fmt.Fprintf(os.Stderr, "For earlier entries, add --before %d.\n", entries[len(entries)-1].Number)
			}
		})
	c.Long = c.Short + ". The table ends with the newest entry; --json starts with it, and has each in full."
	c.Flags().StringVar(&filter.Token, "by", "", "only what the token of this name did")
	c.Flags().StringVar(&filter.Subject, "subject", "", "only what was done to this source, view, token or registry subject")
	c.Flags().Var(moment{&filter.Since}, "since", "only from this time on, or from this long ago")
	c.Flags().Int64Var(&filter.Before, "before", 0, "only entries with a lower number")
	c.Flags().IntVar(&filter.Limit, "limit", 100, "most entries to show, up to 10000")
	return c
}
