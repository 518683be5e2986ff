package deploy_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/data-sponge/datasponge/deploy"
)

func TestMemoryKafkaServesTransactionsAndGroups(t *testing.T) {
	kafka := memoryKafka(t)
	createTopic(t, kafka.Addr(), "orders", map[string]*string{"cleanup.policy": new("compact")})
	commit(t, kafka.Addr(), "orders", "a")
	commit(t, kafka.Addr(), "orders", "b")
	require.Equal(t, []string{"a", "b"}, consume(t, kafka.Addr(), "orders", "readers", 2))

	_, err := deploy.StartMemoryKafka(kafka.Addr())
	require.ErrorContains(t, err, "choose another address")

	require.NoError(t, kafka.Stop())
	again, err := deploy.StartMemoryKafka(kafka.Addr())
	require.NoError(t, err)
	defer func() { require.NoError(t, again.Stop()) }()
	topics, err := kadm.NewClient(kafkaClient(t, again.Addr())).ListTopics(t.Context())
	require.NoError(t, err)
	require.Empty(t, topics)
}

func memoryKafka(t *testing.T) *deploy.MemoryKafka {
	t.Helper()
	kafka, err := deploy.StartMemoryKafka("")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, kafka.Stop()) })
	return kafka
}
