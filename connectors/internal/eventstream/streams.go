// Package eventstream makes ledger tables of events.
//
// Any node puts the events that it is given into one inbox topic, and may then acknowledge them. One job takes
// them from there, in order, drops those whose source and id it has seen, and writes the rest as a source would.
package eventstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/streams"
)

const (
	// Notifications is the stream of the lake's own happenings.
	Notifications = "lake"
	maxStreams    = 1000
	// maxBacklog is how many records the inbox may hold, and maxBacklogEvents about how many events.
	maxBacklog       = 200_000
	maxBacklogEvents = 2_000_000
	jobName          = "streams"
)

// ErrBacklog means that events come faster than their streams take them.
var ErrBacklog = errors.New("too many events are waiting for the ledger; send these again in a moment, and see `datasponge status`")

var errHeld = errors.New("the event streams are held")

// Settings are what a user says of a stream.
type Settings struct {
	Retention string `json:"retention,omitempty" doc:"How long an event is kept after it has arrived, such as 720h; for ever by default"`
}

// A definition is a stored format.
type definition struct {
	Name string `json:"name"`
	// ID differs between two streams that had the same name in turn.
	ID string `json:"id"`
	Settings
}

// Check refuses a name or settings that no stream can have.
func (s Settings) Check(name string) error {
	if kept, err := time.ParseDuration(s.Retention); s.Retention != "" && (err != nil || kept < time.Second) {
		return streams.Refuse("the retention %.80q is no duration of at least 1s; write one like 720h", s.Retention)
	}
	return streams.CheckName("stream", name)
}

// CheckWritable refuses a name that users may not send events to.
func CheckWritable(name string) error {
	if name == Notifications {
		return streams.Refuse("the stream %s has the lake's own notifications; choose another name", name)
	}
	return streams.CheckName("stream", name)
}

// A Status is a stream's definition and state.
type Status struct {
	Name string `json:"name"`
	Settings
	Topic   string `json:"topic,omitempty"`
	Events  int64  `json:"events" doc:"How many it holds"`
	Fault   string `json:"fault,omitempty" doc:"The cause and the cure"`
	Warning string `json:"warning,omitempty"`
}

type report struct {
	Events map[string]int64 `json:"events,omitempty"`
	Fault  string           `json:"fault,omitempty"`
}

// Streams keeps a lake's event streams, and does their job when it falls to this node.
type Streams struct {
	lake    *streams.Lake
	rows    *rowstore.Store
	defined streams.Store[definition]
	board   streams.Board[report]
	// inboxEnd is where this node last wrote.
	inboxEnd, recordsWritten, eventsWritten atomic.Int64
	room                                    *semaphore.Weighted
	accepted, repeats                       *prometheus.CounterVec
}

// New keeps the ids that have been seen in rows.
func New(lake *streams.Lake, rows *rowstore.Store, metrics prometheus.Registerer) *Streams {
	counter := func(name, help string) *prometheus.CounterVec {
		return promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"stream"})
	}
	return &Streams{
		lake: lake, rows: rows, room: semaphore.NewWeighted(flightBytes), defined: streams.NewStore[definition](lake, "stream"), board: streams.NewBoard[report](lake, "events"),
		accepted: counter("datasponge_stream_accepted_total", "Events that were acknowledged."),
		repeats:  counter("datasponge_stream_repeats_total", "Events that were dropped for repeating a source and an id."),
	}
}

// Run works until ctx ends. A lake with no stream has no job, and no topic for one.
func (s *Streams) Run(ctx context.Context) {
	if s.lake.Await(ctx, func() (bool, error) { return s.lake.HasEvents(), nil }) != nil {
		return
	}
	s.board.Work(ctx, jobName, func(ctx context.Context, reporter *streams.Reporter[report]) error {
		return s.rows.Use(ctx, func(ctx context.Context) error { return s.keep(ctx, reporter) })
	}, func(err error) report {
		last, _ := s.board.Report(jobName)
		return report{Events: last.Events, Fault: err.Error()}
	})
}

// Has reports whether there is such a stream, as this node last saw it.
func (s *Streams) Has(name string) bool {
	_, exists := s.defined.Get(name)
	return exists
}

