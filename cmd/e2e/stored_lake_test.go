package e2e

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

var storeLake = flag.String("store-lake", "", "write a lake to this folder under "+storedLakes)

const (
	storedLakes    = "testdata/lakes"
	storedKey      = "the key to the passwords of the stored lakes"
	pseudonymQuery = "SELECT opened FROM shop.regions ORDER BY code"
	regionQuery    = "SELECT o.id, r.name, r.rate FROM shop.orders o LEFT JOIN shop.regions r ON r.code = o.region"
)

// A storedLake is the file lake.json. Beside it are the archive, and dumps of the source and the warehouse.
type storedLake struct {
	Prefix string
	// Source is the URL that the source had.
	Source string
	// Then is a time before the last changes, and Orders is what the source had then.
	Then   string
	Orders []string
	// Tail and History are what those commands printed for orders, and for order 10.
	Tail, History string
	// Pseudonyms is the answer to pseudonymQuery, in a lake that has a catalog and schemas with references.
	Pseudonyms []string `json:",omitempty"`
	// Published is what `tail` printed for the object rates, in a lake that has an import too.
	Published string `json:",omitempty"`
	// Events is true of a lake that has storedEvents, with the events 1 and 2, and the second as a dead letter.
	Events bool `json:",omitempty"`
	// Screen is true of a lake that has the screen in storedEvents.
	Screen bool `json:",omitempty"`
	Topics []storedTopic
}

type storedTopic struct {
	Name, Epoch string
	Partitions  int32
	Records     []storedRecord
}

type storedRecord struct {
	Partition  int32
	Offset     int64
	Key, Value []byte
}

// TestStoredLakesOpen proves that this build reads what earlier ones wrote: definitions, passwords, schemas,
// checkpoints, records, the warehouse and the archive.
//
// It is no byte-for-byte copy. Kafka gives out topic ids itself, so the loader puts the new ones in place of the
// old in checkpoints and in the warehouse; offsets are as they were. The archive has checksums and cannot be
// patched, so it is tested by a restore and not by writing on. The warehouse is a dump, from which a view may
// rebuild. There are no consumer groups, node disk, replication slot or Go processor.
func TestStoredLakesOpen(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob(storedLakes + "/*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			var stored storedLake
			require.NoError(t, json.Unmarshal(readFile(t, folder, "lake.json"), &stored))
			s := stored.load(t, folder)
			requireViews := func(lake *laketest.Lake) {
				for view, query := range map[string]string{"sales": salesQuery, "rated": regionQuery, "rated_v1": orderColumns} {
					awaitRows(t, lake, view, s.source.Rows(laketest.RenameSource(query, "shop", "public")))
				}
				awaitRows(t, lake, "tenth", s.source.Rows("SELECT cents - 999 FROM orders WHERE id = 10"))
			}

			// This lake has another key, so it cannot open the source's old address.
			archive := t.TempDir()
			require.NoError(t, os.CopyFS(archive, os.DirFS(filepath.Join(folder, "archive"))))
			restored := archivingLake(t, archive)
			restored.OK("restore", "--from", "file://"+archive)
			requireViews(restored)
			requireAsOf(t, restored, moment{stored.Then, stored.Orders})

			s.Wait()
			requireViews(s.Lake)
			for _, lake := range []*laketest.Lake{s.Lake, restored} {
				requireSameChanges(t, stored.Tail, lake.OK("tail", "shop.orders", "--from-start", "--once"))
				requireSameChanges(t, stored.History, lake.OK("history", "shop.orders", "10"))
			}
			s.requireFollows()
			requireViews(s.Lake)
			s.OK("status", "--check")
			if stored.Published != "" {
				requireFilesAndObjects(t, s.Lake, stored)
				requireFilesAndObjects(t, restored, stored)
			}
			for _, lake := range []*laketest.Lake{s.Lake, restored} {
				if shown := ask(t, lake, "GET /api/v1/screens/hall", "").body; stored.Screen {
					require.Regexp(t, `"where":\["orders=gt.0"\].*"values":\["\d+\.0"\]`, shown)
				}
			}
			if stored.Events {
				requireEvents(t, s.Lake, restored)
			}
			if stored.Pseudonyms == nil {
				return
			}
			s.OK("source", "resync", "shop", "--wait")
			require.Equal(t, stored.Pseudonyms, queryLines(s.Lake, pseudonymQuery))
			for _, lake := range []*laketest.Lake{s.Lake, restored} {
				require.Equal(t, []string{"shop.regions"}, found(lake, "list", "--entity", "Region", "--tag", "personal", "--owner", "sales"))
				require.Equal(t, "Where we sell", shown(lake, "shop.regions").Description)
				require.Equal(t, "student.email", shown(lake, "subject:visits-value").Columns[2].Name)
			}
		})
	}
}

