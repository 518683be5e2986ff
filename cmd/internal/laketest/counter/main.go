// Command counter is datasponge with a counting Go processor, for tests. COUNTER_VERSIONS lists the versions that it has.
package main

import (
	"errors"
	"os"
	"strings"

	"github.com/data-sponge/datasponge/cmd"
	"github.com/data-sponge/datasponge/streams"
)

type order struct {
	Region string
	Cents  int64
}

type totals struct{ Orders, Cents int64 }

type sales struct {
	Region        string
	Orders, Cents int64
}

// counted sums the orders of each region. Version 2 counts each cent twice, and is kept in COUNTER_WAREHOUSE if that is set.
func counted(version int) *streams.Processor {
	graph := streams.NewGraph[string, totals]("counted", version)
	graph.Index("region")
	if version == 2 {
		graph.PlaceOn(os.Getenv("COUNTER_WAREHOUSE"))
	}
	streams.Input(graph, "shop.orders", func(o order) string { return o.Region }, func(sum *totals, before, after *order) {
		if before != nil {
			sum.Orders, sum.Cents = sum.Orders-1, sum.Cents-before.Cents
		}
		if after != nil {
			sum.Orders, sum.Cents = sum.Orders+1, sum.Cents+after.Cents
		}
	})
	return streams.Output(graph, func(_ *streams.Scope, region string, sum totals) ([]sales, error) {
		if sum.Cents < 0 {
			return nil, errors.New("the total is negative")
		}
		return []sales{{region, sum.Orders, int64(version) * sum.Cents}}, nil
	})
}

func main() {
	var options []cmd.Option
	for version, name := range []string{"1", "2"} {
		if strings.Contains(os.Getenv("COUNTER_VERSIONS"), name) {
			options = append(options, cmd.WithProcessor(counted(version+1)))
		}
	}
	cmd.Main(options...)
}
