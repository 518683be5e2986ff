package kafka

import (
	"crypto/rand"
	"flag"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/channel/channeltest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/kafka/kafkatest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for brokers, so the number of cores is no guide. -parallel still overrides this.
	_ = flag.Set("test.parallel", "16")
	deploytest.Main(m)
}

func TestSecured(t *testing.T) {
	t.Parallel()
	endpoint := kafkatest.New(t)
	for mechanism := range mechanisms {
		target, err := Channel.Open(t.Context(), channeltest.ConfigOf(t, strings.Replace(endpoint.Out, "scram-sha-512", mechanism, 1)))
		require.NoError(t, err, mechanism)
		require.NoError(t, target.Close())
	}
	channeltest.Run(t, Channel, endpoint)
}

func TestSharedEndpointThroughASecondSeed(t *testing.T) {
	t.Parallel()
	endpoint := kafkatest.Shared(t)
	config := channeltest.ConfigOf(t, endpoint.Out)
	config.URL.RawQuery, config.URL.Host = "brokers="+config.URL.Host, hangingUp(t)
	require.NoError(t, opened(t, Channel, config).Send(t.Context(), message("k", 1)))
	channeltest.Eventually(t, func(t require.TestingT) { require.Len(t, endpoint.Got(), 1) })
}

func TestAddresses(t *testing.T) {
	local := Local(nil)
	for address, cure := range map[string]string{
		"kafkas://ada@h/t?sasl=plain&from=end&brokers=a:1,b:2": "",
		"kafka://h/a/b":          "/TOPIC",
		"kafka://h/t?from=7":     "start or end",
		"kafka://h/t?group=g":    "no parameter",
		"kafka://h/t?brokers=a":  "brokers=HOST:9092",
		"kafka://h/t?tls-ca=a":   "kafkas://",
		"kafka://ada@h/t":        "set sasl",
		"kafka://h/t?sasl=plain": "USER:PASSWORD",
		"kafka:///t?from=start":  "",
		"kafka:///t?brokers=a:1": "own cluster",
		"kafka:///":              "/TOPIC",
	} {
		parsed, c := channeltest.ConfigOf(t, address).URL, Channel
		if parsed.Host == "" {
			c = local
		}
		if err := c.Check(parsed, true); cure == "" {
			require.NoError(t, err)
			require.ErrorContains(t, c.Check(parsed, false), "from is for reading")
		} else {
			require.ErrorContains(t, err, cure)
		}
	}
}

func TestAMissingTopicHasItsCure(t *testing.T) {
	t.Parallel()
	config := channeltest.ConfigOf(t, "kafka://"+deploytest.Kafka(t).Addr()+"/missing")
	_, err := Channel.Open(t.Context(), config)
	require.ErrorContains(t, err, "create the topic")
	require.ErrorContains(t, Channel.Receive(t.Context(), config, &channeltest.Inbox{}), "create the topic")
}

// hangingUp returns the address of a server that closes every connection.
func hangingUp(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

// A topic is a test's own, on the shared broker.
type topic struct {
	t            *testing.T
	name, broker string
	client       *kgo.Client
	admin        *kadm.Client
}

func newTopic(t *testing.T, partitions int32, settings map[string]*string) topic {
	broker := deploytest.Kafka(t).Addr()
	client := kafkatest.Client(t, broker, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	made := topic{t, "t-" + rand.Text(), broker, client, kadm.NewClient(client)}
	deploytest.CreateTopic(t, client, made.name, partitions, settings)
	return made
}

func (p topic) config(query string) channel.Config {
	return channeltest.ConfigOf(p.t, "kafka://"+p.broker+"/"+p.name+query)
}

func (p topic) put(records ...*kgo.Record) {
	for _, record := range records {
		record.Topic = p.name
	}
	require.NoError(p.t, p.client.ProduceSync(p.t.Context(), records...).FirstErr())
}

func (p topic) listen(query string) (inbox *channeltest.Inbox, stop func()) {
	inbox = &channeltest.Inbox{}
	return inbox, inbox.Listen(p.t, Channel, p.config(query))
}

func await(t *testing.T, inbox *channeltest.Inbox, count int) []channel.Inbound {
	t.Helper()
	channeltest.Eventually(t, func(t require.TestingT) { require.GreaterOrEqual(t, len(inbox.Taken()), count) })
	taken := inbox.Taken()
	require.Len(t, taken, count)
	return taken
}