const storedObject = `
format: 1
objects:
  rates:
    sql: SELECT name, id, price FROM files.prices
    key: [name]
    shape: {arrays: {prices: {key: [id], fields: [price]}}}
    events: {topic: %s.rate-events, format: avro}
`

const storedEvents = `
format: 1
streams:
  lab: {retention: 876000h}
inlets:
  lab: {url: "mqtt://lake:secret@127.0.0.1:1/lab", paused: true}
routes:
  hot: {url: "%s", from: [events.lab], when: ["data > self.limit"], properties: {limit: 1}}
screens:
  hall: {title: Hall, tiles: [{title: Orders, kind: number, view: sales, values: [orders], where: [orders=gt.0], decimals: 1}]}
`

func requireEvents(t *testing.T, lake, restored *laketest.Lake) {
	target := newHook(t)
	lake.OK("apply", "-f", writeTemp(t, "lake.yaml", fmt.Sprintf(storedEvents, target.URL)))
	lake.OK("route", "replay", "hot")
	for _, lake := range []*laketest.Lake{lake, restored} {
		sendEvents(t, lake, "lab", reading(2, "2", ""), reading(3, "3", ""))
		require.Equal(t, []string{"1", "2", "3"}, idsIn(lake, "lab"))
		require.Equal(t, "mqtt://lake@127.0.0.1:1/lab", lake.Status().Inlets[0].URL)
	}
	target.await(t, "2", "3")
}

func requireFilesAndObjects(t *testing.T, lake *laketest.Lake, stored storedLake) {
	lake.Wait("rates")
	requireSameChanges(t, stored.Published, lake.OK("tail", "views.rates", "--from-start", "--once"))
	require.Equal(t, "loaded +0 ~1 -0", importText(t, lake, "files.prices", strings.Replace(prices, "tea,2", "tea,9", 1)))
	lake.Wait("rates")
	require.Equal(t, strings.Count(stored.Published, "\n")+1, len(tailAll(t, lake, "views.rates")))
}

// requireSameChanges lets a later build print more fields.
func requireSameChanges(t *testing.T, want, got string) {
	t.Helper()
	parse := func(lines string) (changes []tailed) {
		for line := range strings.Lines(lines) {
			changes = append(changes, tailed{})
			require.NoError(t, json.Unmarshal([]byte(line), &changes[len(changes)-1]))
		}
		return changes
	}
	require.NotEmpty(t, want)
	require.Equal(t, parse(want), parse(got))
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return content
}

