package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// weed is SeaweedFS. `make test` installs it.
const weed = "../../.tools/seaweedfs/bin/weed"

func archivingLake(t *testing.T, folder string, flags ...string) *laketest.Lake {
	t.Helper()
	return laketest.Serve(t, append([]string{"--partitions", "2", "--archive", "file://" + folder}, flags...)...)
}

// A moment is a time at which the ledger had caught up with the source, and the orders then.
type moment struct {
	at     string
	orders []string
}

const orderColumns = "SELECT id, region, cents FROM shop.orders"

func (s shop) now() moment {
	s.t.Helper()
	s.Wait("shop")
	return moment{time.Now().UTC().Format(time.RFC3339Nano), s.source.Lines(laketest.RenameSource(orderColumns, "shop", "public"))}
}

func queryLines(lake *laketest.Lake, args ...string) (lines []string) {
	for _, row := range laketest.JSON[api.Result](lake, append([]string{"query"}, args...)...).Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if value != nil {
				values[i] = *value
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

func requireAsOf(t *testing.T, lake *laketest.Lake, moments ...moment) {
	t.Helper()
	for _, then := range moments {
		laketest.SameRows(t, then.orders, queryLines(lake, "--as-of", then.at, orderColumns), "orders as of "+then.at)
	}
}

// centsOf returns each version of an order, as its op and its cents.
func centsOf(t *testing.T, lake *laketest.Lake, id string) (versions []string) {
	t.Helper()
	for line := range strings.Lines(lake.OK("history", "shop.orders", id)) {
		var change tailed
		require.NoError(t, json.Unmarshal([]byte(line), &change))
		versions = append(versions, fmt.Sprint(change.Op, " ", change.After["cents"]))
	}
	return versions
}

func TestHistoryAndAsOfOutliveCompaction(t *testing.T) {
	t.Parallel()
	s := openLoggedShop(t, archivingLake(t, t.TempDir()), laketest.NewDatabase(t))
	moments := []moment{s.now()}
	for _, change := range []string{
		"UPDATE orders SET cents = 1 WHERE id = 7; UPDATE orders SET cents = 2 WHERE id = 7",
		"DELETE FROM orders WHERE id < 10",
		"ALTER TABLE orders ADD COLUMN note text; INSERT INTO orders VALUES (7, 'back', 3)",
		"ALTER TABLE orders ALTER cents TYPE numeric(9, 1); UPDATE orders SET id = 70 WHERE id = 7",
	} {
		s.source.Exec(change)
		moments = append(moments, s.now())
	}
	want := centsOf(t, s.Lake, "7")
	require.Equal(t, []string{"r 700", "u 1", "u 2", "d <nil>", "c 3"}, want[:5])
	require.Equal(t, "d <nil>", want[len(want)-1])
	changes := len(tailAll(t, s.Lake, "shop.orders"))
	compactOrders(s)

	require.Equal(t, want, centsOf(t, s.Lake, "7"))
	requireAsOf(t, s.Lake, moments...)
	require.Equal(t, []string{"82000"}, queryLines(s.Lake, "--as-of", moments[0].at, "SELECT sum(cents) FROM views.sales"))
	require.Contains(t, s.Fails("query", "--as-of", moments[0].at, "SELECT note FROM shop.orders"), `"note"`)
	require.Contains(t, s.Fails("query", "--as-of", "2001-01-01", orderColumns), "no consistent point of source shop")
	require.Contains(t, s.Fails("history", "shop.orders", "999"), "no row of shop.orders has had that id")

	s.OK("view", "create", "repriced", "--wait", "--sql",
		`SELECT id, count(*) FROM history."shop.orders" WHERE _op = 'u' AND cents <> _before_cents GROUP BY id`)
	require.Equal(t, []string{"7|2"}, s.Warehouse.Lines("TABLE views.repriced"))
	require.Equal(t, []string{fmt.Sprint(changes)}, queryLines(s.Lake, `SELECT count(*) FROM history."shop.orders"`))
	s.Restart(syscall.SIGKILL)
	s.source.Exec("UPDATE orders SET cents = 0 WHERE id = 20")
	s.Wait("repriced")
	require.Equal(t, []string{"(20,1)", "(7,2)"}, s.Warehouse.Rows("TABLE views.repriced"))
	require.Contains(t, s.Fails("source", "remove", "shop"), "reads source shop")
	require.Contains(t, s.Fails("query", `TABLE history."shop.order"`), `did you mean history."shop.orders"?`)
	require.Empty(t, s.Status().Archive.Gaps)
}

func TestAsOfNeverShowsHalfATransaction(t *testing.T) {
	t.Parallel()
	s := openLoggedShop(t, archivingLake(t, t.TempDir()), laketest.NewDatabase(t))
	before := s.now()
	// This takes several Kafka transactions.
	s.source.Exec("INSERT INTO orders SELECT g, repeat('r', 2000), 1 FROM generate_series(1001, 8000) g")
	after := s.now()
	from, _ := time.Parse(time.RFC3339Nano, before.at)
	to, _ := time.Parse(time.RFC3339Nano, after.at)
	counts, midway := map[string]bool{}, 0
	for _, record := range readTopic(t, s.Lake, s.Prefix+"._datasponge.checkpoints.shop") {
		var head struct{ Time time.Time }
		require.NoError(t, json.Unmarshal(record.Value, &head))
		if string(record.Key) == "table/orders" && head.Time.After(from) && !head.Time.After(to) {
			result := laketest.JSON[api.Result](s.Lake, "query", "--as-of", head.Time.Format(time.RFC3339Nano), "SELECT count(*) FROM shop.orders")
			counts[*result.Rows[0][0]], midway = true, midway+len(result.Warnings)
		}
	}
	require.Equal(t, map[string]bool{"40": true, "7040": true}, counts)
	require.Positive(t, midway)
}

func TestArchiveHasEachChangeOnceThroughKills(t *testing.T) {
	if _, err := os.Stat(python); err != nil && os.Getenv("CI") == "" {
		t.Skip("Python's fastavro is not installed; run `make deps`")
	}
	t.Parallel()
	folder, random := t.TempDir(), rand.New(rand.NewPCG(5, 5))
	s := openLoggedShop(t, archivingLake(t, folder, "--archive-interval", "100ms"), laketest.NewDatabase(t))
	s.source.Exec("INSERT INTO orders SELECT g, 'r', g FROM generate_series(101, 3000) g; CREATE TABLE notes (said text); INSERT INTO notes VALUES ('a'), ('a')")
	for range 5 {
		old, _ := filepath.Glob(filepath.Join(folder, "pending", "*-"))
		s.source.Exec(shopChange)
		// The kill comes while a round has files and no manifest.
		for deadline := time.Now().Add(laketest.Patience); ; time.Sleep(time.Duration(random.IntN(500)) * time.Microsecond) {
			if marks, _ := filepath.Glob(filepath.Join(folder, "pending", "*-")); slices.ContainsFunc(marks, func(mark string) bool { return !slices.Contains(old, mark) }) {
				break
			}
			require.True(t, time.Now().Before(deadline), "the archive is not being written")
			if random.IntN(2000) == 0 {
				s.source.Exec(shopChange)
			}
		}
		s.Restart(syscall.SIGKILL)
	}
	s.requireFollows()
	var want []int64
	for line := range strings.Lines(s.OK("tail", "shop.orders", "--from-start", "--once")) {
		want = append(want, sequenceOf(t, line))
	}
	s.Stop(syscall.SIGTERM)

	reader := exec.CommandContext(t.Context(), python, "../../docs/examples/consumer/read_archive.py", folder, "shop", "orders")
	reader.Stderr = t.Output()
	printed, err := reader.Output()
	require.NoError(t, err)
	var got []int64
	for line := range strings.Lines(string(printed)) {
		got = append(got, sequenceOf(t, line))
	}
	slices.Sort(got)
	require.Equal(t, want, got)

	// Every file is listed, so a reader that only walks the folders sees no change twice. And each is Avro.
	var listed strings.Builder
	for _, manifest := range filesUnder(t, folder, "manifests") {
		content, err := os.ReadFile(filepath.Join(folder, manifest))
		require.NoError(t, err)
		listed.Write(content)
	}
	files := append(filesUnder(t, folder, "tables"), filesUnder(t, folder, "lake")...)
	for _, file := range files {
		require.Contains(t, listed.String(), `"`+file+`"`)
	}
	reader = exec.CommandContext(t.Context(), python, append([]string{"-c", "import sys, fastavro; [list(fastavro.reader(open(f, 'rb'))) for f in sys.argv[1:]]"}, files...)...)
	reader.Path, _ = filepath.Abs(python)
	reader.Args[0], reader.Dir = reader.Path, folder
	printed, err = reader.CombinedOutput()
	require.NoError(t, err, "%s", printed)
}

func sequenceOf(t *testing.T, line string) int64 {
	var change struct{ Source struct{ Sequence int64 } }
	require.NoError(t, json.Unmarshal([]byte(line), &change))
	return change.Source.Sequence
}

// filesUnder lists the files in one of an archive's folders, as manifests name them.
func filesUnder(t *testing.T, archive, folder string) (files []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(filepath.Join(archive, folder), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (folder != "manifests" || strings.HasSuffix(path, ".json")) {
			files = append(files, strings.TrimPrefix(path, archive+"/"))
		}
		return err
	}))
	return files
}

