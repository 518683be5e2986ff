package connectors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/connectors/internal/channel/channeltest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/fcm/fcmtest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/firestore/firestoretest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/kafka/kafkatest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/mqtt/mqtttest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/redis/redistest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/slack/slacktest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/webhook/webhooktest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/websocket/websockettest"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
)

// A matrix is a lake with an inlet from each channel, into the stream in_NAME, and a route from all those streams to each channel.
type matrix struct {
	*connectors.Events
	lake            *streams.Lake
	sources         *connectors.Manager
	metrics         *prometheus.Registry
	stop            func()
	inlets, targets map[string]channeltest.Endpoint
}

func TestChannelMatrix(t *testing.T) {
	t.Parallel()
	m := newMatrix(t)
	t.Run("each inlet reaches each target", m.testEachPair)
	t.Run("an unreadable message is set aside", m.testUnreadable)
	t.Run("the lake's own topics are refused", m.testOwnTopics)
	t.Run("a loop comes to rest", m.testLoops)
	t.Run("the largest event can be replayed and taken in again", m.testLargest)
	t.Run("durable inlets lose nothing over a stop", m.testStop)
}

func newMatrix(t *testing.T) *matrix {
	m := &matrix{lake: openLake(t), targets: map[string]channeltest.Endpoint{
		"kafka": kafkatest.Shared(t), "own_kafka": ownKafka(t), "mqtt5": mqtttest.New(t), "mqtt311": mqtttest.New311(t),
		"redis_stream": redistest.New(t), "redis_pubsub": redistest.NewPubSub(t), "websocket": websockettest.New(t),
		"firestore": firestoretest.New(t), "webhook": webhooktest.New(t), "slack": slacktest.New(t), "fcm": fcmtest.New(t),
	}}
	m.inlets = maps.Clone(m.targets)
	maps.DeleteFunc(m.inlets, func(_ string, endpoint channeltest.Endpoint) bool { return endpoint.In == "" })
	require.Len(t, m.inlets, 8)
	m.sources, _ = runManager(t, m.lake, t.TempDir())
	m.start()
	t.Cleanup(func() { m.stop() })
	var adding errgroup.Group
	for name, endpoint := range m.targets {
		adding.Go(func() error { return m.addRoute(t, name, endpoint.Out, "events.in_*") })
	}
	for name, endpoint := range m.inlets {
		adding.Go(func() error { return m.addInlet(t, "in_"+name, endpoint.In) })
	}
	require.NoError(t, adding.Wait())
	return m
}

// ownKafka names the shared broker's topics as those of the lake's own cluster, which it is.
func ownKafka(t *testing.T) channeltest.Endpoint {
	endpoint, broker := kafkatest.Shared(t), deploytest.Kafka(t).Addr()
	endpoint.In, endpoint.Out = strings.Replace(endpoint.In, broker, "", 1), strings.Replace(endpoint.Out, broker, "", 1)
	return endpoint
}

// start keeps nothing in memory from an earlier run.
func (m *matrix) start() {
	m.metrics = prometheus.NewRegistry()
	events := connectors.NewEvents(m.lake, m.sources, m.metrics)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { events.Run(ctx) })
	m.Events, m.stop = events, func() { cancel(); running.Wait() }
}

func (m *matrix) addInlet(t *testing.T, name, address string) error {
	var inlet connectors.Inlet
	inlet.URL = address
	_, store, err := m.Inlets.Propose(t.Context(), name, inlet, true)
	if err != nil {
		return err
	}
	return store(t.Context())
}

func (m *matrix) addRoute(t *testing.T, name, address string, from ...string) error {
	route := connectors.Route{Settings: connectors.RouteSettings{From: from, Template: "{{ data.text }}"}}
	route.URL = address
	_, store, err := m.Routes.Propose(t.Context(), name, route, connectors.Proposer{MayBorrow: true})
	if err != nil {
		return err
	}
	return store(t.Context())
}