func (stored storedLake) load(t *testing.T, folder string) shop {
	source := laketest.NewDatabase(t, string(readFile(t, folder, "source.sql")))
	old, err := url.Parse(stored.Source)
	require.NoError(t, err)
	now, err := url.Parse(source.URL)
	require.NoError(t, err)
	password, _ := old.User.Password()
	source.Exec(fmt.Sprintf(`DO $$ BEGIN CREATE ROLE %s LOGIN PASSWORD '%s'; EXCEPTION WHEN duplicate_object THEN END $$;
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO %[1]s`, old.User.Username(), password))

	lake := laketest.NewOn(t, deploytest.Kafka(t).Addr(), deploytest.Database(t), stored.Prefix)
	lake.Key = storedKey
	admin, changes := kafkaAdmin(t, lake), []string{old.Host + old.Path, now.Host + now.Path}
	for _, topic := range stored.Topics {
		policy := "compact"
		if slices.ContainsFunc(topic.Records, func(record storedRecord) bool { return record.Key == nil }) {
			policy = "delete"
		}
		created, err := admin.CreateTopic(t.Context(), topic.Partitions, 1, map[string]*string{"cleanup.policy": &policy}, topic.Name)
		require.NoError(t, err, "a stored lake has fixed names, so it is loaded once for each broker")
		epoch := hex.EncodeToString(created.ID[:])
		// The warehouse has epochs in bytea, which a dump spells in hex.
		changes = append(changes, topic.Epoch, epoch, hex.EncodeToString([]byte(topic.Epoch)), hex.EncodeToString([]byte(epoch)))
	}
	patch := strings.NewReplacer(changes...)
	for _, topic := range stored.Topics {
		topic.fill(t, lake, patch)
	}
	lake.Warehouse.Exec(patch.Replace(string(readFile(t, folder, "warehouse.sql"))))
	lake.Start()
	return shop{lake, t, source}
}

