package cli

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/streams"
)

func recordCommand() *cobra.Command {
	setAside := reporting("set-aside TOPIC PARTITION OFFSET", "Pass over a record that cannot be decoded, and reconcile its table",
		"datasponge record set-aside shop.public.orders 2 1041",
		func(ctx context.Context, args []string) (streams.Aside, error) {
			partition, partitionErr := strconv.ParseUint(args[1], 10, 31)
			offset, offsetErr := strconv.ParseUint(args[2], 10, 63)
			if partitionErr != nil || offsetErr != nil {
				return streams.Aside{}, usage("the partition and the offset must be numbers; `datasponge status` prints the whole command")
			}
			return call[streams.Aside](ctx, http.MethodPost, "/set-aside", api.RecordPlace{Topic: args[0], Partition: int32(partition), Offset: int64(offset)})
		}, func(streams.Aside) {
			say("The record is set aside, and its table is being reconciled. `datasponge record list` keeps it on record.")
		})
	list := reporting("list", "List the records that were set aside", "datasponge record list",
		func(ctx context.Context, _ []string) ([]streams.Aside, error) {
			return call[[]streams.Aside](ctx, http.MethodGet, "/set-aside", nil)
		}, func(asides []streams.Aside) {
			rows := [][]string{{"TOPIC", "PARTITION", "OFFSET", "SET ASIDE", "CAUSE"}}
			for _, aside := range asides {
				rows = append(rows, []string{aside.Topic, fmt.Sprint(aside.Partition), fmt.Sprint(aside.Offset), aside.Time.Format(time.RFC3339), aside.Cause})
			}
			printTable(rows)
		})
	return group("record", "Deal with ledger records that cannot be decoded", setAside, list)
}
