package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/views"
)

// A publishing is one test's table of three items, and its published view of the same name.
type publishing struct {
	*laketest.Lake
	source *laketest.Database
	events eventWatch
	name   string
}

func (p publishing) create(columns string, flags ...string) {
	p.OK(append([]string{"view", "create", p.name, "--sql", "SELECT " + columns + " FROM shop." + p.name}, flags...)...)
}

func (p publishing) withEvents(flags ...string) []string {
	return append(flags, "--events", p.events.topic, "--event-name", "Item")
}

// change runs a script in which ITEMS stands for the table.
func (p publishing) change(script string) { p.source.Exec(strings.ReplaceAll(script, "ITEMS", p.name)) }

func (p publishing) require(events ...string) {
	p.events.t.Helper()
	p.events.require(p.name, events...)
}

func (p publishing) ops() string {
	p.Wait(p.name)
	var ops []string
	for _, change := range ledgerChanges(p.events.t, p.Lake, "views."+p.name) {
		ops = append(ops, change.Op)
	}
	return strings.Join(ops, "")
}

func TestPublishing(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name string
		run  func(*testing.T, publishing)
	}{
		{"changes", testChangesArePublished}, {"twins", testKeyThatIsNotUnique}, {"versions", testVersionsPublishTheirDifferences},
		{"steps", testEachTransactionIsPublished}, {"late", testEventsForAPublishedView}, {"large", testEventThatIsTooLarge},
		{"private", testNewPolicyLeavesNoRawBefore}, {"lost", testPublishingOutlastsLosses},
	}
	archive := t.TempDir()
	lake, source := archivingLake(t, archive), laketest.NewDatabase(t)
	for _, test := range tests {
		source.Exec(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, code text, n int, unused int); INSERT INTO %[1]s VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30)", test.name))
	}
	lake.OK("source", "add", "shop", source.URL, "--mode", "log", "--wait")
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			test.run(t, publishing{lake.For(t), source.For(t), watchEvents(t, lake.For(t)), test.name})
		})
	}
	require.Contains(t, lake.OK("apply", "--prune", "-f", writeTemp(t, "lake.yaml", lake.OK("export"))), "No changes")

	before := lake.OK("tail", "views.changes", "--from-start", "--once")
	lake.OK("source", "update", "shop", "--mode", "diff")
	lake.Stop(syscall.SIGTERM)
	source.Exec("INSERT INTO changes VALUES (9, 'z', 90)")
	restored := laketest.Serve(t, "--partitions", "2")
	restored.OK("restore", "--from", "file://"+archive)
	restored.Wait("changes")
	added, kept := strings.CutPrefix(restored.OK("tail", "views.changes", "--from-start", "--once"), before)
	require.True(t, kept, "the archive brings the published changes back")
	require.Regexp(t, `^\{"before":null,"after":\{"id":9,"n":90\},"op":"c".*\n$`, added)
	require.Contains(t, restored.OK("status"), "table shop.steps is not captured from a log")
}

