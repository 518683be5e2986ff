package e2e

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas"
)

func requireRegistryCode(t *testing.T, code int, err error) {
	t.Helper()
	refusal, refused := errors.AsType[*sr.ResponseError](err)
	require.True(t, refused, "want error %d, got %v", code, err)
	require.Equal(t, code, refusal.ErrorCode, refusal.Message)
}

func TestClientsEvolveSchemasThroughTheRegistry(t *testing.T) {
	t.Parallel()
	lake := laketest.Serve(t)
	for name, test := range map[string]func(*testing.T, *laketest.Lake, string){"python": testPythonEvolves, "franz-go": testFranzEvolves} {
		t.Run(name, func(t *testing.T) {
			topic := lake.Prefix + "." + name
			deploytest.CreateTopic(t, kafkaClient(t, lake), topic, 1, nil)
			test(t, lake.For(t), topic)
		})
	}
}

func testPythonEvolves(t *testing.T, lake *laketest.Lake, topic string) {
	if _, err := os.Stat(python); err != nil && os.Getenv("CI") == "" {
		t.Skip("Python's confluent-kafka is not installed; run `make deps`")
	}
	ctx, cancel := context.WithTimeout(t.Context(), laketest.Patience)
	defer cancel()
	script := exec.CommandContext(ctx, python, "testdata/registry/evolve.py", lake.Kafka, lake.URL+"/registry", topic)
	script.Env, script.Stderr = append(os.Environ(), "DATASPONGE_TOKEN="+lake.Token), t.Output()
	printed, err := script.Output()
	require.NoError(t, err)
	require.JSONEq(t, `[{"name": "Ada", "home": {"city": "London"}, "year": 1}, {"name": "Lin", "home": {"city": "Taipei"}, "year": 3}]`, string(printed))
}

func testFranzEvolves(t *testing.T, lake *laketest.Lake, topic string) {
	client, ctx, subject := registryClient(t, lake), t.Context(), topic+"-value"
	point, err := client.CreateSchema(ctx, "point", sr.Schema{Schema: `{"type":"record","name":"Point","fields":[{"name":"x","type":"long"}]}`})
	require.NoError(t, err)
	trip := func(more string) sr.Schema {
		return sr.Schema{
			Schema:     `{"type":"record","name":"Trip","fields":[{"name":"from","type":"Point"}` + more + `]}`,
			References: []sr.SchemaReference{{Name: "Point", Subject: point.Subject, Version: point.Version}},
		}
	}
	var header sr.ConfluentHeader
	// Avro writes a record of longs as Go does varints.
	send := func(schema sr.Schema, longs ...int64) {
		registered, err := client.CreateSchema(ctx, subject, schema)
		require.NoError(t, err)
		value, err := header.AppendEncode(nil, registered.ID, nil)
		require.NoError(t, err)
		for _, long := range longs {
			value = binary.AppendVarint(value, long)
		}
		produce(t, lake, &kgo.Record{Topic: topic, Value: value})
	}
	send(trip(""), 4)
	_, err = client.CreateSchema(ctx, subject, trip(`,{"name":"to","type":"Point"}`))
	requireRegistryCode(t, 409, err)
	send(trip(`,{"name":"to","type":"Point","default":{"x":0}}`), 5, -6)
	requireRegistryCode(t, 42206, client.DeleteSchema(ctx, point.Subject, point.Version, sr.SoftDelete))

	registry, err := schemas.NewRegistry(registryURL(lake, lake.Token), nil)
	require.NoError(t, err)
	versions, err := registry.Versions(ctx, subject)
	require.NoError(t, err)
	var trips []map[string]int64
	for _, record := range readTopic(t, lake, topic) {
		id, rest, err := header.DecodeID(record.Value)
		require.NoError(t, err)
		written, err := client.SchemaByID(ctx, id)
		require.NoError(t, err)
		require.Equal(t, trip("").References, written.References)
		found, err := client.LookupSchema(ctx, subject, written)
		require.NoError(t, err)
		read := map[string]int64{}
		for _, field := range versions[found.Version-1].Fields {
			if field.Type == "long" {
				long, size := binary.Varint(rest)
				read[field.Name], rest = long, rest[size:]
			}
		}
		require.Empty(t, rest)
		trips = append(trips, read)
	}
	require.Equal(t, []map[string]int64{{"from.x": 4}, {"from.x": 5, "to.x": -6}}, trips)
}
