package access

import (
	"context"
	"sync"
	"time"
)

const (
	// heartbeat is the longest rest between two rounds, and strangerPace the shortest for tokens that are not known.
	heartbeat    = 2 * time.Second
	strangerPace = 100 * time.Millisecond
	// readPatience is how long a read waits for a round.
	readPatience  = time.Second
	kafkaPatience = 15 * time.Second
)

// A mirror catches up with the lake's definitions in rounds, one at a time, which all who wait share.
type mirror struct {
	sync func(context.Context) error
	// A signal on urgent starts a round at once, and one on paced after strangerPace.
	urgent, paced chan struct{}

	mu   sync.Mutex
	next *round
	// heard is the start of the last round that succeeded.
	heard time.Time
	// lagging is true from when a round fails, or a read gives up on one, until one succeeds.
	lagging bool
}

type round struct {
	done chan struct{}
	err  error
}

// newMirror takes it that the lake was read just now.
func newMirror(sync func(context.Context) error) *mirror {
	return &mirror{sync: sync, urgent: make(chan struct{}, 1), paced: make(chan struct{}, 1), next: &round{done: make(chan struct{})}, heard: time.Now()}
}

func (m *mirror) run(ctx context.Context) {
	for ctx.Err() == nil {
		rested := time.After(strangerPace)
		select {
		case <-m.urgent:
		case <-m.paced:
			select {
			case <-m.urgent:
			case <-rested:
			}
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return
		}
		m.runRound(ctx)
	}
}

func (m *mirror) runRound(ctx context.Context) {
	m.mu.Lock()
	current, started := m.next, time.Now()
	m.next = &round{done: make(chan struct{})}
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	current.err = m.sync(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lagging = current.err != nil; !m.lagging {
		m.heard = started
	}
	close(current.done)
}

// ask returns a round that starts after the call.
func (m *mirror) ask(signal chan struct{}) (next *round, lagging bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case signal <- struct{}{}:
	default:
	}
	return m.next, m.lagging
}

// catchUp returns once this node has all that was stored before the call. ping fails sooner than a round, and with the cure.
func (m *mirror) catchUp(ctx context.Context, ping func(context.Context) error) error {
	next, lagging := m.ask(m.urgent)
	if lagging {
		if err := ping(ctx); err != nil {
			return err
		}
	}
	select {
	case <-next.done:
		return next.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryCatchUp is catchUp for a read, which goes on with what the node has while Kafka is slow or away.
func (m *mirror) tryCatchUp(ctx context.Context, signal chan struct{}) (caughtUp bool) {
	next, lagging := m.ask(signal)
	if lagging {
		return false
	}
	select {
	case <-next.done:
		return next.err == nil
	case <-ctx.Done():
	case <-time.After(readPatience):
		m.mu.Lock()
		defer m.mu.Unlock()
		select {
		case <-next.done:
			return next.err == nil
		default:
			m.lagging = true
		}
	}
	return false
}

// silence is how long ago the node last knew that it had every token.
func (m *mirror) silence() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.heard)
}