func testChangesArePublished(t *testing.T, p publishing) {
	for cause, flags := range map[string][]string{
		"needs a key":     {"--publish"},
		"did you mean id": {"--publish", "--key", "idd"},
		"cast it to text": {"--publish", "--key", "list"},
		"the lake's own":  {"--key", "id", "--events", p.Prefix + ".shop.public.changes"},
	} {
		require.Contains(t, p.Fails(append([]string{"view", "create", p.name, "--sql", "SELECT id, ARRAY[n] AS list FROM shop.changes"}, flags...)...), cause)
	}
	p.create("id, n")
	require.Contains(t, p.Fails("tail", "views.changes", "--once"), "is not published")
	p.create("id, n", "--key", "id", "--publish")
	require.Equal(t, "rrr", p.ops())
	p.change("UPDATE ITEMS SET n = 11 WHERE id = 1; DELETE FROM ITEMS WHERE id = 2; INSERT INTO ITEMS VALUES (4, 'd', 40); UPDATE ITEMS SET unused = 1")
	require.Equal(t, "rrrudc", p.ops())
	history := p.OK("history", "views.changes", "1")
	require.Regexp(t, `"op":"r".*\n\{"before":\{"id":1,"n":10\},"after":\{"id":1,"n":11\},"op":"u".*"txId":"\d+","ts_ms":\d+.*\n$`, history)

	p.OK("view", "rebuild", p.name)
	require.Equal(t, "rrrudc", p.ops())
	entry := shown(p.Lake, "views.changes")
	require.Equal(t, []string{p.Prefix + ".views.public.changes", "id"}, append([]string{entry.Topic}, entry.Key...))
	require.Contains(t, entry.Schema, "Envelope")
	require.Empty(t, found(p.Lake, "list", "--kind", "subject"))

	reader := withToken(p.Lake, "of_changes", "reader", "--views", p.name)
	require.Equal(t, history, reader.OK("history", "views.changes", "1"))
	require.Contains(t, ask(t, reader, "GET /registry/subjects", "").body, entry.Subject)
	require.Contains(t, withToken(p.Lake, "of_shop", "reader", "--sources", "shop").Fails("tail", "views.changes", "--once"), "changes")
	require.Contains(t, withToken(p.Lake, "narrow", "editor", "--views", p.name, "--sources", "shop").
		Fails("view", "create", p.name, "--sql", "SELECT id, n FROM shop.changes", "--events", p.events.topic), "may not choose a topic")
}

func testKeyThatIsNotUnique(t *testing.T, p publishing) {
	p.change("UPDATE ITEMS SET code = 'a' WHERE id = 2")
	p.create("code, n", p.withEvents("--key", "code")...)
	require.Contains(t, p.Fails("wait", p.name), "the key (code)=(a) is in 2 rows")
	p.change("DELETE FROM ITEMS WHERE id = 2")
	p.require(`ItemCreated {"code":"a","n":10}`, `ItemCreated {"code":"c","n":30}`)

	p.change("INSERT INTO ITEMS VALUES (4, 'c', 40)")
	require.Contains(t, p.Fails("wait", p.name), "(code)=(c) is in 2 rows")
	awaitFault(t, p.Lake, "the publishing of views.twins", "(code)=(c)")
	p.change("UPDATE ITEMS SET code = NULL WHERE id = 3; UPDATE ITEMS SET n = 11 WHERE id = 1")
	require.Contains(t, p.Fails("wait", p.name), "has a NULL")
	require.Equal(t, []string{"11", "30", "40"}, p.Warehouse.Lines("SELECT n FROM views.twins ORDER BY 1"), "the view goes on")
	p.OK("verify", p.name)
	p.change("DELETE FROM ITEMS WHERE id = 3")
	p.require(`ItemUpdated {"code":"a","n":11}`, `ItemUpdated {"code":"c","n":40}`)

	// This is more than an outbox gathers.
	p.change("INSERT INTO ITEMS SELECT n, 'a', n FROM generate_series(100, 11000) n; UPDATE ITEMS SET n = 41 WHERE id = 4")
	require.Contains(t, p.Fails("wait", p.name), "(code)=(a) is in 10902 rows")
	p.change("DELETE FROM ITEMS WHERE id >= 100")
	p.require(`ItemUpdated {"code":"c","n":41}`)
	awaitHealth(t, p.Lake)
}

