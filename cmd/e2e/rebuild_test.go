package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestKafkasResetToolRebuildsAPausedView(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	s.requireFollows()
	s.OK("view", "pause", "sales")
	s.damageSales()
	s.OK("view", "resume", "sales")
	s.Wait()
	require.Empty(t, s.Warehouse.Rows("TABLE views.sales"), "a pause alone must not rebuild")

	s.OK("view", "pause", "sales")
	output, err := deploytest.Kafka(t).Tool(t.Context(), "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", s.Kafka, "--group", s.sales().Group, "--reset-offsets", "--to-earliest", "--all-topics", "--execute").CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), s.topic())
	s.OK("view", "resume", "sales")
	s.requireCurrent()
	require.Equal(t, 1, strings.Count(s.Log(), "its consumer group was rewound"))

	s.OK("view", "pause", "sales")
	s.OK("view", "resume", "sales")
	s.requireFollows()
	require.Equal(t, 1, strings.Count(s.Log(), "its consumer group was rewound"), "one reset makes one rebuild")
}

func TestReaderKeepsItsRowsThroughARebuild(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	s.Warehouse.Exec("CREATE VIEW public.report AS SELECT sum(cents) FROM views.sales")
	reader := s.Warehouse.Connect()
	defer reader.Close(t.Context())
	_, err := reader.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE report")
	require.NoError(t, err)
	before := s.Warehouse.Value("TABLE report")

	s.source.Exec(shopChange)
	s.OK("view", "rebuild", "sales")
	s.requireCurrent()
	var seen string
	require.NoError(t, reader.QueryRow(t.Context(), "SELECT sum::text FROM report").Scan(&seen))
	require.Equal(t, before, seen)
	require.Equal(t, s.source.Value("SELECT sum(cents) FROM orders"), s.Warehouse.Value("TABLE report"))
}

func TestDeletedTopicIsFilledAgain(t *testing.T) {
	t.Parallel()
	for name, topic := range map[string]string{"ledger": ".shop.public.orders", "checkpoints": "._datasponge.checkpoints.shop", "control": "._datasponge.control"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, laketest.Serve(t))
			s.requireFollows()
			_, err := kafkaAdmin(t, s.Lake).DeleteTopic(t.Context(), s.Prefix+topic)
			require.NoError(t, err)
			s.source.Exec(shopChange)
			// A wait may fail while the loss is being mended, but one that succeeds must be right.
			laketest.Eventually(t, func(t require.TestingT) { require.Zero(t, s.Run("wait", "--timeout", "1m")) })
			s.ViewEquals("sales", s.source, "shop", salesQuery)
			s.requireFollows()
			s.damageSales()
			s.OK("view", "rebuild", "sales")
			s.requireCurrent()
		})
	}
}

func TestDroppedWarehouseIsFilledAgain(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	address, err := url.Parse(s.Warehouse.URL)
	require.NoError(t, err)
	name := address.Path[1:]

	s.source.Exec("DROP DATABASE " + name + " WITH (FORCE)")
	s.source.Exec(shopChange)
	awaitFault(t, s.Lake, "warehouse", name)
	s.Wait("shop")
	s.source.Exec("CREATE DATABASE " + name + " TEMPLATE template0")
	s.requireCurrent()

	for _, schema := range []string{"views", "datasponge"} {
		s.Warehouse.Exec("DROP SCHEMA " + schema + " CASCADE")
		s.requireCurrent()
	}
	s.requireFollows()
}
