package chaos

import (
	"flag"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// The defaults are the short run of `make test`.
var (
	seedsFlag  = flag.String("seeds", "1", "the seeds, each of which gets a lake of its own")
	faultsFlag = flag.Int("faults", 8, "faults for each seed")
	kindsFlag  = flag.String("kinds", "node-kill,node-freeze-long,node-stop,disk-wipe,broker-kill,source-crash,warehouse-cut,promote", "the kinds of fault, or all")
	binaryFlag = flag.String("binary", "", "a build of ./tally to run in place of a fresh one")
	mountFlag  = flag.Bool("mount", true, "give each node a tmpfs to fill, if mounting is allowed")
)

func TestMain(m *testing.M) { laketest.Main(m) }

func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func TestChaos(t *testing.T) {
	deck, err := deckOf(words(*kindsFlag))
	require.NoError(t, err)
	require.NotEmpty(t, words(*seedsFlag), "give a seed")
	require.Positive(t, *faultsFlag, "give a number of faults")
	sums := newSummary()
	for _, word := range words(*seedsFlag) {
		seed, err := strconv.ParseUint(word, 10, 64)
		require.NoError(t, err, "a seed is a whole number")
		survived := t.Run("seed="+word, func(t *testing.T) {
			s := startSuite(t, seed, sums)
			for _, round := range plan(seed, deck, *faultsFlag) {
				s.play(round)
			}
			s.checkEnd()
		})
		if survived {
			sums.survived = append(sums.survived, word)
		}
	}
	t.Log(sums)
}

// play runs a round's faults side by side, and then requires all work to resume.
func (s *suite) play(round []fault) {
	owners := s.owners()
	var playing sync.WaitGroup
	free := s.nodes
	for _, f := range round {
		strike := &strike{suite: s, fault: f, alone: len(round) == 1}
		free = strike.aim(owners, free)
		s.spawn(&playing, func() {
			s.sleep(f.delay)
			s.sums.count(f.name)
			f.do(strike)
		})
	}
	playing.Wait()
	s.requireSound()
	healed := time.Now()
	s.awaitWork("the faults ended")
	s.note("all work goes on, %s after the faults ended", since(healed))
	s.sums.measure("the end of a round's faults", time.Since(healed))
}
