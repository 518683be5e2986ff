package e2e

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/schemas"
)

func registryURL(lake *laketest.Lake, password string) string {
	address, _ := url.Parse(lake.URL + "/registry")
	address.User = url.UserPassword("anyone", password)
	return address.String()
}

func registryClient(t *testing.T, lake *laketest.Lake) *sr.Client {
	client, err := sr.NewClient(sr.URLs(lake.URL+"/registry"), sr.BearerToken(lake.Token))
	require.NoError(t, err)
	return client
}

func TestOrdinaryConsumerReadsTheLedger(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	s.source.Exec("INSERT INTO orders VALUES (41, 'new', 1); UPDATE orders SET cents = 2 WHERE id = 7; DELETE FROM orders WHERE id = 9")
	s.Wait()

	configs, err := kafkaAdmin(t, s.Lake).DescribeTopicConfigs(t.Context(), s.topic())
	require.NoError(t, err)
	settings := map[string]string{}
	for _, config := range configs[0].Configs {
		settings[config.Key] = config.MaybeValue()
	}
	require.Subset(t, settings, map[string]string{"cleanup.policy": "compact", "min.compaction.lag.ms": "604800000", "delete.retention.ms": "2592000000"})

	keySchema, err := registryClient(t, s.Lake).SchemaByVersion(t.Context(), s.topic()+"-key", -1)
	require.NoError(t, err)
	valueSchema, err := registryClient(t, s.Lake).SchemaByVersion(t.Context(), s.topic()+"-value", -1)
	require.NoError(t, err)
	registry, err := schemas.NewRegistry(registryURL(s.Lake, s.Token), nil)
	require.NoError(t, err)
	codec, err := registry.Codec(t.Context(), keySchema.ID, valueSchema.ID)
	require.NoError(t, err)

	var header sr.ConfluentHeader
	var changes []schemas.Change
	previous, sequences, tombstones := map[int32]*kgo.Record{}, map[int32]int64{}, 0
	for _, record := range readTopic(t, s.Lake, s.topic()) {
		keyID, key, err := header.DecodeID(record.Key)
		require.NoError(t, err)
		require.Equal(t, keySchema.ID, keyID)
		// Avro writes a long as Go does a varint.
		id, _ := binary.Varint(key)
		require.Equal(t, murmur2Partition(record.Key, 4), record.Partition)
		if record.Value == nil {
			require.EqualValues(t, 9, id)
			require.Equal(t, previous[record.Partition].Key, record.Key, "a tombstone follows its delete")
			tombstones++
			continue
		}
		valueID, _, err := header.DecodeID(record.Value)
		require.NoError(t, err)
		require.Equal(t, valueSchema.ID, valueID)
		change, err := codec.DecodeEnvelope(record.Value)
		require.NoError(t, err)
		require.Greater(t, change.Origin.Sequence, sequences[record.Partition])
		previous[record.Partition], sequences[record.Partition], changes = record, change.Origin.Sequence, append(changes, change)
	}
	require.Equal(t, 1, tombstones)
	require.Len(t, sequences, 4, "every partition has its share")

	slices.SortFunc(changes, func(a, b schemas.Change) int { return cmp.Compare(a.Origin.Sequence, b.Origin.Sequence) })
	require.Len(t, slices.CompactFunc(slices.Clone(changes), func(a, b schemas.Change) bool { return a.Origin.Sequence == b.Origin.Sequence }), 43)
	var later []string
	for i, change := range changes {
		if i < 40 {
			require.EqualValues(t, 'r', change.Op)
		} else {
			later = append(later, fmt.Sprintf("%c %s %s", change.Op, change.Before[:min(3, len(change.Before))], change.After[:min(3, len(change.After))]))
		}
	}
	require.ElementsMatch(t, []string{"c [] [41 new 1]", "u [7 r1 700] [7 r1 2]", "d [9 r0 900] []"}, later)
}

func murmur2Partition(key []byte, partitions int) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, partitions))
}

func TestGroupMirrorsAViewsOffsetsForLagMonitors(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	s.requireFollows()
	admin, group, last := kafkaAdmin(t, s.Lake), s.sales().Group, lastOffsets(readTopic(t, s.Lake, s.topic()))
	require.Equal(t, s.Prefix+".sales-v1", group)
	laketest.Eventually(t, func(attempt require.TestingT) {
		committed, err := admin.FetchOffsets(t.Context(), group)
		require.NoError(attempt, err)
		for partition, offset := range last {
			found, _ := committed.Lookup(s.topic(), partition)
			require.Greater(attempt, found.At, offset)
		}
	})
}
