package console

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A rate is the average over rateWindow, or since the last look where that was earlier, but within rateMemory.
const (
	rateWindow = 10 * time.Second
	rateMemory = time.Minute
)

// rates turn the counters that pages have seen lately into rates.
type rates struct {
	mu      sync.Mutex
	samples map[string][]sample
	swept   time.Time
}

type sample struct {
	at    time.Time
	count int64
}

// of notes a counter's value. Its rate is not known until it has been seen for a second.
func (r *rates) of(name string, count int64, now time.Time) (perSecond float64, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isPast := func(s sample) bool { return now.Sub(s.at) > rateMemory }
	if r.samples == nil {
		r.samples = map[string][]sample{}
	} else if now.Sub(r.swept) > rateMemory {
		maps.DeleteFunc(r.samples, func(_ string, all []sample) bool { return isPast(all[len(all)-1]) })
		r.swept = now
	}
	kept := slices.DeleteFunc(r.samples[name], isPast)
	for len(kept) > 1 && now.Sub(kept[0].at) > rateWindow {
		kept = kept[1:]
	}
	if len(kept) > 0 && count < kept[len(kept)-1].count {
		kept = nil // the counter has started afresh
	}
	if len(kept) == 0 || now.Sub(kept[len(kept)-1].at) >= time.Second {
		kept = append(kept, sample{now, count})
	}
	r.samples[name] = kept
	if elapsed := now.Sub(kept[0].at); elapsed >= time.Second {
		return float64(count-kept[0].count) / elapsed.Seconds(), true
	}
	return 0, false
}
