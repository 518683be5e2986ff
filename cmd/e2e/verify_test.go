package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/streams"
)

// findings runs verify, and returns a line for each row that it names and for each subject that it could not check.
func findings(t *testing.T, lake *laketest.Lake, args ...string) (lines []string) {
	t.Helper()
	result := lake.Run(append([]string{"verify", "--json"}, args...)...)
	var verification api.Verification
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &verification), result.Stderr)
	require.NotEmpty(t, verification.Checks)
	status := 0
	for _, check := range verification.Checks {
		if check.State == streams.CheckUnchecked {
			lines = append(lines, check.Subject+" unchecked: "+check.Fault)
		}
		if check.State == streams.CheckUnchecked || check.State == streams.CheckDiffers {
			status = 1
		}
		for _, difference := range slices.Concat(check.Differences, check.Mended) {
			require.Len(t, difference.Samples, int(difference.Count()))
			for _, sample := range difference.Samples {
				lines = append(lines, fmt.Sprintf("%s %s, %s: %s %s", check.Subject, check.State, difference.Part, sample.Kind, sample.Key))
			}
		}
	}
	require.Equal(t, status, result.Status, result.Stderr)
	return lines
}

// requireMends requires that verify finds just these rows in a table's ledger, and that a repair mends them.
func requireMends(t *testing.T, lake *laketest.Lake, table string, rows ...string) {
	t.Helper()
	for _, run := range [][]string{{"differs"}, {"mended", "--repair"}} {
		var want []string
		for _, row := range rows {
			want = append(want, fmt.Sprintf("%s %s, ledger: %s", table, run[0], row))
		}
		require.ElementsMatch(t, want, findings(t, lake, append(run[1:], table)...))
	}
}

// recordOf returns the last record of an order, as a stranger would write it again.
func (s shop) recordOf(id byte) (found *kgo.Record) {
	for _, record := range readTopic(s.t, s.Lake, s.topic()) {
		// Avro writes a small positive number as its double.
		if bytes.Equal(record.Key[5:], []byte{2 * id}) {
			found = &kgo.Record{Topic: record.Topic, Partition: record.Partition, Key: record.Key, Value: record.Value}
		}
	}
	return found
}

func openShopIn(t *testing.T, lake *laketest.Lake, mode string) shop {
	t.Helper()
	if mode == "log" {
		return openLoggedShop(t, lake, laketest.NewDatabase(t))
	}
	return openShop(t, lake, "--mode", mode)
}

func TestVerifyFindsAStrangersRecords(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"log", "poll", "diff"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := openShopIn(t, smallLake(t), mode)
			outdated, tombstone, stray := s.recordOf(7), s.recordOf(8), s.recordOf(9)
			tombstone.Value, stray.Partition = nil, 1-stray.Partition
			s.source.Exec("UPDATE orders SET cents = 1, updated_at = now() WHERE id = 7")
			require.Empty(t, findings(t, s.Lake))

			produce(t, s.Lake, outdated)
			require.Equal(t, []string{"shop.orders differs, ledger: changed id=7"}, findings(t, s.Lake))
			produce(t, s.Lake, tombstone)
			produce(t, s.Lake, stray)
			before := len(readTopic(t, s.Lake, s.topic()))
			requireMends(t, s.Lake, "shop.orders", "changed id=7", "missing id=8", "extra id=9")
			require.Len(t, readTopic(t, s.Lake, s.topic()), before+4, "one record for each key, and a tombstone for the stray")
			s.source.Exec("UPDATE orders SET cents = cents + 1, updated_at = now() WHERE id IN (8, 9)")
			s.requireCurrent()
			require.Empty(t, findings(t, s.Lake))
		})
	}
}