// Define makes a stream unless it exists, and gives it the settings unless they are nil. It returns once SQL can name the stream.
func (s *Streams) Define(ctx context.Context, name string, settings *Settings) error {
	if err := cmp.Or(settings, &Settings{}).Check(name); err != nil {
		return err
	}
	if !s.Has(name) {
		if len(s.defined.All()) >= maxStreams {
			return streams.Refuse("the lake has %d streams, which is the limit; tell events apart by their type, and remove a stream", maxStreams)
		}
		// A stream whose topic cannot be made would hold up all others.
		if _, err := s.lake.EnsureTable(ctx, Shape(name)); err != nil {
			return err
		}
	}
	err := s.defined.Update(ctx, name, func(present *definition) (*definition, error) {
		present = cmp.Or(present, &definition{Name: name, ID: streams.NewID()})
		present.Settings = *cmp.Or(settings, &present.Settings)
		return present, nil
	})
	if err != nil {
		return err
	}
	return s.Wait(ctx)
}

// Accept returns once Kafka has the events. The first makes its stream.
func (s *Streams) Accept(ctx context.Context, name string, batch *Batch) error {
	if batch.events == 0 {
		return streams.CheckName("stream", name)
	}
	if !s.Has(name) {
		if err := s.Define(ctx, name, nil); err != nil {
			return err
		}
	}
	// Records are taken to be as full as this node's have been.
	most := min(maxBacklog, maxBacklogEvents*(1+s.recordsWritten.Load())/(1+s.eventsWritten.Load()))
	if end := s.inboxEnd.Load(); end > most && end-positionIn(s.lake.History(streams.EventsSource).Newest()).Offset > most {
		// The inbox may have been made again since.
		if span, err := s.lake.EventInbox().Span(ctx); err != nil || span.To >= end {
			return cmp.Or(err, ErrBacklog)
		}
	}
	stored, _ := s.defined.Get(name)
	end, err := s.lake.EventInbox().Append(ctx, []byte(name+"/"+stored.ID), batch.records)
	if err == nil {
		s.inboxEnd.Store(end)
		s.recordsWritten.Add(int64(len(batch.records)))
		s.eventsWritten.Add(int64(batch.events))
		s.accepted.WithLabelValues(name).Add(float64(batch.events))
	}
	return err
}

// Wait returns once the ledger has every event that was acknowledged before the call, less those that have expired.
func (s *Streams) Wait(ctx context.Context) error {
	if !s.lake.HasEvents() {
		return nil
	}
	err := s.board.Ask(ctx, []string{jobName}, func(_ string, answer report) error {
		if answer.Fault != "" {
			return fmt.Errorf("%w: %s", errHeld, answer.Fault)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.lake.History(streams.EventsSource).Sync(ctx)
}

// List returns the status of every stream.
func (s *Streams) List() []Status {
	statuses := []Status{}
	if !s.lake.HasEvents() {
		return statuses
	}
	last, _ := s.board.Report(jobName)
	tables := s.lake.History(streams.EventsSource).Newest().Tables
	for _, stored := range s.defined.All() {
		status := Status{Name: stored.Name, Settings: stored.Settings, Topic: tables[stored.Name].Topic, Events: last.Events[stored.Name], Fault: last.Fault}
		if lost := noteIn(tables[stored.Name]).Lost; !lost.IsZero() {
			status.Warning = fmt.Sprintf("its topic was deleted, so it and its views lack the events from before %s; only an archive still has those", lost.Format(time.RFC3339))
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (s *Streams) unknown(name string) error {
	var names []string
	for _, stored := range s.defined.All() {
		names = append(names, stored.Name)
	}
	return streams.Unknown("stream", name, names, "its first event makes it, or `datasponge stream set`")
}

// Table returns a stream's newest state.
func (s *Streams) Table(ctx context.Context, name string) (streams.TableState, error) {
	if !s.Has(name) {
		return streams.TableState{}, s.unknown(name)
	}
	history := s.lake.History(streams.EventsSource)
	err := history.Sync(ctx)
	return history.Newest().Tables[name], err
}

// Remove deletes a stream with all its events.
func (s *Streams) Remove(ctx context.Context, name string) error {
	if !s.Has(name) {
		return s.unknown(name)
	}
	// What it has been sent must not end up in a later stream of this name. But it may be what holds them all.
	if err := s.Wait(ctx); err != nil && !errors.Is(err, errHeld) {
		return err
	}
	if err := s.defined.Update(ctx, name, func(*definition) (*definition, error) { return nil, nil }); err != nil {
		return err
	}
	return s.board.Ask(ctx, []string{jobName}, func(string, report) error { return nil })
}
