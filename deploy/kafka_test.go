package deploy_test

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/kafkadist"
)

func TestKafkaKeepsItsDataHoweverItEnds(t *testing.T) {
	dir := serverDir(t)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "data.draft-1", "half-made"), 0o700))
	first, killParent := startParent(t, "kafka", dir)
	require.NoDirExists(t, filepath.Join(dir, "data.draft-1"))
	createTopic(t, first, "orders", nil)
	commit(t, first, "orders", "before the parent was killed")

	_, err := deploy.StartKafka(t.Context(), deploy.KafkaOptions{Dir: dir})
	require.ErrorContains(t, err, "is in use by a running program")

	leftover := serverPID(t, dir)
	killParent()
	require.True(t, child.Alive(leftover))
	kafka, err := deploy.StartKafka(t.Context(), deploy.KafkaOptions{Dir: dir})
	require.NoError(t, err)
	require.False(t, child.Alive(leftover))
	require.NotEqual(t, first, kafka.Addr(), "the leftover held that port when the new one was chosen")
	requireLoopbackOnly(t, serverPID(t, dir))
	group, err := syscall.Getpgid(serverPID(t, dir))
	require.NoError(t, err)
	require.Equal(t, syscall.Getpgrp(), group)
	commit(t, kafka.Addr(), "orders", "before the broker was killed")
	// Kafka acknowledges a commit before it writes the marker. This test is about data that is whole on disk.
	consume(t, kafka.Addr(), "orders", "before-the-kill", 2)

	signalAndAwait(t, dir, syscall.SIGKILL, kafka.Done())
	require.NoError(t, kafka.Start(t.Context()))
	require.False(t, closed(kafka.Done()))
	require.Equal(t, []string{"before the parent was killed", "before the broker was killed"},
		consume(t, kafka.Addr(), "orders", "readers", 2))

	require.NoError(t, kafka.Stop())
	require.True(t, closed(kafka.Done()))
	require.NoError(t, kafka.Stop())
}

func TestKafkaToolRewindsAGroup(t *testing.T) {
	kafka := deploytest.Kafka(t)
	topic := createTopic(t, kafka.Addr(), uniqueName(), nil)
	commit(t, kafka.Addr(), topic, "a")
	require.Equal(t, []string{"a"}, consume(t, kafka.Addr(), topic, topic, 1))
	commit(t, kafka.Addr(), topic, "b")
	require.Equal(t, []string{"b"}, consume(t, kafka.Addr(), topic, topic, 1))

	output, err := kafka.Tool(t.Context(), "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", kafka.Addr(), "--group", topic, "--reset-offsets", "--to-earliest", "--all-topics", "--execute").CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, []string{"a", "b"}, consume(t, kafka.Addr(), topic, topic, 2))
}

func TestKafkaCompactsPromptlyInTests(t *testing.T) {
	addr := deploytest.Kafka(t).Addr()
	topic := createTopic(t, addr, uniqueName(), map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("1"), "min.cleanable.dirty.ratio": new("0"),
	})
	commit(t, addr, topic, "old")
	// Each write rolls a segment, and only rolled segments are cleaned.
	for deadline := time.Now().Add(patience); consume(t, addr, topic, uniqueName(), 1)[0] == "old"; {
		require.True(t, time.Now().Before(deadline), "the old value is still there")
		commit(t, addr, topic, "new")
	}
}

func TestBrokersTakeLargeBatchesAndMakeNoTopics(t *testing.T) {
	for name, addr := range map[string]string{"kafka": deploytest.Kafka(t).Addr(), "memory": memoryKafka(t).Addr()} {
		t.Run(name, func(t *testing.T) {
			topic := createTopic(t, addr, uniqueName(), nil)
			commit(t, addr, topic, "small")
			client := kafkaClient(t, addr, kgo.ProducerBatchMaxBytes(33<<20), kgo.ProducerBatchCompression(kgo.NoCompression()),
				kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(3))
			require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: make([]byte, 32<<20)}).FirstErr())
			err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "unknown"}).FirstErr()
			require.ErrorIs(t, err, kerr.UnknownTopicOrPartition)
		})
	}
}

func TestKafkaExplainsWhyItCannotStart(t *testing.T) {
	start := func(t *testing.T, options deploy.KafkaOptions) error {
		options.Dir = serverDir(t)
		_, err := deploy.StartKafka(t.Context(), options)
		return err
	}
	t.Run("port taken", func(t *testing.T) {
		require.ErrorContains(t, start(t, deploy.KafkaOptions{Listen: occupy(t, "127.0.0.1:0")}), "choose another address")
	})
	t.Run("reserved setting", func(t *testing.T) {
		err := start(t, deploy.KafkaOptions{Settings: map[string]string{"listeners": "PLAINTEXT://127.0.0.1:0"}})
		require.ErrorContains(t, err, "follows from Dir and Listen")
	})
	t.Run("bad setting", func(t *testing.T) {
		require.ErrorContains(t, start(t, deploy.KafkaOptions{Settings: map[string]string{"num.io.threads": "many"}}), "num.io.threads")
	})
	t.Run("no Kafka in KAFKA_HOME", func(t *testing.T) {
		t.Setenv("KAFKA_HOME", t.TempDir())
		require.ErrorContains(t, start(t, deploy.KafkaOptions{}), "point it at Apache Kafka 4")
	})
	t.Run("no Maven", func(t *testing.T) {
		dist, err := kafkadist.Find(t.Context(), io.Discard)
		require.NoError(t, err)
		java, err := filepath.EvalSymlinks(dist.Java)
		require.NoError(t, err)
		t.Setenv("JAVA_HOME", filepath.Dir(filepath.Dir(java)))
		t.Setenv("KAFKA_HOME", "")
		for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
			t.Setenv(name, t.TempDir())
		}
		require.ErrorContains(t, start(t, deploy.KafkaOptions{}), "`sudo apt-get install maven` or `brew install maven`")
	})
	t.Run("no Java", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("Homebrew's Java cannot be hidden")
		}
		t.Setenv("JAVA_HOME", "")
		t.Setenv("PATH", t.TempDir())
		require.ErrorContains(t, start(t, deploy.KafkaOptions{}), "needs Java 17 or newer")
	})
}

func uniqueName() string { return rand.Text() }

func kafkaClient(t *testing.T, addr string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(addr), kgo.MetadataMinAge(tick))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func createTopic(t *testing.T, addr, topic string, configs map[string]*string) string {
	t.Helper()
	_, err := kadm.NewClient(kafkaClient(t, addr)).CreateTopic(t.Context(), 1, 1, configs, topic)
	require.NoError(t, err)
	return topic
}

// commit writes a value, always under the same key, in a transaction.
func commit(t *testing.T, addr, topic, value string) {
	t.Helper()
	client := kafkaClient(t, addr, kgo.TransactionalID(topic))
	defer client.Close()
	require.NoError(t, client.BeginTransaction())
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte("key"), Value: []byte(value)}).FirstErr())
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
}

// consume reads a group's next values and commits its position.
func consume(t *testing.T, addr, topic, group string, count int) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client := kafkaClient(t, addr, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	var values []string
	for len(values) < count {
		fetches := client.PollRecords(ctx, count-len(values))
		require.NoError(t, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	require.NoError(t, client.CommitUncommittedOffsets(ctx))
	return values
}
