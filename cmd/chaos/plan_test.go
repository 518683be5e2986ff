package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A kind is one sort of fault.
type kind struct {
	name string
	// cards is how often it comes in one pass through the deck.
	cards int
	// uses is what it needs for itself. Two faults that use the same never share a round.
	uses string
	// process is true if it takes a node's process or disk, which then gets no other such fault in that round.
	process bool
	// do returns once the fault has ended.
	do func(*strike)
}

// A fault is a kind, and all that the seed decides about one use of it.
type fault struct {
	kind
	// delay is from the start of the round. hold is how long it lasts, unless its kind decides that.
	delay, hold time.Duration
	dice        [4]int
}

func deckOf(names []string) (deck []kind, err error) {
	all := kinds()
	if slices.Equal(names, []string{"all"}) {
		for _, k := range all {
			deck = append(deck, slices.Repeat([]kind{k}, k.cards)...)
		}
		return deck, nil
	}
	var known []string
	for _, k := range all {
		if known = append(known, k.name); slices.Contains(names, k.name) {
			deck = append(deck, k)
		}
	}
	if len(deck) == 0 || len(deck) != len(names) {
		return nil, fmt.Errorf("%v is no list of kinds; give all, or some of these, each once: %v", names, known)
	}
	return deck, nil
}

// plan deals rounds of up to three faults. It goes through a shuffled deck, so no kind is left out by chance.
// A longer plan starts with the faults of a shorter one.
func plan(seed uint64, deck []kind, count int) (rounds [][]fault) {
	random := rand.New(rand.NewPCG(seed, 0))
	var hand []kind
	for room := 0; count > 0; count, room, hand = count-1, room-1, hand[1:] {
		if len(hand) == 0 {
			hand = slices.Clone(deck)
			random.Shuffle(len(hand), func(i, j int) { hand[i], hand[j] = hand[j], hand[i] })
		}
		f := fault{kind: hand[0], delay: time.Duration(random.IntN(3000)) * time.Millisecond, hold: time.Duration(500+random.IntN(5500)) * time.Millisecond}
		for i := range f.dice {
			f.dice[i] = random.IntN(1 << 30)
		}
		if room == 0 || slices.ContainsFunc(rounds[len(rounds)-1], func(other fault) bool { return f.uses != "" && other.uses == f.uses }) {
			rounds, room, f.delay = append(rounds, nil), []int{2, 3, 3}[random.IntN(3)], f.delay/6
			// Only a takeover that has its round to itself can be timed.
			if f.uses == takeover && random.IntN(3) > 0 {
				room = 1
			}
		}
		rounds[len(rounds)-1] = append(rounds[len(rounds)-1], f)
	}
	return rounds
}

func TestPlanFollowsItsSeedAndLeavesOutNoKind(t *testing.T) {
	deck, err := deckOf([]string{"all"})
	require.NoError(t, err)
	describe := func(seed uint64, count int) (faults []string) {
		for i, round := range plan(seed, deck, count) {
			for _, f := range round {
				faults = append(faults, fmt.Sprint(i, f.name, f.delay, f.hold, f.dice))
			}
		}
		return faults
	}
	require.Equal(t, describe(1, 40), describe(1, 90)[:40])
	require.NotEqual(t, describe(1, 40), describe(2, 40))
	dealt := map[string]bool{}
	for _, f := range slices.Concat(plan(7, deck, 40)...) {
		dealt[f.name] = true
	}
	require.Len(t, dealt, len(kinds()))
}