func (m *matrix) post(t *testing.T, stream string, event []byte) {
	_, err := m.Streams.Receive(t.Context(), stream, http.Header{"Content-Type": {cloudevent.Structured}}, bytes.NewReader(event))
	require.NoError(t, err)
}

func eventSaying(text string) []byte {
	return fmt.Appendf(nil, `{"specversion":"1.0","id":%[1]q,"source":"/tests","type":"said","data":{"text":%[1]q}}`, text)
}

// textsAt returns what each message at a target says, whether it came as an event or as text.
func textsAt(target channeltest.Endpoint) []string {
	texts := target.Got()
	for i, got := range texts {
		var event struct{ Data struct{ Text string } }
		if json.Unmarshal([]byte(got), &event) == nil {
			texts[i] = event.Data.Text
		}
	}
	return texts
}

func (m *matrix) requireAtEachTarget(t *testing.T, texts []string) {
	t.Helper()
	channeltest.Eventually(t, func(t require.TestingT) {
		for name, target := range m.targets {
			require.Subset(t, textsAt(target), texts, "at %s, with the inlets %+v and the routes %+v", name, m.Inlets.List(), m.Routes.List())
		}
	})
}

func (m *matrix) testEachPair(t *testing.T) {
	var texts []string
	for name, inlet := range m.inlets {
		inlet.Put(t, eventSaying("an event by "+name))
		inlet.Put(t, fmt.Appendf(nil, `{"text":"a plain message by %s"}`, name))
		texts = append(texts, "an event by "+name, "a plain message by "+name)
	}
	m.requireAtEachTarget(t, texts)
	for name, target := range m.targets {
		require.ElementsMatch(t, texts, slices.Compact(slices.Sorted(slices.Values(textsAt(target)))), name)
	}
}

func (m *matrix) testUnreadable(t *testing.T) {
	const unreadable = `{"specversion":"1.0","source":"/tests","type":"no id"}`
	var texts []string
	for name, inlet := range m.inlets {
		inlet.Put(t, []byte(unreadable))
		inlet.Put(t, eventSaying("the next by "+name))
		texts = append(texts, "the next by "+name)
	}
	m.requireAtEachTarget(t, texts)
	for name := range m.inlets {
		var letters []connectors.Letter
		require.NoError(t, m.Inlets.EachLetter(t.Context(), "in_"+name, nil, func(letter connectors.Letter) (bool, error) {
			letters = append(letters, letter)
			return false, nil
		}))
		require.Len(t, letters, 1, name)
		require.Contains(t, letters[0].Cause, `attribute "id" is missing`, name)
		require.JSONEq(t, unreadable, string(letters[0].Body), name)
	}
}

func (m *matrix) testOwnTopics(t *testing.T) {
	table, err := m.Streams.Table(t.Context(), "in_kafka")
	require.NoError(t, err)
	prefix, _, _ := strings.Cut(table.Topic, ".")
	all, err := kadm.NewClient(kafkatest.Client(t, deploytest.Kafka(t).Addr())).ListTopics(t.Context())
	require.NoError(t, err)
	own := slices.DeleteFunc(all.Names(), func(topic string) bool { return !strings.HasPrefix(topic, prefix+".") })
	require.Contains(t, own, table.Topic)
	require.Contains(t, strings.Join(own, " "), "definitions")
	for _, topic := range own {
		require.ErrorContains(t, m.addInlet(t, "refused", "kafka:///"+topic), "the lake's own", topic)
		require.ErrorContains(t, m.addRoute(t, "refused", "kafka:///"+topic, "events.in_kafka"), "the lake's own", topic)
	}
}

func (m *matrix) counted(t require.TestingT, metric string, labels ...string) float64 {
	families, err := m.metrics.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			var values []string
			for _, label := range series.GetLabel() {
				values = append(values, label.GetValue())
			}
			if family.GetName() == metric && slices.Equal(values, labels) {
				return series.GetCounter().GetValue()
			}
		}
	}
	return 0
}

