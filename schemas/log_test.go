package schemas_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/schemas/internal/server"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

// newTopic makes a topic that is compacted as soon as Kafka can.
func newTopic(t testing.TB) string {
	topic := "registry-" + rand.Text()
	configs := map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0"),
	}
	deploytest.CreateTopic(t, kafkaClient(t), topic, 1, configs)
	return topic
}

func kafkaClient(t testing.TB, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(deploytest.Kafka(t).Addr()), kgo.ProducerLinger(0))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// A kafkaLog is one server's connection to a topic.
type kafkaLog struct {
	client *kgo.Client
	topic  string
	seen   []*kgo.Record
	visits int
}

func openLog(t testing.TB, topic string) *kafkaLog {
	return &kafkaLog{client: kafkaClient(t, kgo.ConsumeTopics(topic)), topic: topic}
}

func (l *kafkaLog) Append(ctx context.Context, key, value []byte) error {
	return l.client.ProduceSync(ctx, &kgo.Record{Topic: l.topic, Key: key, Value: value}).FirstErr()
}

func (l *kafkaLog) ReadFrom(ctx context.Context, offset int64, visit func(key, value []byte) error) (int64, error) {
	ends, err := kadm.NewClient(l.client).ListEndOffsets(ctx, l.topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return offset, err
	}
	end, _ := ends.Lookup(l.topic, 0)
	for end.Offset > 0 && (len(l.seen) == 0 || l.seen[len(l.seen)-1].Offset < end.Offset-1) {
		fetches := l.client.PollFetches(ctx)
		l.seen = append(l.seen, fetches.Records()...)
		if err := fetches.Err(); err != nil {
			return offset, err
		}
	}
	for _, record := range l.seen {
		if offset <= record.Offset && record.Offset < end.Offset {
			l.visits++
			if err := visit(record.Key, record.Value); err != nil {
				return offset, err
			}
		}
	}
	return end.Offset, nil
}

// A faultyLog passes appends through a function, which may delay them or hide their success.
type faultyLog struct {
	*kafkaLog
	append func(land func() error) error
}

func (l faultyLog) Append(ctx context.Context, key, value []byte) error {
	return l.append(func() error { return l.kafkaLog.Append(context.WithoutCancel(ctx), key, value) })
}

// serve starts a registry under /registry, as a lake does.
func serve(t testing.TB, log server.Log) (client *sr.Client, url string) {
	server := httptest.NewServer(http.StripPrefix("/registry", schemas.NewRegistryServer(log)))
	t.Cleanup(server.Close)
	url = server.URL + "/registry"
	client, err := sr.NewClient(sr.URLs(url), sr.HTTPClient(server.Client()))
	require.NoError(t, err)
	return client, url
}

func requireCode(t *testing.T, status, code int, err error) {
	t.Helper()
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	require.True(t, ok, "want error %d, got %v", code, err)
	require.Equal(t, [2]int{status, code}, [2]int{refusal.StatusCode, refusal.ErrorCode}, refusal.Message)
}

func record(fields string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"R","fields":[` + fields + `]}`}
}

// named returns schemas that differ only in a property.
func named(name string) sr.Schema {
	return sr.Schema{Schema: `{"type":"string","owner":"` + name + `"}`}
}

func register(t *testing.T, client *sr.Client, subject string, schema sr.Schema) int {
	t.Helper()
	id, err := client.RegisterSchema(t.Context(), subject, schema, -1, -1)
	require.NoError(t, err)
	return id
}
