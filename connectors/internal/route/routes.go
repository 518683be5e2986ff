package route

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/data-sponge/datasponge/connectors/internal/eventstream"
	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/streams"
)

// A Status is a route's definition, without its password, and its state.
type Status struct {
	Name string `json:"name"`
	URL  string `json:"url" doc:"Without the password and the parameters"`
	Settings
	State string `json:"state" doc:"starting, running, listening, paused or held"`
	Counts
	LagRecords int64  `json:"lag_records" doc:"Ledger offsets that it has yet to look at"`
	Letters    int    `json:"letters" doc:"Dead letters"`
	Fault      string `json:"fault,omitempty" doc:"The cause and the cure"`
	Warning    string `json:"warning,omitempty"`
}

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

// A Proposer is who declares a route.
type Proposer struct {
	// MayBorrow is as for relay.Links.Resolve.
	MayBorrow bool
	// Coming, if set, reports whether a table that the lake lacks will be there before the route is stored.
	Coming func(name string) bool
}

// Propose checks a declaration, and makes no connection. store is nil if the route is like that already.
// All that reaches the ledger after store has returned is routed.
func (r *Routes) Propose(ctx context.Context, name string, declared Declaration, by Proposer) (exists bool, store func(context.Context) error, err error) {
	if err := streams.CheckName("route", name); err != nil {
		return false, nil, err
	}
	stored, exists, err := r.defined.Latest(ctx, name)
	if err != nil {
		return false, nil, err
	}
	next := stored
	if next.Settings, err = declared.checked(); err != nil {
		return exists, nil, err
	} else if len(next.From) == 0 {
		return exists, nil, streams.Refuse("say what the route reads, such as events.clicks")
	}
	if next.Link = (relay.Link{Login: streams.Login{URL: Listen}}); declared.URL != Listen {
		if next.Link, err = r.links.Resolve(ctx, declared.Address, stored.Link, false, by.MayBorrow); err != nil {
			return exists, nil, err
		}
	} else if exists && r.links.Lake.Letters().Count(stored.ID) > 0 {
		return exists, nil, streams.Refuse("route %s has dead letters, which a route with no target cannot keep; replay or discard them first", name)
	}
	// Plain data always encodes.
	was, _ := json.Marshal(stored)
	if is, _ := json.Marshal(next); bytes.Equal(was, is) {
		return exists, nil, nil
	}
	if err := r.checkNames(ctx, next.From, by.Coming); err != nil {
		return exists, nil, err
	}
	present := endsOf(survey(r.links.Lake), next.From)
	next.Name, next.Revision = name, streams.NewID()
	return exists, func(ctx context.Context) error { return r.store(ctx, next, stored, present) }, nil
}

// checkNames refuses a table that is not there. A stream may be yet to come, and so may what a pattern fits.
func (r *Routes) checkNames(ctx context.Context, from []string, coming func(string) bool) error {
	tables, err := surveyLatest(ctx, r.links.Lake)
	if err != nil {
		return err
	}
	ledgers := r.links.Lake.Ledgers()
	for _, name := range from {
		source, own, _ := strings.Cut(name, ".")
		var known []string
		for _, t := range tables {
			if strings.HasPrefix(t.name, source+".") {
				known = append(known, t.name)
			}
		}
		switch {
		case slices.Contains(known, name) || coming != nil && coming(name) || isPattern(source):
		case source == streams.EventsSource && !isPattern(own):
			err = streams.CheckName("stream", own)
		case isPattern(own) && (source == streams.EventsSource || source == streams.ViewsSource || slices.Contains(ledgers, source)):
		case source == streams.ViewsSource && !slices.Contains(ledgers, name):
			err = streams.Refuse("%.80q is no published view, and only those have changes to route; create it again with --key COLUMNS --publish", name)
		case source != streams.ViewsSource:
			err = streams.Unknown("table", name, known, "`datasponge status` lists the tables")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// store has the route read from its start any table that was not present when it was proposed.
func (r *Routes) store(ctx context.Context, next, stored definition, present places) error {
	// Events that were acknowledged before now are not the route's.
	settle := r.streams.Wait
	if !slices.ContainsFunc(next.From, func(name string) bool {
		return strings.HasPrefix(name, streams.EventsSource+".") || isPattern(name[:1])
	}) {
		settle = context.Context.Err
	}
	for _, name := range next.From {
		if own, isStream := strings.CutPrefix(name, streams.EventsSource+"."); isStream && !isPattern(own) && !r.streams.Has(own) {
			if err := r.streams.Define(ctx, own, nil); err != nil {
				return err
			}
		}
	}
	if err := settle(ctx); err != nil {
		return err
	}
	tables, err := surveyLatest(ctx, r.links.Lake)
	if err != nil {
		return err
	}
	next.ID, next.Start = cmp.Or(next.ID, streams.NewID()), endsOf(tables, next.From)
	// A route that gets its first target has no bookmark, and must not send what its readers have had.
	goesOn := !stored.isListened() || next.isListened()
	for name := range next.Start {
		if start, had := stored.Start[name]; had && goesOn {
			next.Start[name] = start
		} else if present[name].Epoch == "" || matches(stored.From, name) && goesOn {
			delete(next.Start, name)
		}
	}
	return r.replace(ctx, stored, &next)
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

// Status returns the status of one route.
func (r *Routes) Status(name string) (Status, error) {
	stored, err := r.find(name)
	if err != nil {
		return Status{}, err
	}
	return r.statusOf(stored, survey(r.links.Lake)), nil
}

// List returns the status of every route.
func (r *Routes) List() []Status {
	all, statuses := r.defined.All(), []Status{}
	if len(all) == 0 {
		return statuses
	}
	tables := survey(r.links.Lake)
	for _, stored := range all {
		statuses = append(statuses, r.statusOf(stored, tables))
	}
	return statuses
}

func (r *Routes) statusOf(d definition, tables []table) Status {
	last, _ := r.board.Report(d.Name)
	status := Status{Name: d.Name, URL: d.Link.Shown(), Settings: d.Settings, State: "running", Counts: last.Counts, LagRecords: last.Lag, Letters: r.links.Lake.Letters().Count(d.ID)}
	switch {
	case d.Paused:
		status.State = "paused"
	case d.isListened():
		status.State = "listening"
	case last.Revision != d.Revision:
		status.State = "starting"
	case last.Fault != "":
		status.State, status.Fault = "held", last.Fault
	default:
		status.Warning = last.Warning
	}
	for _, name := range d.From {
		if !slices.ContainsFunc(tables, func(t table) bool { return !t.state.Dropped && matches([]string{name}, t.name) }) {
			status.Warning = fmt.Sprintf("nothing in the ledger is called %s now, so no events come from that", name)
		}
	}
	return status
}
