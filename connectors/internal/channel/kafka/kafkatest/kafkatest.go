// Package kafkatest gives a test topics on a real Kafka. The test's binary must use deploytest.Main.
package kafkatest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/connectors/internal/channel/channeltest"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// New starts a broker with TLS, which takes seconds. Its URLs have sasl=scram-sha-512, and their login works with each mechanism.
func New(t testing.TB) channeltest.Endpoint {
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	authority, password := deploytest.NewAuthority(t), rand.Text()
	cluster := deploytest.StartCluster(t, deploytest.ClusterOptions{
		Listeners: []deploytest.Listener{{Name: "LOGIN", Protocol: "SASL_SSL"}},
		FormatArgs: []string{
			"--add-scram", "SCRAM-SHA-256=[name=ada,password=" + password + "]",
			"--add-scram", "SCRAM-SHA-512=[name=ada,password=" + password + "]",
		},
		Settings: map[string]string{
			// After a kill, the broker must wait out its old session.
			"broker.heartbeat.interval.ms": "100", "broker.session.timeout.ms": "1500",
			"ssl.keystore.type": "PEM", "ssl.keystore.location": authority.Issue("broker"),
			"listener.name.login.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.login.scram-sha-256.sasl.jaas.config": scram,
			"listener.name.login.scram-sha-512.sasl.jaas.config": scram,
			"listener.name.login.plain.sasl.jaas.config":         fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required user_ada=%q;", password),
		},
	})
	endpoint := newEndpoint(t, cluster.Addrs(deploytest.Plaintext)[0], url.URL{
		Scheme: "kafkas", User: url.UserPassword("ada", password), Host: cluster.Addrs("LOGIN")[0],
		RawQuery: url.Values{"sasl": {"scram-sha-512"}, "tls-ca": {authority.File}}.Encode(),
	})
	endpoint.Restart = func(t testing.TB) {
		cluster[0].Kill()
		require.NoError(t, cluster[0].Start(t.Context()))
	}
	return endpoint
}

// Shared makes topics on deploytest.Kafka, with no TLS and no login. Its Restart is nil.
func Shared(t testing.TB) channeltest.Endpoint {
	broker := deploytest.Kafka(t).Addr()
	return newEndpoint(t, broker, url.URL{Scheme: "kafka", Host: broker})
}

// Client returns one for a broker with no TLS, until the test ends.
func Client(t testing.TB, broker string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(broker), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }), kgo.UnknownTopicRetries(-1))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// newEndpoint makes topics of one partition, so that the peer sees one order.
func newEndpoint(t testing.TB, broker string, base url.URL) channeltest.Endpoint {
	in, out := "in-"+rand.Text(), "out-"+rand.Text()
	client := Client(t, broker)
	deploytest.CreateTopic(t, client, in, 1, nil)
	deploytest.CreateTopic(t, client, out, 1, nil)
	client.AddConsumeTopics(out)
	var mu sync.Mutex
	var got []string
	var reading sync.WaitGroup
	reading.Go(func() {
		for t.Context().Err() == nil {
			for record := range client.PollFetches(t.Context()).RecordsAll() {
				mu.Lock()
				got = append(got, spell(record))
				mu.Unlock()
			}
		}
	})
	t.Cleanup(reading.Wait)
	return channeltest.Endpoint{
		In: base.JoinPath(in).String(), Out: base.JoinPath(out).String(), Durable: true,
		Put: func(t testing.TB, body []byte) {
			ctx, cancel := context.WithTimeout(t.Context(), channeltest.Patience)
			defer cancel()
			require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: in, Value: body}).FirstErr())
		},
		Got: func() []string {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(got)
		},
	}
}

// spell gives a record of binary mode in the JSON format, or else why it is none.
func spell(record *kgo.Record) string {
	attributes := map[string]string{}
	for _, header := range record.Headers {
		if name, is := strings.CutPrefix(header.Key, "ce_"); is {
			attributes[name] = string(header.Value)
		} else if header.Key == "content-type" {
			attributes["datacontenttype"] = string(header.Value)
		}
	}
	event, err := cloudevent.FromBinary(attributes, record.Value)
	if err != nil {
		return err.Error()
	}
	return string(event.AppendJSON(nil))
}
