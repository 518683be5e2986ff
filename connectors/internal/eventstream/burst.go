package eventstream

import (
	"context"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

const (
	// A burst has more than burstEvents in a glance, which is more than the keeper could take in that time.
	glance      = 20 * time.Millisecond
	burstEvents = 2000
	// longestWayGiven is for each time that the keeper falls behind.
	longestWayGiven = 2 * time.Second
)

// A burst is what the keeper knows of the events that its own node acknowledges.
type burst struct {
	lookedAt time.Time
	accepted int64
	wayGiven time.Duration
}

// giveWay leaves the cores to the senders of a burst, who are waiting. Its last event reaches the ledger no later for that.
func (k *keeper) giveWay(ctx context.Context) {
	if k.at.Offset+1 >= k.inboxEnd.Load() {
		k.wayGiven = 0
	}
	for since := time.Since(k.lookedAt); since >= glance; since = time.Since(k.lookedAt) {
		before := k.burst.accepted
		k.lookedAt, k.burst.accepted = time.Now(), k.eventsWritten.Load()
		if k.burst.accepted-before < burstEvents*int64(since/glance) || k.wayGiven >= longestWayGiven || !clock.Sleep(ctx, glance) {
			return
		}
		k.wayGiven += glance
	}
}