func TestArchiveThatFallsBehindWarnsAndRecordsItsGap(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "archive")
	s := openLoggedShop(t, archivingLake(t, folder, "--compaction-lag", "1s", "--tombstone-retention", "2s"), laketest.NewDatabase(t))
	before := s.now()
	requireAsOf(t, s.Lake, before)
	s.Stop(syscall.SIGTERM)
	require.NoError(t, os.Rename(folder, folder+".away"))
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	s.Start()
	s.source.Exec("UPDATE orders SET cents = 1 WHERE id = 30; UPDATE orders SET cents = 2 WHERE id = 30; DELETE FROM orders WHERE id = 31")
	s.requireCurrent()
	awaitFault(t, s.Lake, "archive: ", folder)
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, s.OK("status"), "compaction removes changes") })
	require.Contains(t, s.Fails("history", "shop.orders", "30"), "the archive is not up to date")
	compactOrders(s)

	s.Stop(syscall.SIGTERM)
	require.NoError(t, os.Remove(folder))
	require.NoError(t, os.Rename(folder+".away", folder))
	s.Start()
	const gap = "the archive lacks 2 of the changes that source shop had between"
	require.Contains(t, s.Run("history", "shop.orders", "30").Stderr, gap)
	require.Equal(t, []string{"r 3000", "u 2"}, centsOf(t, s.Lake, "30"))
	require.Contains(t, s.OK("status", "--check"), gap)
	// The delete has left no trace in Kafka, and the row must still be gone.
	requireAsOf(t, s.Lake, before, s.now())
}

