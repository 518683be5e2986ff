package manager

import (
	"context"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/streams"
)

const tidyPace = time.Minute

// tidy frees the disk of the sources whose removal this node did not see, until ctx ends.
func (m *Manager) tidy(ctx context.Context) {
	for {
		// A disk that fails is the fault of the jobs that need it, and they report it.
		_ = m.rows.ForgetAllBut(ctx, append(m.Names(), streams.EventsSource))
		if !clock.Sleep(ctx, tidyPace) {
			return
		}
	}
}
