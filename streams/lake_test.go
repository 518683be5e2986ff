package streams_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

func newConfig(t *testing.T) streams.Config {
	t.Parallel()
	return streams.Config{Brokers: []string{deploytest.Kafka(t).Addr()}, Prefix: "t" + streams.NewID(), Node: "node", Key: strings.Repeat("k", 32)}
}

func open(t *testing.T, config streams.Config) *streams.Lake {
	lake, err := streams.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(lake.Close)
	return lake
}

func TestLakeKeepsItsIdentityAndSettings(t *testing.T) {
	config := newConfig(t)
	config.Settings.Partitions = 2
	first := open(t, config)
	config.Settings.Partitions = 0
	second := open(t, config)
	require.Equal(t, first.ID(), second.ID())
	require.Equal(t, 2, second.Settings().Partitions)

	for want, change := range map[string]func(*streams.Config){
		"--partitions 2":    func(c *streams.Config) { c.Settings.Partitions = 3 },
		"--schema-registry": func(c *streams.Config) { c.RegistryURL = "http://127.0.0.1:1" },
	} {
		changed := config
		change(&changed)
		_, err := streams.Open(t.Context(), changed)
		require.ErrorIs(t, err, streams.ErrUnusable)
		require.ErrorContains(t, err, want)
	}
}

func TestNewWriterFencesTheOldOneAndDropsItsOpenRecords(t *testing.T) {
	lake, ctx := open(t, newConfig(t)), t.Context()
	table, err := lake.EnsureTable(ctx, schemas.Table{Source: "shop", Schema: "public", Name: "orders"})
	require.NoError(t, err)
	write := func(writer *streams.Writer, value string, sequence int64) error {
		require.NoError(t, writer.Append(ctx, table.Topic, []byte("key"), []byte(value)))
		state := table
		if last, found := writer.Last().Tables["orders"]; found {
			state = last
		}
		return writer.Commit(ctx, streams.Checkpoint{Sequence: sequence, Tables: map[string]streams.TableState{"orders": state}})
	}

	old, err := lake.NewWriter(ctx, "shop")
	require.NoError(t, err)
	defer old.Close()
	require.NoError(t, write(old, "first", 1))
	require.NoError(t, old.Append(ctx, table.Topic, []byte("key"), []byte("never committed")))

	next, err := lake.NewWriter(ctx, "shop")
	require.NoError(t, err)
	defer next.Close()
	require.Equal(t, int64(1), next.Last().Sequence)
	require.Error(t, write(old, "from the fenced writer", 2))
	require.NoError(t, write(next, "second", 2))

	var values []string
	state := next.Last().Tables["orders"]
	for partition, end := range state.Ends {
		require.NoError(t, lake.ReadPartition(ctx, state, int32(partition), 0, end, func(record streams.Record) error {
			values = append(values, string(record.Value))
			return nil
		}))
	}
	require.Equal(t, []string{"first", "second"}, values)
}

func TestTablesWhoseTopicsWouldCollideGetOneEach(t *testing.T) {
	lake := open(t, newConfig(t))
	var topics []string
	for range 2 {
		for _, name := range [][2]string{{"a_b", "c"}, {"a", "b_c"}} {
			table, err := lake.EnsureTable(t.Context(), schemas.Table{Source: "shop", Schema: name[0], Name: name[1]})
			require.NoError(t, err)
			_, topic, _ := strings.Cut(table.Topic, ".")
			topics = append(topics, topic)
		}
	}
	require.Equal(t, []string{"shop.a_b.c", "shop.a.b-5fc", "shop.a_b.c", "shop.a.b-5fc"}, topics)
}

func TestJobAnswersAfreshOnceTheControlTopicIsDeleted(t *testing.T) {
	config := newConfig(t)
	board := streams.NewBoard[int](open(t, config), "job")
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	starts := 0
	working.Go(func() {
		board.Work(ctx, "one", func(ctx context.Context, reporter *streams.Reporter[int]) error {
			starts++
			return reporter.Idle(ctx, starts)
		}, func(error) int { return -1 })
	})
	ask := func() (answer int, err error) {
		err = board.Ask(ctx, []string{"one"}, func(_ string, given int) error { answer = given; return nil })
		return answer, err
	}
	answer, err := ask()
	require.NoError(t, err)
	require.Equal(t, 1, answer)

	client, err := kgo.NewClient(kgo.SeedBrokers(config.Brokers...))
	require.NoError(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).DeleteTopic(ctx, config.Prefix+"._datasponge.control")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		answer, err := ask()
		return err == nil && answer == 2
	}, 2*time.Minute, 10*time.Millisecond)
}
