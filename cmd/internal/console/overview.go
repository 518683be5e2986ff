package console

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

type overview struct {
	api.Status
	Flow flow
	// Rate is that of all topics, and is empty until it is known.
	Rate string
	Rows int64
	// Lag is that of the view which is furthest behind.
	Lag float64
}

func (o overview) IsEmpty() bool {
	return len(o.Sources)+len(o.Streams)+len(o.Views)+len(o.Routes) == 0
}

// A survey makes an overview of one status.
type survey struct {
	overview
	rates     *rates
	now       time.Time
	total     float64
	rateKnown bool
	// readable has the IDs of the boxes that a view or a route can read, by SOURCE.TABLE.
	readable map[string]string
}

func (c *console) overview(v *visit) error {
	status, err := get[api.Status](v, "/status")
	if err != nil {
		return err
	}
	return v.page("overview", "Overview", overviewOf(status, &c.rates, time.Now()))
}

func overviewOf(status api.Status, rates *rates, now time.Time) overview {
	s := &survey{overview: overview{Status: status}, rates: rates, now: now, readable: map[string]string{}}
	var sources, topics, versions, routes []box
	for _, source := range status.Sources {
		from, tables := s.source(source)
		sources, topics = append(sources, from), append(topics, tables...)
	}
	if len(status.Streams) > 0 {
		from, tables := s.events()
		sources, topics = append(sources, from), append(topics, tables...)
	}
	for _, version := range status.Views {
		versions = append(versions, s.version(version))
	}
	for _, route := range status.Routes {
		routes = append(routes, s.route(route))
	}
	s.Flow = flow{
		{"Sources", "No source that this token covers", "/sources", sources},
		{"Ledger topics", "No tables yet", "/sources", topics},
		{"Views", "Keep a query from the data lab as a view", "/views", versions},
		{"Routes", "A route sends changes on", "/routes", routes},
	}
	s.Flow.arrange()
	s.Rate = perSecond(s.total, s.rateKnown)
	return s.overview
}

// topic returns the box of a ledger table, and its rate.
func (s *survey) topic(source, table string, counter int64) (b box, rate string) {
	name := source + "." + table
	perSec, known := s.rates.of(name, counter, s.now)
	s.total, s.rateKnown, s.readable[name] = s.total+perSec, s.rateKnown || known, boxID("topic", name)
	return box{ID: s.readable[name], Title: name, From: []string{boxID("source", source)}, Flowing: perSec > 0}, perSecond(perSec, known)
}

func (s *survey) source(source connectors.Status) (from box, topics []box) {
	from = box{ID: boxID("source", source.Name), Title: source.Name, Address: pathOf("source", source.Name), State: source.State}
	from.Facts = []string{kindOf(source), count(len(source.Tables), "table")}
	for _, table := range tablesOf(source) {
		topic, rate := s.topic(source.Name, table.Name, table.Changes)
		topic.Address, topic.State = entryAddress(sqlName(source.Name, table.Name)), table.State
		var lag string
		if behind := s.now.Sub(table.CurrentAt); !table.CurrentAt.IsZero() && table.LastRun == nil && behind >= 3*time.Second {
			lag = "lag " + seconds(behind.Truncate(time.Second).Seconds())
		}
		topic.Facts = facts(count(table.Rows, "row"), rate, lag)
		topics, s.Rows, from.Flowing = append(topics, topic), s.Rows+table.Rows, from.Flowing || topic.Flowing
	}
	return from, topics
}

func (s *survey) events() (from box, topics []box) {
	from = box{ID: boxID("source", streams.EventsSource), Title: streams.EventsSource, Address: "/sources#events", State: "running"}
	if from.Facts = []string{"CloudEvents", count(len(s.Streams), "stream")}; s.Streams[0].Fault != "" {
		from.State = "held"
	}
	for _, stream := range s.Streams {
		topic, rate := s.topic(streams.EventsSource, stream.Name, stream.Events)
		topic.Address, topic.State, topic.Facts = "/changes?table="+url.QueryEscape(topic.Title), from.State, facts(count(stream.Events, "event"), rate)
		topics, s.Rows, from.Flowing = append(topics, topic), s.Rows+stream.Events, from.Flowing || topic.Flowing
	}
	return from, topics
}

func (s *survey) version(version views.Status) box {
	b := box{ID: boxID("view", version.Table), Title: version.Name, Address: fmt.Sprint(pathOf("view", version.Name), "?version=", version.Version), State: version.State}
	progress := "lag " + seconds(version.LagSeconds)
	if version.State == "loading" || version.State == "rebuilding" {
		progress = fmt.Sprintf("%.0f%%", 100*version.Progress)
	}
	number := fmt.Sprint("v", version.Version)
	if version.Promoted {
		s.readable["views."+version.Name] = b.ID
	} else {
		number += ", standby"
	}
	b.Facts, s.Lag = facts(number, version.Strategy, progress), max(s.Lag, version.LagSeconds)
	for source, tables := range version.Inputs {
		for _, table := range tables {
			name := source + "." + table
			if source == streams.HistorySource {
				name = table
			}
			if id := s.readable[name]; id != "" && source != streams.ViewsSource {
				b.From = append(b.From, id)
			}
		}
	}
	return b
}

func (s *survey) route(route connectors.RouteStatus) box {
	b := box{ID: boxID("route", route.Name), Title: route.Name, Address: pathOf("route", route.Name), State: route.State}
	var lag, letters string
	if route.LagRecords > 0 {
		lag = "lag " + count(route.LagRecords, "record")
	}
	if route.Letters > 0 {
		letters = count(route.Letters, "dead letter")
	}
	scheme, _, _ := strings.Cut(route.URL, ":")
	b.Facts = facts(cmp.Or(scheme, "socket"), perSecond(s.rates.of("route "+route.Name, route.Sent, s.now)), lag, letters)
	for _, pattern := range route.From {
		if id := s.readable[pattern]; id != "" {
			b.From = append(b.From, id)
			continue
		}
		for name, id := range s.readable {
			if matches, _ := path.Match(pattern, name); matches {
				b.From = append(b.From, id)
			}
		}
	}
	return b
}