// fill gives each record its old offset. Those that are left out are taken again, by a marker or by an aborted transaction.
func (topic storedTopic) fill(t *testing.T, lake *laketest.Lake, patch *strings.Replacer) {
	client := kafkaClient(t, lake, kgo.TransactionalID(topic.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(50*time.Millisecond))
	transact := func(records []*kgo.Record, end kgo.TransactionEndTry) {
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
		require.NoError(t, client.EndTransaction(t.Context(), end))
	}
	var run []*kgo.Record
	next := map[int32]int64{}
	for i, stored := range topic.Records {
		record := &kgo.Record{Topic: topic.Name, Partition: stored.Partition, Key: stored.Key, Value: stored.Value}
		if bytes.HasPrefix(record.Value, []byte("{")) {
			record.Value = []byte(patch.Replace(string(record.Value)))
		}
		run = append(run, record)
		if i+1 < len(topic.Records) && topic.Records[i+1].Partition == stored.Partition && topic.Records[i+1].Offset == stored.Offset+1 {
			continue
		}
		var aborted []*kgo.Record
		for range stored.Offset - int64(len(run)) - next[stored.Partition] {
			aborted = append(aborted, &kgo.Record{Topic: topic.Name, Partition: stored.Partition, Key: []byte("aborted")})
		}
		if len(aborted) > 0 {
			transact(aborted, kgo.TryAbort)
		}
		transact(run, kgo.TryCommit)
		require.Equal(t, stored.Offset, record.Offset, "%s has a gap that cannot be made again; store the lake again", topic.Name)
		next[stored.Partition] = stored.Offset + 2
		run = nil
	}
}

// TestStoreLake is run by `make store-lake`.
func TestStoreLake(t *testing.T) {
	if *storeLake == "" {
		t.Skip("it writes a new stored lake, and needs -store-lake")
	}
	folder, archive := filepath.Join(storedLakes, *storeLake), t.TempDir()
	require.NoDirExists(t, folder, "a stored lake is never written again")
	lake := archivingLake(t, archive)
	lake.Key = storedKey
	lake.Restart(syscall.SIGTERM)
	source := laketest.NewDatabase(t, shopTables, `CREATE TABLE regions (code text PRIMARY KEY, name text, rate numeric(5, 2), tags text[], opened date);
		INSERT INTO regions VALUES ('r0', 'Øst', 1.5, '{a,NULL}', '2020-02-29'), ('r1', NULL, 'NaN', '{{1},{2}}', 'infinity')`)
	s, reader := shop{lake, t, source}, source.Reader()
	source.Exec("COMMENT ON TABLE regions IS 'Where we sell'")
	s.OK("policy", "add", "privacy", "pseudonymise")
	s.OK("source", "add", "shop", reader.String(), "--mode", "diff", "--owner", "sales", "--personal", "regions.opened")
	s.OK("entity", "set", "Region")
	s.OK("catalog", "describe", "shop.regions", "--entity", "Region")
	_, err := registryClient(t, lake).CreateSchema(t.Context(), "student", sr.Schema{Schema: studentSchema})
	require.NoError(t, err)
	_, err = registryClient(t, lake).CreateSchema(t.Context(), "visits-value", sr.Schema{
		Schema:     `{"type": "record", "name": "Visit", "fields": [{"name": "student", "type": "Student"}]}`,
		References: []sr.SchemaReference{{Name: "Student", Subject: "student", Version: 1}},
	})
	require.NoError(t, err)
	s.OK("view", "create", "sales", "--wait", "--index", "region", "--sql", salesQuery)
	s.OK("view", "create", "rated", "--wait", "--sql", orderColumns)
	s.OK("view", "create", "rated", "--wait", "--sql", regionQuery)
	s.OK("view", "promote", "rated", "2")
	s.OK("view", "create", "tenth", "--wait", "--sql", `SELECT count(DISTINCT cents) FROM history."shop.orders" WHERE id = 10`)
	importText(t, lake, "files.prices", prices, "--key", "id")
	s.OK("apply", "-f", writeTemp(t, "lake.yaml", fmt.Sprintf(storedObject, s.Prefix)))
	target := newHook(t)
	target.refusal.Store(http.StatusBadRequest)
	s.OK("apply", "-f", writeTemp(t, "lake.yaml", fmt.Sprintf(storedEvents, target.URL)))
	sendEvents(t, lake, "lab", reading(1, "1", ""), reading(2, "2", `, "room": "7"`))
	awaitRoute(t, lake, "hot", func(s connectors.RouteStatus) bool { return s.Letters == 1 })
	s.requireFollows()
	then := s.now()
	source.Exec("ALTER TABLE orders ADD note text")
	s.requireFollows()
	s.Wait()
	stored := storedLake{
		Prefix: s.Prefix, Source: reader.String(), Then: then.at, Orders: then.orders, Pseudonyms: queryLines(lake, pseudonymQuery),
		Tail: s.OK("tail", "shop.orders", "--from-start", "--once"), History: s.OK("history", "shop.orders", "10"),
		Published: s.OK("tail", "views.rates", "--from-start", "--once"), Events: true, Screen: true,
	}
	s.Stop(syscall.SIGTERM)

	topics, err := kafkaAdmin(t, lake).ListTopics(t.Context())
	require.NoError(t, err)
	for _, found := range topics.Sorted() {
		// The ledger has taken all of the inbox, whose start cannot be made again.
		if strings.HasPrefix(found.Topic, s.Prefix+".") && !strings.HasSuffix(found.Topic, ".inbox") {
			topic := storedTopic{Name: found.Topic, Epoch: hex.EncodeToString(found.ID[:]), Partitions: int32(len(found.Partitions))}
			for _, record := range readTopic(t, lake, found.Topic) {
				topic.Records = append(topic.Records, storedRecord{record.Partition, record.Offset, record.Key, record.Value})
			}
			slices.SortStableFunc(topic.Records, func(a, b storedRecord) int { return int(a.Partition - b.Partition) })
			stored.Topics = append(stored.Topics, topic)
		}
	}
	encoded, err := json.Marshal(stored)
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(filepath.Join(folder, "archive"), os.DirFS(archive)))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "lake.json"), bytes.ReplaceAll(encoded, []byte("},{"), []byte("},\n{")), 0o600))
	// Without these lines a dump needs no psql, and suits any Postgres.
	unportable := regexp.MustCompile(`(?m)^(--.*|\\.*|SET \w+_timeout .*|)\n`)
	for name, database := range map[string]*laketest.Database{"source.sql": source, "warehouse.sql": s.Warehouse} {
		script := unportable.ReplaceAllString(dump(t, database, "--no-owner", "--no-privileges", "--inserts"), "")
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(script), 0o600))
	}
}
