package streams_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

func adminOf(t testing.TB, config streams.Config) *kadm.Client {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(config.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	require.NoError(t, err)
	t.Cleanup(admin.Close)
	return admin
}

// addTables makes the topics of a source's tables, and a checkpoint that names them.
func addTables(t testing.TB, lake *streams.Lake, source string, count int) {
	ctx, tables := t.Context(), map[string]streams.TableState{}
	require.NoError(t, streams.NewStore[string](lake, "source").Update(ctx, source, func(*string) (*string, error) { return &source, nil }))
	for i := range count {
		table := schemas.Table{Source: source, Schema: "public", Name: fmt.Sprint("t", i)}
		state, err := lake.EnsureTable(ctx, table)
		require.NoError(t, err)
		tables[table.Name] = state
	}
	writer, err := lake.NewWriter(ctx, source)
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.Commit(ctx, streams.Checkpoint{Tables: tables}))
}

// awaitWarnings waits until there is one warning for each pattern, and no other.
func awaitWarnings(t *testing.T, lake *streams.Lake, patterns ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		warnings := lake.TopicWarnings(t.Context())
		assert.Len(c, warnings, len(patterns))
		for _, pattern := range patterns {
			assert.Regexp(c, pattern, strings.Join(warnings, "\n"))
		}
	}, 2*time.Minute, 100*time.Millisecond)
}

func TestChangedTopicSettingsAreWarnedOfOnEveryNode(t *testing.T) {
	config, ctx := newConfig(t), t.Context()
	first := open(t, config)
	config.Node = "second"
	second := open(t, config)
	config.Node, config.OneBroker = "third", true
	lake := open(t, config)
	addTables(t, first, "shop", 5)
	require.NoError(t, first.AuditLog().Append(ctx, []byte("key"), []byte("entry")))
	admin, name := adminOf(t, config), func(rest string) string { return config.Prefix + "." + rest }
	_, err := admin.CreateTopic(ctx, 7, 1, nil, name("shop.public.strangers"))
	require.NoError(t, err)
	awaitWarnings(t, second, `topics \S+, \S+, \S+ and \d+ more have a replication factor of 1, and not 3.*kafka-reassign-partitions`)

	set := func(topic, setting, value string) {
		altered, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: setting, Value: &value}}, name(topic))
		require.NoError(t, err)
		require.NoError(t, altered[0].Err)
	}
	var patterns []string
	for _, change := range [][4]string{
		{"shop.public.t0", "cleanup.policy", "compact,delete", "compact"},
		{"shop.public.t0", "retention.ms", "604800000", "-1"},
		{"shop.public.t1", "retention.bytes", "1000000", "-1"},
		{"shop.public.t1", "min.compaction.lag.ms", "0", "604800000"},
		{"shop.public.t2", "min.insync.replicas", "2", "1"},
		{"_datasponge.checkpoints.shop", "delete.retention.ms", "1", "2592000000"},
		{"_datasponge.definitions", "unclean.leader.election.enable", "true", "false"},
		{"_datasponge.audit", "cleanup.policy", "compact", "delete"},
		{"_datasponge.schemas", "max.message.bytes", "1048588", "69206016"},
	} {
		set(change[0], change[1], change[2])
		patterns = append(patterns, fmt.Sprintf("topic %s has %s=%s,.*--add-config %[2]s=%[4]s`", name(change[0]), change[1], change[2], change[3]))
	}
	_, err = admin.CreatePartitions(ctx, 1, name("shop.public.t3"))
	require.NoError(t, err)
	patterns = append(patterns, "t3 has 5 partitions, and not 4; .*delete the topic")
	awaitWarnings(t, lake, patterns...)

	set("shop.public.t0", "cleanup.policy", "compact")
	awaitWarnings(t, lake, patterns[1:]...)
}

func TestTopicMadeWhileABrokerIsDownGetsThreeReplicas(t *testing.T) {
	t.Parallel()
	cluster, ctx := deploytest.StartCluster(t, deploytest.ClusterOptions{Brokers: 3, Settings: map[string]string{
		"unclean.leader.election.enable": "true", "broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "500",
	}}), t.Context()
	config := streams.Config{Brokers: cluster.Addrs(deploytest.Plaintext), Node: "node", Key: strings.Repeat("k", 32)}
	admin := adminOf(t, config)
	// Killing a second broker would take the controllers' majority too, so it takes a topic of two replicas to get down to one.
	_, err := admin.CreateTopic(ctx, 3, 2, map[string]*string{
		"retention.ms": new("-1"), "max.message.bytes": new("69206016"), "unclean.leader.election.enable": new("false"),
	}, "_datasponge.weak")
	require.NoError(t, err)
	cluster[2].Kill()
	require.Eventually(t, func() bool {
		brokers, err := admin.ListBrokers(ctx)
		return err == nil && len(brokers) == 2
	}, 2*time.Minute, 100*time.Millisecond)

	lake := open(t, config)
	addTables(t, lake, "shop", 1)
	topics, err := admin.ListTopics(ctx)
	require.NoError(t, err)
	require.Contains(t, topics, "shop.public.t0")
	delete(topics, "_datasponge.weak")
	topics.EachPartition(func(partition kadm.PartitionDetail) { require.Len(t, partition.Replicas, 3, partition.Topic) })
	described, err := admin.DescribeTopicConfigs(ctx, topics.Names()...)
	require.NoError(t, err)
	for _, topic := range described {
		settings := map[string]string{}
		for _, setting := range topic.Configs {
			settings[setting.Key] = setting.MaybeValue()
		}
		require.Subset(t, settings, map[string]string{"min.insync.replicas": "2", "unclean.leader.election.enable": "false"}, topic.Name)
	}
	awaitWarnings(t, lake, "topic _datasponge.weak has a replication factor of 2, and not 3", "topic _datasponge.weak has a partition with 1 of its 2 replicas in sync.*start the brokers")
}

func TestNewLakeRefusesAPrefixThatItsNamesWouldLose(t *testing.T) {
	config := newConfig(t)
	config.Prefix += strings.Repeat("p", 100)
	_, err := streams.Open(t.Context(), config)
	require.ErrorIs(t, err, streams.ErrUnusable)
	require.ErrorContains(t, err, "--prefix is too long")
}
