package route

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/data-sponge/datasponge/connectors/internal/eventstream"
	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/streams"
)

// Routes keeps a lake's routes, and runs those that fall to this node.
type Routes struct {
	links    *relay.Links
	streams  *eventstream.Streams
	defined  streams.Store[definition]
	board    streams.Board[report]
	lookout  *lookout
	segments *segments
	events   *prometheus.CounterVec
}

// New returns routes that start with Run.
func New(links *relay.Links, from *eventstream.Streams, metrics prometheus.Registerer) *Routes {
	lake := links.Lake
	return &Routes{
		links: links, streams: from, defined: streams.NewStore[definition](lake, "route"), board: streams.NewBoard[report](lake, "route"),
		lookout:  &lookout{lake: lake, wanted: make(chan struct{}, 1)},
		segments: &segments{lake: lake, kept: map[partitionKey][]*segment{}, reading: map[partitionKey]chan struct{}{}},
		events: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "datasponge_route_events_total", Help: "A route's events, by outcome: sent, dead, missing, error or loop.",
		}, []string{"route", "outcome"}),
	}
}

// replace changes a route unless another command has since it was read, and returns once its old job sends no more.
func (r *Routes) replace(ctx context.Context, stored definition, next *definition) error {
	if err := relay.Replace(ctx, r.defined, "route", stored, next); err != nil || stored.Name == "" {
		return err
	}
	const patience = 10 * time.Second
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The change holds either way.
	_ = r.links.Lake.Await(waiting, func() (bool, error) {
		last, reported := r.board.Report(stored.Name)
		return !reported || last.Revision != stored.Revision, nil
	})
	return nil
}

func (r *Routes) find(name string) (definition, error) {
	if stored, exists := r.defined.Get(name); exists {
		return stored, nil
	}
	return definition{}, streams.Unknown("route", name, nil, "`datasponge route list` shows them")
}

// SetPaused stops or resumes a route.
func (r *Routes) SetPaused(ctx context.Context, name string, paused bool) error {
	stored, err := r.find(name)
	if err != nil || stored.Paused == paused {
		return err
	}
	next := stored
	next.Paused, next.Revision = paused, streams.NewID()
	return r.replace(ctx, stored, &next)
}

// Remove forgets a route, with its dead letters.
func (r *Routes) Remove(ctx context.Context, name string) error {
	stored, err := r.find(name)
	if err != nil {
		return err
	}
	return r.replace(ctx, stored, nil)
}

// Declarations returns every route, with no password.
func (r *Routes) Declarations() map[string]Declaration {
	all := map[string]Declaration{}
	for _, stored := range r.defined.All() {
		all[stored.Name] = Declaration{stored.Link.Declared(), stored.Settings}
	}
	return all
}
