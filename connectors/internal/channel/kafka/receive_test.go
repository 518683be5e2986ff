package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/connectors/internal/channel/channeltest"
	"github.com/data-sponge/datasponge/connectors/internal/channel/kafka/kafkatest"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestPlainRecords(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	topic.put(kgo.KeyStringRecord("ada", "1"), kgo.KeySliceRecord([]byte{0, 1}, nil))
	first, _ := topic.listen("?from=start")
	second, _ := topic.listen("?from=start")
	taken := await(t, first, 2)
	require.Equal(t, taken, await(t, second, 2), "a record is the same event each time")
	require.Regexp(t, `^[0-9a-f]{32}-0-1$`, taken[1].Event.ID)
	require.Equal(t, "kafka://"+topic.broker+"/"+topic.name, taken[0].Event.Source)
	require.Equal(t, []string{"ada", "AAE="}, []string{taken[0].Event.OrderKey(), taken[1].Event.OrderKey()})
}

func TestTheEndIsFixedAtTheFirstStart(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	topic.put(kgo.StringRecord("before"))
	inbox, stop := topic.listen("")
	stop()
	topic.put(kgo.StringRecord("after"))
	inbox.Listen(t, Channel, topic.config(""))
	require.Equal(t, "after", string(await(t, inbox, 1)[0].Event.Data))
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	inbox, _ := topic.listen("")
	topic.client = kafkatest.Client(t, topic.broker, kgo.TransactionalID(topic.name))
	for _, value := range []string{"aborted", "committed"} {
		require.NoError(t, topic.client.BeginTransaction())
		topic.put(kgo.StringRecord(value))
		require.NoError(t, topic.client.EndTransaction(t.Context(), value == "committed"))
	}
	channeltest.Eventually(t, func(t require.TestingT) { require.Contains(t, inbox.Position(), `{"0":4}`) })
	require.Equal(t, "committed", string(await(t, inbox, 1)[0].Event.Data))
}

func TestANewPartitionIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	inbox, _ := topic.listen("")
	added, err := topic.admin.CreatePartitions(t.Context(), 1, topic.name)
	require.NoError(t, err)
	require.NoError(t, added.Error())
	channeltest.Eventually(t, func(c require.TestingT) {
		ends, err := topic.admin.ListEndOffsets(t.Context(), topic.name)
		require.NoError(c, err)
		require.Len(c, ends[topic.name], 2)
	})
	topic.put(&kgo.Record{Partition: 1, Value: []byte("new")})
	require.Equal(t, "new", string(await(t, inbox, 1)[0].Event.Data))
}

func TestRecordsLostToRetentionAreAFault(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	inbox, stop := topic.listen("")
	stop()
	topic.put(kgo.StringRecord("lost"), kgo.StringRecord("lost"), kgo.StringRecord("kept"))
	deleted, err := topic.admin.DeleteRecords(t.Context(), kadm.Offsets{topic.name: {0: {Topic: topic.name, At: 2}}})
	require.NoError(t, err)
	require.NoError(t, deleted.Error())
	inbox.Listen(t, Channel, topic.config(""))
	taken := await(t, inbox, 2)
	require.ErrorContains(t, taken[0].Fault, "offsets 0 to 1 of partition 0")
	require.Equal(t, "kept", string(taken[1].Event.Data))
}

func TestATopicThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	inbox, _ := topic.listen("")
	topic.put(kgo.StringRecord("old"))
	await(t, inbox, 1)
	_, err := topic.admin.DeleteTopic(t.Context(), topic.name)
	require.NoError(t, err)
	topic.client = kafkatest.Client(t, topic.broker)
	deploytest.CreateTopic(t, topic.client, topic.name, 1, nil)
	topic.put(kgo.StringRecord("new"))
	taken := await(t, inbox, 3)
	require.ErrorContains(t, taken[1].Fault, "made again")
	require.Equal(t, "new", string(taken[2].Event.Data))
	require.NotEqual(t, taken[0].Event.ID, taken[2].Event.ID)
}

func TestWhatIsTooLargeIsSetAside(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1, nil)
	topic.client = kafkatest.Client(t, topic.broker, kgo.ProducerBatchMaxBytes(maxDecompressedBytes+1<<20), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	for _, size := range []int{cloudevent.MaxBytes + 1, maxDecompressedBytes + 1, 1} {
		topic.put(kgo.SliceRecord(make([]byte, size)))
	}
	inbox, _ := topic.listen("?from=start")
	taken := await(t, inbox, 3)
	require.ErrorContains(t, taken[0].Fault, "limit")
	require.ErrorContains(t, taken[1].Fault, "offsets 1 to 1")
	require.NoError(t, taken[2].Fault)
}

func TestAPositionPastTheEndMovesBack(t *testing.T) {
	past := position{TopicID: "a", Next: map[int32]int64{0: 9, 1: 5}}
	losses := past.fit("t", "a", map[int32]span{0: {0, 4, 5}, 1: {0, 4, 5}})
	require.Len(t, losses, 1)
	require.ErrorContains(t, losses[0].Fault, "from offset 9 to 5")
	require.Equal(t, map[int32]int64{0: 4, 1: 5}, past.Next)
}
