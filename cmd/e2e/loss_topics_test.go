package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// deleteTopics takes names without the lake's prefix, and returns once the broker no longer has those topics.
func deleteTopics(t *testing.T, lake *laketest.Lake, names ...string) {
	t.Helper()
	for _, name := range names {
		topic := lake.Prefix + "." + name
		listed, err := kafkaAdmin(t, lake).ListTopics(t.Context(), topic)
		require.NoError(t, err)
		_, err = kafkaAdmin(t, lake).DeleteTopic(t.Context(), topic)
		require.NoError(t, err)
		laketest.Eventually(t, func(attempt require.TestingT) {
			now, err := kafkaAdmin(t, lake).ListTopics(t.Context(), topic)
			require.NoError(attempt, err)
			require.NotEqual(attempt, listed[topic].ID, now[topic].ID)
		})
	}
}

// awaitMended allows for a `wait` that fails while a loss is being mended.
func awaitMended(t *testing.T, lake *laketest.Lake) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) { require.Zero(t, lake.Run("wait", "--timeout", "30s")) })
}

func TestHistoryOutlivesDeletedTopics(t *testing.T) {
	t.Parallel()
	s := openLoggedShop(t, archivingLake(t, t.TempDir()), laketest.NewDatabase(t, "CREATE TABLE notes (id int PRIMARY KEY)"))
	s.OK("view", "create", "versions", "--wait", "--sql", `SELECT _sequence, cents FROM history."shop.orders" WHERE id = 7`)
	want, numbers := []string{"r 700"}, []string{"700"}
	for i, loss := range []struct {
		topic   string
		stopped bool
	}{
		{"_datasponge.checkpoints.shop", false},
		{"_datasponge.checkpoints.shop", true},
		{"history.shop.orders", false},
		{"_datasponge.checkpoints.history", false},
		{"_datasponge.control", true},
	} {
		t.Log(loss)
		// The source's last number is then in another table than the one that changes next.
		s.source.Exec(fmt.Sprintf("INSERT INTO notes VALUES (%d)", i))
		s.Wait()
		change := fmt.Sprintf("UPDATE orders SET cents = %d WHERE id = 7", i)
		if loss.stopped {
			s.Stop(syscall.SIGTERM)
			deleteTopics(t, s.Lake, loss.topic)
			s.source.Exec(change)
			s.Start()
		} else {
			deleteTopics(t, s.Lake, loss.topic)
			awaitMended(t, s.Lake)
			s.source.Exec(change)
		}
		awaitMended(t, s.Lake)
		want, numbers = append(want, fmt.Sprint("u ", i)), append(numbers, fmt.Sprint(i))
		require.Equal(t, want, centsOf(t, s.Lake, "7"))
		require.Equal(t, numbers, s.Warehouse.Lines("SELECT cents FROM views.versions ORDER BY _sequence"))
		require.Equal(t, fmt.Sprint(40+2*len(want)-2), s.Warehouse.Value("SELECT max(_sequence) FROM views.versions"))
		require.Empty(t, s.Status().Archive.Gaps)
		s.ViewEquals("sales", s.source, "shop", salesQuery)
	}
}

func TestProcessorOutlivesDeletedTopics(t *testing.T) {
	t.Parallel()
	c := openCounter(t)
	for _, word := range []string{".checkpoints.counted", ".table"} {
		deleteTopics(t, c.Lake, strings.TrimPrefix(c.topics(word)[0], c.Prefix+"."))
		awaitMended(t, c.Lake)
		c.requireCounts()
	}
}

// refusedStart starts a stopped server that must refuse its lake with those words.
func refusedStart(t *testing.T, lake *laketest.Lake, words ...string) {
	t.Helper()
	output := lake.FailsToStart()
	for _, word := range words {
		require.Contains(t, output, word)
	}
}

func TestDeletedDefinitionsAndSchemas(t *testing.T) {
	t.Parallel()
	const definitions, schemas = "_datasponge.definitions", "_datasponge.schemas"
	folder := t.TempDir()
	s := openShop(t, archivingLake(t, folder))
	deleteTopics(t, s.Lake, definitions, schemas)
	laketest.Eventually(t, func(t require.TestingT) {
		require.Contains(t, s.Log(), "from memory\" topic="+s.Prefix+"."+definitions)
		require.Contains(t, s.Log(), "from memory\" topic="+s.Prefix+"."+schemas)
	})
	s.source.Exec("ALTER TABLE orders ADD note text DEFAULT 'new'")
	s.requireFollows()
	ledger := s.OK("tail", "shop.orders", "--from-start", "--once")
	s.Restart(syscall.SIGKILL)
	require.Equal(t, ledger, s.OK("tail", "shop.orders", "--from-start", "--once"))
	s.requireFollows()
	ledger = s.OK("tail", "shop.orders", "--from-start", "--once")

	s.Stop(syscall.SIGTERM)
	deleteTopics(t, s.Lake, schemas)
	refusedStart(t, s.Lake, schemas+" was deleted", "datasponge restore")
	deploytest.CreateTopic(t, kafkaClient(t, s.Lake), s.Prefix+"."+schemas, 1, nil)
	refusedStart(t, s.Lake, schemas+" was deleted", "datasponge restore")
	deleteTopics(t, s.Lake, definitions)
	refusedStart(t, s.Lake, definitions+" was deleted", "datasponge restore")

	cured := smallLake(t)
	cured.OK("restore", "--from", "file://"+folder)
	require.Equal(t, ledger, cured.OK("tail", "shop.orders", "--from-start", "--once"))
}
