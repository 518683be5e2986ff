package connectors

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/channel/fcm"
	"github.com/data-sponge/datasponge/connectors/internal/channel/firestore"
	"github.com/data-sponge/datasponge/connectors/internal/channel/kafka"
	"github.com/data-sponge/datasponge/connectors/internal/channel/mqtt"
	"github.com/data-sponge/datasponge/connectors/internal/channel/redis"
	"github.com/data-sponge/datasponge/connectors/internal/channel/slack"
	"github.com/data-sponge/datasponge/connectors/internal/channel/webhook"
	"github.com/data-sponge/datasponge/connectors/internal/channel/websocket"
	"github.com/data-sponge/datasponge/connectors/internal/eventstream"
	"github.com/data-sponge/datasponge/connectors/internal/inlet"
	"github.com/data-sponge/datasponge/connectors/internal/manager"
	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/connectors/internal/route"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

type (
	// StreamSettings are what a user says of an event stream.
	StreamSettings = eventstream.Settings
	// A StreamStatus is a stream's definition and state.
	StreamStatus = eventstream.Status
	// An Inlet takes a channel's messages into a stream.
	Inlet = inlet.Declaration
	// An InletStatus is an inlet's definition and state.
	InletStatus = inlet.Status
	// A Route sends events and changes to a channel.
	Route = route.Declaration
	// RouteSettings are a Route without its target.
	RouteSettings = route.Settings
	// A RouteStatus is a route's definition and state.
	RouteStatus = route.Status
	// A Proposer is who declares a route.
	Proposer = route.Proposer
	// A Trial tries rules and templates, and sends nothing.
	Trial = route.Trial
	// An Outcome is what a Trial found for one event.
	Outcome = route.Outcome
	// A Letter is an event that could not be delivered, or a message that could not be read.
	Letter = relay.Letter
	// A ChannelAddress says where an inlet's or a route's channel is.
	ChannelAddress = relay.Address
	// A Listener reads a route's events for one client.
	Listener = route.Listener
	// A Rejection is why a request's events were not taken.
	Rejection = eventstream.Rejection
	// Replayed says what became of some dead letters.
	Replayed = route.Replayed
)

// ErrAdminOnly is in the refusal of a channel's address that uses something of the server's.
var ErrAdminOnly = relay.ErrAdminOnly

var channels = []channel.Channel{kafka.Channel, mqtt.Channel, redis.Channel, websocket.Channel, firestore.Channel, webhook.Channel, slack.Channel, fcm.Channel}

// IsInlet reports whether a URL is that of a channel which events can come from.
func IsInlet(address string) bool {
	scheme, _, _ := strings.Cut(address, "://")
	return slices.ContainsFunc(channels, func(c channel.Channel) bool { return c.Receive != nil && slices.Contains(c.Schemes, scheme) })
}

// CheckWritable refuses the name of a stream that users may not send events to.
func CheckWritable(name string) error { return eventstream.CheckWritable(name) }

// StreamShape returns the table that a stream is in SQL.
func StreamShape(name string) schemas.Table { return eventstream.Shape(name) }

// Events keeps a lake's event streams, and the inlets and routes around them.
type Events struct {
	Streams *eventstream.Streams
	Inlets  *inlet.Inlets
	Routes  *route.Routes

	links  *relay.Links
	notify func(context.Context)
}

// NewEvents shares the sources' row store and address guard. Its jobs start with Run.
func NewEvents(lake *streams.Lake, sources *Manager, metrics prometheus.Registerer) *Events {
	rows, guard := manager.Shared(sources)
	links := &relay.Links{Lake: lake, Guard: guard, Local: kafka.Local(lake.NewKafkaClient), Channels: channels}
	all := eventstream.New(lake, rows, metrics)
	return &Events{Streams: all, Inlets: inlet.New(links, all), Routes: route.New(links, all, metrics), links: links, notify: all.Notify()}
}

// Run works until ctx ends.
func (e *Events) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for _, run := range []func(context.Context){e.Streams.Run, e.Inlets.Run, e.Routes.Run, e.links.KeepSaving, e.notify} {
		jobs.Go(func() { run(ctx) })
	}
}