func testVersionsPublishTheirDifferences(t *testing.T, p publishing) {
	p.create("id, n", p.withEvents("--key", "id", "--only-new")...)
	p.require()
	promote := func(number string) { p.Wait(p.name); p.OK("view", "promote", p.name, number) }
	require.Contains(t, p.Fails("view", "create", p.name, "--sql", "SELECT code FROM shop.versions"), `no column "id" for its key`)
	p.create("id, least(n, 25) AS n, CASE id WHEN 1 THEN code END AS code")
	p.require()
	promote("2")
	p.require(`ItemUpdated {"id":1,"n":10,"code":"a"}`, `ItemUpdated {"id":3,"n":25,"code":null}`)
	p.change("DELETE FROM ITEMS WHERE id = 3")
	p.require(`ItemDeleted {"id":3,"n":25,"code":null}`)
	promote("1")
	p.require(`ItemUpdated {"id":1,"n":10}`)

	p.create("id::text, n", "--key", "id")
	promote("3")
	p.Wait(p.name)
	require.Equal(t, "rrruududdcc", p.ops(), "the keys of the old schema go first")

	p.OK("view", "unpublish", p.name)
	p.change("UPDATE ITEMS SET n = 0 WHERE id = 1")
	p.Wait(p.name)
	require.Equal(t, "0", p.Warehouse.Value("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'versions%outbox'"))
	p.create("id::text, n", "--publish")
	require.Equal(t, "rrruududdccu", p.ops(), "it goes on from the topic")
	p.OK("view", "drop", p.name)
	p.OK("view", "unpublish", p.name, "--purge")
	require.Empty(t, topicsLike(t, p.Lake, "views.public.versions"))
	require.Equal(t, "0", p.Warehouse.Value("SELECT count(*) FROM pg_proc WHERE proname LIKE 'versions%'"))
}

func testEachTransactionIsPublished(t *testing.T, p publishing) {
	p.create("1 AS one, sum(n)", p.withEvents("--key", "one", "--per-transaction", "--only-new")...)
	p.require()
	p.OK("view", "pause", p.name)
	for _, transaction := range []string{
		"UPDATE ITEMS SET n = n + 1", "DELETE FROM ITEMS WHERE id = 3", "UPDATE ITEMS SET unused = 1",
		"INSERT INTO ITEMS VALUES (3, 'c', 1000); UPDATE ITEMS SET n = 31 WHERE id = 3", "UPDATE ITEMS SET n = n - 1",
	} {
		p.change(transaction)
	}
	p.Wait("shop")
	p.OK("view", "resume", p.name)
	p.require(`ItemUpdated {"one":1,"sum":63}`, `ItemUpdated {"one":1,"sum":32}`, `ItemUpdated {"one":1,"sum":63}`, `ItemUpdated {"one":1,"sum":60}`)
	transactions := map[string]bool{}
	for line := range strings.Lines(p.OK("tail", "views.steps", "--from-start", "--once")) {
		transactions[strings.Split(strings.SplitAfter(line, `"txId":`)[1], ",")[0]] = true
	}
	require.Len(t, transactions, 5)
}

func testEventsForAPublishedView(t *testing.T, p publishing) {
	p.create("id, n", "--key", "id", "--publish")
	require.Equal(t, "rrr", p.ops())
	p.OK("view", "pause", p.name)
	p.change("DELETE FROM ITEMS WHERE id = 1; UPDATE ITEMS SET n = 21 WHERE id = 2")
	p.Wait("shop")
	p.create("id, n", p.withEvents()...)
	p.OK("view", "resume", p.name)
	p.require(`ItemCreated {"id":2,"n":21}`, `ItemCreated {"id":3,"n":30}`)
	require.Equal(t, "rrrdu", p.ops())

	p.OK("view", "unpublish", p.name)
	p.change("DELETE FROM ITEMS WHERE id = 2; INSERT INTO ITEMS VALUES (4, 'd', 40)")
	p.create("id, n", p.withEvents()...)
	p.require(`ItemDeleted {"id":2,"n":21}`, `ItemCreated {"id":4,"n":40}`)
	p.change("ALTER TABLE ITEMS ALTER id TYPE bigint, ALTER n TYPE numeric(9, 0)")
	p.require()

	_, err := kafkaAdmin(t, p.Lake).DeleteTopic(t.Context(), p.events.topic)
	require.NoError(t, err)
	laketest.Eventually(t, func(t require.TestingT) {
		require.Zero(t, p.Run("wait", p.name).Status)
		require.Contains(t, topicsLike(p.events.t, p.Lake, "events-"), p.events.topic)
	})
	p.create("id, n", "--events", p.events.topic)
	p.require(`ItemCreated {"id":3,"n":30}`, `ItemCreated {"id":4,"n":40}`)
	p.change("DELETE FROM ITEMS WHERE id = 3")
	p.require(`ItemDeleted {"id":3,"n":30}`)

	_, err = kafkaAdmin(t, p.Lake).DeleteTopic(t.Context(), p.Prefix+".views.public.late")
	require.NoError(t, err)
	laketest.Eventually(t, func(t require.TestingT) {
		p.Run("wait", p.name)
		require.Contains(t, p.OK("status"), "may lack deletes")
	})
	require.Equal(t, "r", p.ops())
}