func TestVerifyFindsWhatPollingMissed(t *testing.T) {
	t.Parallel()
	s := openShop(t, smallLake(t), "--mode", "poll", "--interval", "1h", "--overlap", "0")
	s.source.Exec(`INSERT INTO orders VALUES (50, 'not picked up yet', 1, now())`)
	require.Empty(t, findings(t, s.Lake))
	s.source.Exec(`DELETE FROM orders WHERE id = 3; INSERT INTO orders VALUES (0, 'backdated', 1, '2001-01-01')`)
	require.Equal(t, `NAME         RESULT   ROWS
shop.orders  differs  41

shop.orders
  Differs in the ledger: 1 missing, 1 extra
    extra    id=3
    missing  id=0
`, s.Run("verify", "shop").Stdout)
	requireMends(t, s.Lake, "shop.orders", "extra id=3", "missing id=0")
	s.requireCurrent()
}

func TestVerifyFindsAChangeThatMySQLDidNotLog(t *testing.T) {
	t.Parallel()
	lake, source := smallLake(t), engines["mysql"](t)
	source.exec("CREATE TABLE grades (student integer, course varchar(9), grade decimal(3, 1), PRIMARY KEY (student, course)); INSERT INTO grades VALUES (1, 'art', 2), (1, 'law', 3)")
	lake.OK("source", "add", "school", source.url, "--mode", "log")
	require.Empty(t, findings(t, lake))
	source.exec("SET sql_log_bin = 0; UPDATE grades SET grade = 4 WHERE course = 'law'")
	requireMends(t, lake, "school.grades", "changed student=1, course=law")
}

func TestVerifyTrustsOnlyWhatCompactionHasReplaced(t *testing.T) {
	t.Parallel()
	s := openShopIn(t, laketest.Serve(t, "--partitions", "2", "--compaction-lag", "1s"), "log")
	s.OK("view", "pause", "sales")
	s.source.Exec("UPDATE orders SET cents = 0 WHERE id < 9")
	s.Wait("shop")
	compactOrders(s)
	require.Contains(t, s.OK("verify"), "taken on trust")
	s.Warehouse.Exec("DELETE FROM views.sales_v1 WHERE region = 'r2'")
	require.Equal(t, []string{"views.sales_v1 mended, result: missing region=r2"}, findings(t, s.Lake, "--repair"))
	s.OK("view", "resume", "sales")
	s.requireCurrent()
}

func TestVerifyFindsALostRecordOfAKeylessTable(t *testing.T) {
	t.Parallel()
	lake := laketest.Serve(t, "--partitions", "1")
	source := laketest.NewDatabase(t, "CREATE TABLE tags (tag text, n integer); ALTER TABLE tags REPLICA IDENTITY FULL; INSERT INTO tags VALUES ('a', NULL), ('a', NULL), ('b', 1)")
	lake.OK("source", "add", "shop", source.URL, "--mode", "log")
	require.Empty(t, findings(t, lake))
	topic, admin := lake.Prefix+".shop.public.tags", kafkaAdmin(t, lake)
	_, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact,delete")}}, topic)
	require.NoError(t, err)
	laketest.Eventually(t, func(attempt require.TestingT) {
		deleted, err := admin.DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: topic, At: 1}}.Offsets())
		require.NoError(attempt, err)
		require.NoError(attempt, deleted.Error())
	})
	requireMends(t, lake, "shop.tags", "missing tag=a, n=NULL")
}

