package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// A summary adds up all the seeds of a run.
type summary struct {
	survived []string
	changes  int
	mounted  bool

	mu               sync.Mutex
	faults           map[string]int
	resumed          map[string][]time.Duration
	reads, stepsBack int
	longestRead      time.Duration
}

func newSummary() *summary {
	return &summary{faults: map[string]int{}, resumed: map[string][]time.Duration{}}
}

func (s *summary) count(kind string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[kind]++
}

func (s *summary) measure(event string, untilWork time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resumed[event] = append(s.resumed[event], untilWork)
}

func (s *summary) read(took time.Duration, steppedBack bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads, s.longestRead = s.reads+1, max(s.longestRead, took); steppedBack {
		s.stepsBack++
	}
}

func (s *summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "summary\nSeeds survived: %d of %d %v\n", len(s.survived), len(words(*seedsFlag)), s.survived)
	all := 0
	for _, kind := range slices.Sorted(maps.Keys(s.faults)) {
		fmt.Fprintf(&text, "%5d %s\n", s.faults[kind], kind)
		all += s.faults[kind]
	}
	fmt.Fprintf(&text, "%5d faults in all\n", all)
	if s.faults["disk-full"] > 0 {
		fmt.Fprintln(&text, "A full disk was", map[bool]string{true: "a full tmpfs", false: "a file size limit of 0"}[s.mounted])
	}
	fmt.Fprintf(&text, "Reads checked: %d, the longest taking %.1f s; %d stepped back at a promotion\n", s.reads, s.longestRead.Seconds(), s.stepsBack)
	fmt.Fprintf(&text, "Changes found once each, in the ledger and the archive: %d\n", s.changes)
	for _, event := range slices.Sorted(maps.Keys(s.resumed)) {
		times := slices.Sorted(slices.Values(s.resumed[event]))
		fmt.Fprintf(&text, "From %s until all work went on: median %.1f s, longest %.1f s, of %d\n",
			event, times[len(times)/2].Seconds(), slices.Max(times).Seconds(), len(times))
	}
	return text.String()
}