func testEventThatIsTooLarge(t *testing.T, p publishing) {
	deploytest.CreateTopic(t, kafkaClient(t, p.Lake), p.events.topic, 5, map[string]*string{"max.message.bytes": kadm.StringPtr("4000")})
	p.change("INSERT INTO ITEMS SELECT n, md5(n::text) FROM generate_series(10, 999) n")
	p.create("id, code", p.withEvents("--key", "id")...)
	p.Wait(p.name)
	for _, event := range eventsIn(t, p.Lake, p.events.topic) {
		p.events.seen[event.headers["ce_id"]] = true
	}
	require.Len(t, p.events.seen, 993, "batches keep within the topic's limit")
	p.change("UPDATE ITEMS SET code = repeat('x', 5000) WHERE id = 1")
	require.Regexp(t, `the key "1" has 5\d+ bytes.*max.message.bytes`, p.Fails("wait", p.name))
	p.change("UPDATE ITEMS SET code = 'small' WHERE id = 1")
	p.require(`ItemUpdated {"id":1,"code":"small"}`)
}

func testNewPolicyLeavesNoRawBefore(t *testing.T, p publishing) {
	p.create("id, code", "--key", "id", "--publish")
	require.Equal(t, "rrr", p.ops())
	p.OK("policy", "add", "stars", "mask")
	p.OK("catalog", "describe", "shop.private.code", "--tag", "personal")
	require.Equal(t, "rrruuu", p.ops())
	last := tailAll(t, p.Lake, "views.private")[5]
	require.Equal(t, []any{nil, "***"}, []any{last.Before["code"], last.After["code"]})
}

func testPublishingOutlastsLosses(t *testing.T, p publishing) {
	p.create("id, n", p.withEvents("--key", "id", "--only-new")...)
	p.require()
	p.Stop(syscall.SIGKILL)
	p.Warehouse.Exec("DROP SCHEMA views, datasponge CASCADE")
	p.change("UPDATE ITEMS SET n = 11 WHERE id = 1")
	p.Start()
	p.require(`ItemUpdated {"id":1,"n":11}`)

	// A warehouse that was restored from a backup has other batches under the same numbers.
	outbox := p.Warehouse.Value("SELECT 'datasponge.' || tablename FROM pg_tables WHERE tablename LIKE 'lost%outbox'")
	p.Warehouse.Exec("UPDATE " + outbox + "_batches SET sealed = 1")
	p.change("UPDATE ITEMS SET n = 12 WHERE id = 1")
	p.require(`ItemUpdated {"id":1,"n":12}`)

	_, err := kafkaAdmin(t, p.Lake).DeleteTopic(t.Context(), p.Prefix+"._datasponge.checkpoints.views-2elost")
	require.NoError(t, err)
	p.change("DELETE FROM ITEMS WHERE id = 2")
	laketest.Eventually(t, func(t require.TestingT) { require.Zero(t, p.Run("wait", p.name).Status) })
	p.require(`ItemDeleted {"id":2,"n":20}`)
	changes := ledgerChanges(t, p.Lake, "views.lost")
	require.EqualValues(t, len(changes), changes[len(changes)-1].Source.Sequence)
	require.True(t, slices.ContainsFunc(p.Status().Views, func(view views.Status) bool { return view.Name == p.name && view.Publishing.State == "running" }))
}