func TestVerifyFindsADamagedViewOnItsSchedule(t *testing.T) {
	t.Parallel()
	s := openShopIn(t, laketest.Serve(t, "--partitions", "2", "--verify-every", "1s"), "log")
	const differing, checked = `datasponge_verify_differing_rows{subject="views.sales_v1"}`, `datasponge_verify_last_timestamp_seconds{subject="shop.orders"}`
	s.Warehouse.Exec("UPDATE views.sales_v1 SET cents = 5 WHERE region = 'r1'")
	awaitFault(t, s.Lake, "views.sales_v1", "region=r1", "datasponge verify views.sales_v1 --repair")
	require.Positive(t, metricValue(t, s.Lake, checked))

	s.OK("view", "pause", "sales")
	s.Restart(syscall.SIGKILL)
	require.EqualValues(t, 1, metricValue(t, s.Lake, differing))
	require.Equal(t, []string{"views.sales_v1 differs, result: changed region=r1"}, findings(t, s.Lake, "sales"))
	require.Equal(t, []string{"views.sales_v1 mended, result: changed region=r1"}, findings(t, s.Lake, "views.sales_v1", "--repair"))
	require.Zero(t, metricValue(t, s.Lake, differing))
	s.OK("status", "--check")
	s.OK("view", "resume", "sales")
	s.requireFollows()

	s.OK("source", "pause", "shop")
	require.Equal(t, []string{"shop.orders unchecked: source shop is paused; run `datasponge source resume shop`"}, findings(t, s.Lake))
	require.EqualValues(t, 1, metricValue(t, s.Lake, `datasponge_verify_failed{subject="shop.orders"}`))
	require.Contains(t, s.Fails("verify", "shop.order"), `did you mean "orders"?`)
	require.Contains(t, s.Fails("verify", "sale"), `did you mean "sales"?`)
}

func TestVerifyRaisesNoAlarmUnderWrites(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"log", "poll", "diff"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := openShopIn(t, smallLake(t), mode)
			s.OK("view", "create", "loose", "--sql", `SELECT region, sum(cents / 7.0::float8) AS share, string_agg(id::text, ' ') AS ids, now() - max(updated_at) AS age
				FROM shop.orders GROUP BY region ORDER BY count(*) LIMIT 3`)
			// Rows flip between two values. A poll needs stamps, and would miss deletes.
			stamp, gone := "updated_at", "id > 40"
			if mode == "poll" {
				stamp, gone = "now()", "false"
			}
			writes := repeat(t, s.source, strings.NewReplacer("$stamp", stamp, "$gone", gone).Replace(`
				WITH flipped AS (UPDATE orders SET cents = -cents, updated_at = $stamp WHERE id <= 20 AND random() < 0.3),
				gone AS (DELETE FROM orders WHERE $gone AND random() < 0.3),
				come AS (INSERT INTO orders SELECT max(id) + 1, 'new', 7 FROM orders)
				SELECT pg_sleep(0.01)::text`))
			for range 3 {
				require.Empty(t, findings(t, s.Lake))
			}
			s.Warehouse.Exec("INSERT INTO views.sales_v1 VALUES ('stranger', 1, 1)")
			require.Equal(t, []string{"views.sales_v1 mended, result: extra region=stranger"}, findings(t, s.Lake, "--repair"))
			require.Equal(t, []string{""}, writes())
			s.requireCurrent()
		})
	}
}

func TestKilledVerifyLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := openShopIn(t, smallLake(t), "diff")
	const writers = "SELECT wait_event_type FROM pg_stat_activity WHERE datname = current_database() AND starts_with(application_name, 'datasponge:') AND backend_xid IS NOT NULL"
	// The lock stops verify once it has copied the ledger.
	blocker := s.Warehouse.Connect()
	_, err := blocker.Exec(t.Context(), "BEGIN; LOCK "+s.Warehouse.Value("SELECT oid::regclass FROM pg_class WHERE relname LIKE 'sales_v1%input0'"))
	require.NoError(t, err)
	verifying := s.Command("verify", "sales")
	require.NoError(t, verifying.Start())
	awaitLines(t, s.Warehouse, writers, "Lock")
	require.NoError(t, verifying.Process.Kill())
	require.Error(t, verifying.Wait())

	awaitLines(t, s.Warehouse, writers)
	require.Empty(t, s.Warehouse.Lines(`SELECT nspname FROM pg_namespace WHERE nspname LIKE 'datasponge\_%'`))
	require.Empty(t, s.Status().Verified)
	require.NoError(t, blocker.Close(t.Context()))
	require.Empty(t, findings(t, s.Lake))
}