func TestHistoryWithoutAnArchiveSaysWhatItMayLack(t *testing.T) {
	t.Parallel()
	s := openLoggedShop(t, smallLake(t), laketest.NewDatabase(t, `CREATE TABLE pairs (a text, b int, PRIMARY KEY (a, b)); INSERT INTO pairs VALUES ('x,y', 1), ('x', 1)`))
	result := s.Run("history", "shop.pairs", `"x,y",1`)
	require.Contains(t, result.Stderr, "this lake has no archive")
	require.Equal(t, 1, strings.Count(result.Stdout, "\n"))
	require.Contains(t, result.Stdout, `"a":"x,y"`)
	require.Contains(t, s.Fails("history", "shop.pairs", "x"), "give it as a,b")
	require.Contains(t, s.Fails("query", "--as-of", "1m", orderColumns), "start the server with --archive")
	require.Equal(t, 2, s.Run("query", "--as-of", "yesterday", orderColumns).Status)

	require.Equal(t, []string{"2"}, queryLines(s.Lake, `SELECT count(*) FROM history."shop.pairs"`))
	s.OK("view", "drop", "sales")
	s.OK("source", "remove", "shop", "--purge")
	topics, err := kafkaAdmin(t, s.Lake).ListTopics(t.Context())
	require.NoError(t, err)
	require.NotContains(t, topics.Names(), s.Prefix+".history.shop.pairs")
}

func TestPurgeWaitsForTheArchive(t *testing.T) {
	t.Parallel()
	folder, source := t.TempDir(), laketest.NewDatabase(t, shopTables)
	lake := archivingLake(t, folder, "--archive-interval", "1h")
	lake.OK("source", "add", "shop", source.URL, "--mode", "diff", "--wait")
	lake.OK("source", "remove", "shop", "--purge")
	require.NotEmpty(t, filesUnder(t, folder, "tables/shop/orders"))

	// Another source of that name has a history of its own.
	source.Exec(`UPDATE orders SET cents = 1; ALTER TABLE orders ADD COLUMN _op text DEFAULT 'mine'`)
	lake.OK("source", "add", "shop", source.URL, "--mode", "diff", "--wait")
	require.Equal(t, []string{"r 1"}, centsOf(t, lake, "7"))
	require.Equal(t, []string{"r|mine|40"}, queryLines(lake, `SELECT _op, _op_, count(*) FROM history."shop.orders" GROUP BY 1, 2`))
	require.Empty(t, lake.Status().Archive.Gaps)
}

func TestHistoryOutlivesAllOfASourcesTopics(t *testing.T) {
	t.Parallel()
	s := openShop(t, archivingLake(t, t.TempDir()), "--mode", "diff")
	s.requireFollows()
	require.Equal(t, []string{"2"}, queryLines(s.Lake, `SELECT count(*) FROM history."shop.orders" WHERE id = 10`))
	s.Stop(syscall.SIGTERM)
	deleted, err := kafkaAdmin(t, s.Lake).DeleteTopics(t.Context(), s.topic(), s.Prefix+"._datasponge.checkpoints.shop")
	require.NoError(t, errors.Join(err, deleted.Error()))
	s.Start()
	s.requireCurrent()
	require.Equal(t, []string{"r 1000", "u 1001", "r 1001"}, centsOf(t, s.Lake, "10"))
	require.Empty(t, s.Status().Archive.Gaps)
}

func TestArchiveOnS3(t *testing.T) {
	t.Parallel()
	store := deploytest.S3(t, weed)
	withStore := func(flags ...string) *laketest.Lake {
		lake := smallLake(t)
		lake.Env = append(store.Env, flags...)
		lake.Restart(syscall.SIGTERM)
		return lake
	}
	s := openLoggedShop(t, withStore("DATASPONGE_ARCHIVE="+store.URL), laketest.NewDatabase(t))
	first := s.now()
	s.requireFollows()
	requireAsOf(t, s.Lake, first)
	s.Restart(syscall.SIGKILL)
	s.requireFollows()
	s.Stop(syscall.SIGTERM)

	restored := shop{withStore(), t, s.source}
	restored.OK("restore", "--from", store.URL)
	restored.requireFollows()
	require.Equal(t, []string{"r 500", "u 501", "u 502", "u 503"}, centsOf(t, restored.Lake, "5"))
}
