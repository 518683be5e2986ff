package warehouse

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var queries = flag.Int("queries", 200, "queries in TestRandomQueries")

const (
	// A round is some queries that follow the same changes, in a database of their own.
	queriesPerRound = 20
	batchesPerRound = 6
)

// TestRandomQueries compares random queries with Postgres after each batch. No batch is run in full for
// its cost, and check fails one that is for an error, so no fallback can hide a wrong stage.
func TestRandomQueries(t *testing.T) {
	t.Parallel()
	randomRounds(t, *queries, 4, func(_ *lab, chance *rand.Rand) (*generator, func(*labView)) {
		return &generator{Rand: chance}, (*labView).check
	})
}

// randomRounds requires that fewer than one query in oneIn is full. prepare says, for each round, how to make queries and check them.
func randomRounds(t *testing.T, count, oneIn int, prepare func(*lab, *rand.Rand) (*generator, func(*labView))) {
	setup := readSections(t, "testdata/differential.sql")[0].sql
	var mu sync.Mutex
	strategies, reasons := map[string]int{}, map[string]int{}
	t.Cleanup(func() {
		t.Logf("strategies: %v; reasons for full: %v", strategies, reasons)
		total := strategies[Delta] + strategies[Keyed] + strategies[Full]
		require.Less(t, strategies[Full], max(total/oneIn, queriesPerRound/2), "most queries must run without full")
	})
	for round := range (count + queriesPerRound - 1) / queriesPerRound {
		t.Run(fmt.Sprintf("seed-%d-round-%d", *seed, round), func(t *testing.T) {
			t.Parallel()
			chance := rand.New(rand.NewPCG(*seed, uint64(round)))
			l := newLab(t, setup)
			l.exec("SET synchronous_commit = off; SET jit = off")
			random, check := prepare(l, chance)
			for range chance.IntN(8) {
				l.change(randomChanges(chance))
			}
			var views []*labView
			for i := range queriesPerRound {
				v := l.view(fmt.Sprintf("view%d", i), random.query(1+chance.IntN(2)))
				v.plan.program.limits = neverFull
				check(v)
				mu.Lock()
				if strategies[v.plan.Strategy]++; v.plan.Strategy == Full {
					reasons[v.plan.Reason]++
				}
				mu.Unlock()
				views = append(views, v)
			}
			for range batchesPerRound {
				for range 1 + chance.IntN(3) {
					l.change(randomChanges(chance))
				}
				for _, v := range views {
					check(v)
				}
			}
		})
	}
}