func (m *matrix) testLoops(t *testing.T) {
	// An echo is a repeat in the stream that the event began in. In another it is new, and its route must know it.
	for _, loop := range []struct {
		name, start, metric string
		labels              []string
	}{
		{"echo", "echo", "datasponge_stream_repeats_total", []string{"echo"}},
		{"detour", "detour_start", "datasponge_route_events_total", []string{"loop", "detour"}},
	} {
		topic := ownKafka(t)
		require.NoError(t, m.addInlet(t, loop.name, topic.Out))
		require.NoError(t, m.addRoute(t, loop.name, topic.Out, "events."+loop.name+"*"))
		texts := []string{"first", "second"}
		for i, text := range texts {
			m.post(t, loop.start, eventSaying(text))
			channeltest.Eventually(t, func(t require.TestingT) {
				require.EqualValues(t, i+1, m.counted(t, loop.metric, loop.labels...), loop.name)
				require.Equal(t, texts[:i+1], textsAt(topic), loop.name)
			})
		}
	}
}

// testLargest sends it to a topic that refuses it, replays it to a webhook, and takes what that got in by the channels that carry the JSON format.
func (m *matrix) testLargest(t *testing.T) {
	largest := cloudevent.Event{ID: "largest", Source: "/tests", Type: "photo", DataContentType: "image/png", Data: bytes.Repeat([]byte{0xFF}, cloudevent.MaxBytes)}
	small, hook := "small-"+streams.NewID(), webhooktest.New(t)
	deploytest.CreateTopic(t, kafkatest.Client(t, deploytest.Kafka(t).Addr()), small, 1, map[string]*string{"max.message.bytes": new("1000")})
	require.NoError(t, m.addRoute(t, "photos", (&url.URL{Scheme: "kafka", Host: deploytest.Kafka(t).Addr(), Path: small}).String(), "events.photos"))
	m.post(t, "photos", largest.AppendJSON(nil))
	channeltest.Eventually(t, func(t require.TestingT) {
		status, err := m.Routes.Status("photos")
		require.NoError(t, err)
		require.Equal(t, 1, status.Letters, "%+v", status)
	})
	require.NoError(t, m.addRoute(t, "photos", hook.Out, "events.photos", "events.large_*"))
	replayed, err := m.Routes.Replay(t.Context(), "photos", nil)
	require.NoError(t, err)
	require.Equal(t, connectors.Replayed{Sent: 1}, replayed)

	// Another lake would be given this. Its routes have other ids, so none of them has seen it.
	delivered := bytes.Replace([]byte(hook.Got()[0]), []byte(`"routepath":"`), []byte(`"otherpath":"`), 1)
	carriers := map[string]channeltest.Endpoint{"large_mqtt": mqtttest.New(t), "large_redis": redistest.New(t), "large_websocket": websockettest.New(t)}
	for name, carrier := range carriers {
		require.NoError(t, m.addInlet(t, name, carrier.In))
		t.Cleanup(func() { require.NoError(t, m.Inlets.Remove(context.Background(), name)) })
		carrier.Put(t, delivered)
	}
	channeltest.Eventually(t, func(t require.TestingT) { require.Equal(t, 1+len(carriers), len(hook.Got()), "%+v", m.Inlets.List()) })
	for _, got := range hook.Got() {
		event, err := cloudevent.Parse([]byte(got))
		require.NoError(t, err)
		require.True(t, bytes.Equal(largest.Data, event.Data))
	}
}

func (m *matrix) testStop(t *testing.T) {
	var texts []string
	put := func(when string) {
		for name, inlet := range m.inlets {
			if text := when + " by " + name; inlet.Durable {
				inlet.Put(t, eventSaying(text))
				texts = append(texts, text)
			}
		}
	}
	put("just before the stop")
	require.Len(t, texts, 6)
	m.stop()
	put("while stopped")
	m.start()
	put("during the start")
	m.requireAtEachTarget(t, texts)
}
