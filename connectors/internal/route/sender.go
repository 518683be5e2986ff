package route

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/connectors/internal/rule"
	"github.com/data-sponge/datasponge/streams"
)

const (
	attemptTimeout = 30 * time.Second
	firstBackoff   = 200 * time.Millisecond
	longestBackoff = 30 * time.Second
	// lanes is how many keys' events are on their way at once.
	lanes = 8
)

// A sender delivers one route's events.
type sender struct {
	links *relay.Links
	definition
	title, text *rule.Template
	texts       bool
	// failed is told of each attempt that will be made again, one at a time.
	failed func(error)

	mu sync.Mutex
	// target is nil until it is needed.
	target channel.Target
	// notBefore is what the other side has asked for, and failingSince is zero if the last attempt passed.
	notBefore, failingSince time.Time
}

func (r *Routes) newSender(d definition, failed func(error)) (s *sender, err error) {
	s = &sender{links: r.links, definition: d, failed: failed}
	if s.title, s.text, err = d.templates(); err != nil {
		return nil, err
	}
	c, _, err := r.links.ChannelOf(d.Link, false)
	s.texts = c.Texts
	return s, err
}

func (s *sender) message(event cloudevent.Event, input *rule.Input) channel.Message {
	message := channel.Message{Event: event, Key: event.OrderKey()}
	if s.texts {
		// What is missing leaves a gap, which is better than no message.
		message.Title, _ = s.title.Render(input)
		message.Text, _ = s.text.Render(input)
		message.Text = cmp.Or(message.Text, event.Type)
	}
	return message
}

// attempt uses the target once, and has it opened anew after a fault that may be the connection's.
func (s *sender) attempt(ctx context.Context, use func(context.Context, channel.Target) error) error {
	s.mu.Lock()
	wait := time.Until(s.notBefore)
	s.mu.Unlock()
	if wait > 0 && !clock.Sleep(ctx, wait) {
		return ctx.Err()
	}
	within, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	target, err := s.open(within)
	if err == nil {
		err = use(within, target)
	}
	if err != nil && within.Err() != nil && ctx.Err() == nil {
		err = errors.New("the target did not answer within " + attemptTimeout.String() + "; check that it runs")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := channel.FailureOf(err)
	if err == nil || failure.Permanent {
		s.failingSince = time.Time{}
		return err
	}
	if until := time.Now().Add(failure.RetryAfter); until.After(s.notBefore) {
		s.notBefore = until
	}
	if s.failingSince = cmp.Or(s.failingSince, time.Now()); target != nil && target == s.target {
		s.target, _ = nil, target.Close()
	}
	return err
}

func (s *sender) open(ctx context.Context) (channel.Target, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.target != nil {
		return s.target, nil
	}
	// A replay must not take the job's own client id from it.
	c, config, err := s.links.Open(ctx, s.Link, streams.NewID(), false)
	if err != nil {
		return nil, err
	}
	target, err := c.Open(ctx, config)
	if err == nil {
		s.target = target
	}
	return s.target, err
}

func (s *sender) close() {
	if s.target != nil {
		_ = s.target.Close()
	}
}

// sendAll returns once each message has been delivered or is among the dead letters, and says how many were delivered.
func (s *sender) sendAll(ctx context.Context, messages []channel.Message) (int64, error) {
	if target, _ := s.current().(channel.Batcher); target != nil && len(messages) > 1 {
		err := s.attempt(ctx, func(ctx context.Context, target channel.Target) error {
			return target.(channel.Batcher).SendAll(ctx, messages)
		})
		if err == nil {
			return int64(len(messages)), nil
		}
	}
	var byLane [lanes][]channel.Message
	seed := maphash.MakeSeed()
	for _, message := range messages {
		lane := maphash.String(seed, message.Key) % lanes
		if s.texts {
			// Those services take about one message a second.
			lane = 0
		}
		byLane[lane] = append(byLane[lane], message)
	}
	var sent atomic.Int64
	sending, ctx := errgroup.WithContext(ctx)
	for _, lane := range byLane {
		if len(lane) == 0 {
			continue
		}
		sending.Go(func() error {
			for _, message := range lane {
				delivered, err := s.send(ctx, message)
				if err != nil {
					return err
				} else if delivered {
					sent.Add(1)
				}
			}
			return nil
		})
	}
	err := sending.Wait()
	return sent.Load(), err
}

func (s *sender) current() channel.Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.target
}

func (s *sender) sendOnce(ctx context.Context, message channel.Message) error {
	return s.attempt(ctx, func(ctx context.Context, target channel.Target) error { return target.Send(ctx, message) })
}

func (s *sender) send(ctx context.Context, message channel.Message) (delivered bool, _ error) {
	for pause := firstBackoff; ; pause = min(2*pause, longestBackoff) {
		err := s.sendOnce(ctx, message)
		if err == nil || ctx.Err() != nil {
			return err == nil, ctx.Err()
		}
		permanent := channel.FailureOf(err).Permanent
		s.mu.Lock()
		hopeless := !s.failingSince.IsZero() && time.Since(s.failingSince) >= s.patience()
		// The first failure may be a connection that broke long ago.
		if !permanent && (pause > firstBackoff || hopeless || channel.FailureOf(err).RetryAfter > 0) {
			s.failed(err)
		}
		s.mu.Unlock()
		if permanent || hopeless {
			return false, s.links.Post(ctx, s.ID, relay.Letter{Cause: err.Error(), Event: message.Event.AppendJSON(nil)})
		}
		// Jitter parts the routes that failed together.
		clock.Sleep(ctx, pause-rand.N(pause/5))
	}
}

// isFailing reports whether the last attempt is to be made again.
func (s *sender) isFailing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.failingSince.IsZero()
}
