// Command tally is datasponge with a Go processor that counts the chaos suite's transfers.
package main

import (
	"github.com/data-sponge/datasponge/cmd"
	"github.com/data-sponge/datasponge/streams"
)

// An entry is a transfer, with the payer's side as its key.
type entry struct{ Payer, Amount int64 }

type holding struct{ Branch, Balance int64 }

// A tally is both a key's state and its one row.
type tally struct{ Digit, Transfers, Amount, Balance int64 }

func main() {
	graph := streams.NewGraph[int64, tally]("tally", 1)
	// The log only grows, so nothing ever takes back a transfer that was counted twice.
	streams.Input(graph, "bank.transfers", func(e entry) int64 { return e.Payer % 10 }, func(sum *tally, _, added *entry) {
		sum.Transfers, sum.Amount = sum.Transfers+1, sum.Amount+added.Amount
	})
	streams.Input(graph, "bank.savings", func(h holding) int64 { return h.Branch }, func(sum *tally, old, now *holding) {
		if old != nil {
			sum.Balance -= old.Balance
		}
		if now != nil {
			sum.Balance += now.Balance
		}
	})
	cmd.Main(cmd.WithProcessor(streams.Output(graph, func(_ *streams.Scope, digit int64, sum tally) ([]tally, error) {
		sum.Digit = digit
		return []tally{sum}, nil
	})))
}
