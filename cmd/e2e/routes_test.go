package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

type routedEvent struct {
	ID, Type, Subject, Cursor, PartitionKey string
	Data                                    json.RawMessage
}

// A hook is a webhook that keeps what it takes.
type hook struct {
	*site
	// refusal, if not 0, is the status of every answer.
	refusal atomic.Int64
	mu      sync.Mutex
	events  []routedEvent
}

func newHook(t *testing.T) *hook {
	h := &hook{site: newSite(t, "")}
	h.handle(h.take)
	return h
}

func (h *hook) take(w http.ResponseWriter, r *http.Request) {
	var event routedEvent
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		w.WriteHeader(http.StatusInternalServerError)
	} else if status := h.refusal.Load(); status != 0 {
		w.WriteHeader(int(status))
	} else {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.events = append(h.events, event)
	}
}

func (h *hook) got() []routedEvent {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

func (h *hook) awaitAs(t *testing.T, spell func(routedEvent) string, want ...string) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) {
		var got []string
		for _, event := range h.got() {
			got = append(got, spell(event))
		}
		require.Equal(t, want, got)
	})
}

func (h *hook) await(t *testing.T, ids ...string) {
	t.Helper()
	h.awaitAs(t, func(event routedEvent) string { return event.ID }, ids...)
}

func awaitRoute(t *testing.T, lake *laketest.Lake, name string, holds func(connectors.RouteStatus) bool) {
	t.Helper()
	laketest.Eventually(t, func(attempt require.TestingT) {
		var status connectors.RouteStatus
		require.NoError(attempt, json.Unmarshal([]byte(ask(t, lake, "GET /api/v1/routes/"+name, "").body), &status))
		require.True(attempt, holds(status), "%+v", status)
	})
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	lake := laketest.Serve(t)
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *laketest.Lake){
		"rules": testRouteRules, "changes": testRoutedChanges, "failures": testFailingTargets, "retry-after": testRetryAfter, "loop": testLoopIsCut,
		"readers": testRouteReaders, "notifications": testNotifications, "app": testAppRegisters,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, lake.For(t)) }) })
	}
	tests.Wait()
	t.Run("file", func(t *testing.T) { testEventsInAFile(t, lake.For(t)) })
}

func testRouteRules(t *testing.T, lake *laketest.Lake) {
	target := newHook(t)
	sendEvents(t, lake, "heat_a", reading("before", `{"celsius": 99}`, ""))
	add := []string{"route", "add", "hot", "--from", "events.heat_*", "--to", target.URL, "--when", "data.celsius > self.limit", "--when", "event.subject == 'oven'"}
	lake.OK(append(add, "--property", "limit=30")...)
	sendEvents(t, lake, "heat_a", reading("cold", `{"celsius": 3}`, `, "subject": "fridge"`), reading("both", `{"celsius": 30.5}`, `, "subject": "oven"`), reading("none", "{}", ""))
	target.await(t, "both")
	sendEvents(t, lake, "heat_b", reading("later", "{}", `, "subject": "oven"`))
	target.await(t, "both", "later")
	awaitRoute(t, lake, "hot", func(s connectors.RouteStatus) bool { return s.Sent == 2 && s.Missing == 1 && s.LagRecords == 0 })
	require.Contains(t, lake.OK("route", "test", "hot"), "3 of 5 events would be sent")
	require.Contains(t, lake.OK("route", "test", "hot", "--event", reading("x", `{"celsius": 31}`, ""), "--template", "{{ data.celsius }} degrees"), "31 degrees")

	lake.OK("route", "pause", "hot")
	sendEvents(t, lake, "heat_a", reading("waited", `{"celsius": 3}`, ""))
	awaitRoute(t, lake, "hot", func(s connectors.RouteStatus) bool { return s.LagRecords > 0 })
	require.Contains(t, lake.Fails(append(add, "--property", "limit=2")...), "--replace")
	lake.OK(append(add, "--property", "limit=2", "--replace")...)
	target.await(t, "both", "later", "waited")
	for flags, words := range map[string]string{"--when data.celsius>": "rule", "--when 1+1": "true or false", "--from nowhere.orders": "nowhere", "--to gopher://127.0.0.1:1": "mqtt"} {
		require.Contains(t, lake.Fails(append([]string{"route", "add", "bad", "--from", "events.heat_a", "--to", target.URL}, strings.Fields(flags)...)...), words)
	}
}

func testRoutedChanges(t *testing.T, lake *laketest.Lake) {
	rows, sums := newHook(t), newHook(t)
	source := laketest.NewDatabase(t, "CREATE TABLE orders (id int PRIMARY KEY, total numeric); INSERT INTO orders VALUES (1, 500)")
	lake.OK("source", "add", "till", source.URL, "--mode", "log", "--wait")
	lake.OK("view", "create", "takings", "--wait", "--key", "id", "--publish", "--sql", "SELECT id, 2 * total AS twice FROM till.orders")
	lake.Wait("takings")
	lake.OK("route", "add", "rows", "--from", "till.*", "--to", rows.URL, "--when", "data.after.total > 100", "--when", "event.type == 'datasponge.row.deleted'")
	lake.OK("route", "add", "sums", "--from", "views.takings", "--to", sums.URL)
	spell := func(event routedEvent) string { return event.Type + " " + event.Subject + " " + string(event.Data) }
	source.Exec("UPDATE orders SET total = 100.5")
	sums.awaitAs(t, spell, `datasponge.row.updated 1 {"table":"views.takings","before":{"id":1,"twice":1000},"after":{"id":1,"twice":201.0}}`)
	source.Exec("UPDATE orders SET total = 7; DELETE FROM orders")
	rows.awaitAs(t, spell, `datasponge.row.updated 1 {"table":"till.orders","before":{"id":1,"total":500},"after":{"id":1,"total":100.5}}`,
		`datasponge.row.deleted 1 {"table":"till.orders","before":{"id":1,"total":7},"after":null}`)

	// A row may be larger than any event that is taken in.
	rows.refusal.Store(http.StatusRequestEntityTooLarge)
	source.Exec("ALTER TABLE orders ADD note text; INSERT INTO orders VALUES (2, 200, repeat('x', 2000000))")
	awaitRoute(t, lake, "rows", func(s connectors.RouteStatus) bool { return s.Letters == 1 })
	require.Contains(t, lake.Fails("route", "add", "rows", "--from", "till.*", "--to", "listen://", "--replace"), "dead letters")
	rows.refusal.Store(0)
	lake.OK("route", "replay", "rows")
	require.Greater(t, len(rows.got()[2].Data), 2000000)

	lake.OK("view", "drop", "takings")
	lake.OK("source", "remove", "till")
	awaitRoute(t, lake, "rows", func(s connectors.RouteStatus) bool { return strings.Contains(s.Warning, "till.*") })
}

func testFailingTargets(t *testing.T, lake *laketest.Lake) {
	healthy, down, picky, hopeless := newHook(t), newHook(t), newHook(t), newHook(t)
	down.refusal.Store(http.StatusBadGateway)
	hopeless.refusal.Store(http.StatusBadGateway)
	picky.refusal.Store(http.StatusBadRequest)
	for name, target := range map[string]*hook{"healthy": healthy, "down": down, "picky": picky} {
		lake.OK("route", "add", name, "--from", "events.orders", "--to", target.URL)
	}
	lake.OK("route", "add", "hopeless", "--from", "events.orders", "--to", hopeless.URL, "--give-up-after", "1s")
	sendEvents(t, lake, "orders", reading(1, "1", ""), reading(2, "2", ""), reading(3, "3", ""))
	healthy.await(t, "1", "2", "3")
	awaitFault(t, lake, "route down", "502")
	down.refusal.Store(0)
	down.await(t, "1", "2", "3")
	awaitRoute(t, lake, "down", func(s connectors.RouteStatus) bool { return s.State == "running" && s.Letters == 0 })

	for _, name := range []string{"picky", "hopeless"} {
		awaitRoute(t, lake, name, func(s connectors.RouteStatus) bool { return s.Letters == 3 })
	}
	letters := laketest.JSON[[]connectors.Letter](lake, "route", "letters", "picky")
	require.Contains(t, letters[0].Cause, "400")
	require.Contains(t, lake.Fails("route", "replay", "picky"), "refused 3 letters again")
	lake.OK("route", "discard", "picky", letters[1].ID)
	picky.refusal.Store(0)
	lake.OK("route", "replay", "picky")
	picky.await(t, "1", "3")
	require.Empty(t, laketest.JSON[[]connectors.Letter](lake, "route", "letters", "picky"))
	lake.OK("route", "remove", "hopeless")
}

func testRetryAfter(t *testing.T, lake *laketest.Lake) {
	target, attempts := newHook(t), make(chan time.Time, 2)
	target.handle(func(w http.ResponseWriter, r *http.Request) {
		if attempts <- time.Now(); target.requests.Load() == 1 {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		target.take(w, r)
	})
	lake.OK("route", "add", "paced", "--from", "events.paced", "--to", target.URL)
	sendEvents(t, lake, "paced", reading(1, "1", ""))
	target.await(t, "1")
	first := <-attempts
	require.GreaterOrEqual(t, (<-attempts).Sub(first), 2*time.Second)
}

// testLoopIsCut has a target that sends each event back under a new id, so that it is no repeat.
func testLoopIsCut(t *testing.T, lake *laketest.Lake) {
	echo := newSite(t, "")
	echo.handle(func(_ http.ResponseWriter, r *http.Request) {
		event, _ := io.ReadAll(r.Body)
		sendEvents(t, lake, "ring", strings.Replace(string(event), `"id":"`, `"id":"again-`, 1))
	})
	lake.OK("route", "add", "ring", "--from", "events.ring", "--to", echo.URL)
	sendEvents(t, lake, "ring", reading(1, "1", ""))
	awaitRoute(t, lake, "ring", func(s connectors.RouteStatus) bool { return s.Sent == 1 && s.Loops == 1 })
	require.Equal(t, []string{"1", "again-1"}, idsIn(lake, "ring"))
}

func testRouteReaders(t *testing.T, lake *laketest.Lake) {
	const path, events = "/api/v1/routes/live/events", 60
	lake.OK("route", "add", "live", "--from", "events.live", "--to", "listen://")
	slow, header := dialSocket(t, lake, path)
	// These are more than the sockets between the two can hold.
	var want []string
	for i := range events {
		want = append(want, fmt.Sprint(i))
		sendEvents(t, lake, "live", reading(i, "[\n\""+strings.Repeat("x", 300<<10)+`"]`, ""))
	}
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, lake.Log(), "a reader of a route is too slow") })
	var got []string
	ctx, cancel := context.WithTimeout(t.Context(), laketest.Patience)
	defer cancel()
	cursor := header.Get(api.CursorHeader)
	for socket := slow; len(got) < events-1; {
		var event routedEvent
		if _, frame, err := socket.Read(ctx); err != nil {
			require.Same(t, slow, socket, err)
			socket, _ = dialSocket(t, lake, path+"?cursor="+cursor)
		} else {
			require.NoError(t, json.Unmarshal(frame, &event))
			got, cursor = append(got, event.ID), event.Cursor
		}
	}

	lake.OK("route", "add", "live", "--from", "events.live", "--to", "listen://", "--when", "event.id != ''", "--replace")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, lake.URL+path, nil)
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + lake.Token}, "Last-Event-Id": {cursor}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	for lines := bufio.NewReader(response.Body); len(got) < events; {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		if data, isData := strings.CutPrefix(line, "data: "); isData {
			var event routedEvent
			require.NoError(t, json.Unmarshal([]byte(data), &event))
			got = append(got, event.ID)
		}
	}
	require.Equal(t, want, got)
	require.Equal(t, http.StatusUnprocessableEntity, ask(t, lake, "GET "+path+"?cursor=nonsense", "").status)
}

func testNotifications(t *testing.T, lake *laketest.Lake) {
	texts, others := make(chan string, 2), newHook(t)
	slack := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&message)
		texts <- message.Text
		fmt.Fprint(w, "ok")
	}))
	defer slack.Close()
	authority := writeTemp(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: slack.Certificate().Raw})))
	lake.OK("route", "add", "big_import", "--from", "events.lake", "--to", strings.Replace(slack.URL, "https", "slack", 1)+"/services/T/B/secret?tls-ca="+authority,
		"--when", "event.type == 'datasponge.fetch.finished' && data.added > 1", "--template", "{{ event.subject }} brought {{ data.added }} rows")
	lake.OK("route", "add", "troubles", "--from", "events.lake", "--to", others.URL, "--when", "event.subject.startsWith('views.shares')")
	importText(t, lake, "files.stock", "id,n\n1,1\n", "--key", "id")
	importText(t, lake, "files.stock", "id,n\n1,1\n2,2\n3,3\n")
	select {
	case text := <-texts:
		require.Equal(t, "files.stock brought 2 rows", text)
	case <-time.After(laketest.Patience):
		require.Fail(t, "Slack got nothing")
	}
	typeOf := func(event routedEvent) string { return strings.TrimPrefix(event.Type, "datasponge.") }
	lake.OK("view", "create", "shares", "--wait", "--sql", "SELECT id, 6 / n AS share FROM files.stock")
	lake.Warehouse.Exec("UPDATE views.shares_v1 SET share = 0")
	lake.Fails("verify", "shares")
	others.awaitAs(t, typeOf, "verify.differs")
	lake.OK("view", "rebuild", "shares", "--wait")
	others.awaitAs(t, typeOf, "verify.differs", "view.rebuilt")
	importText(t, lake, "files.stock", "id,n\n1,0\n2,2\n3,3\n")
	others.awaitAs(t, typeOf, "verify.differs", "view.rebuilt", "view.held")
	lake.OK("view", "drop", "shares")
}

func testAppRegisters(t *testing.T, lake *laketest.Lake) {
	target, topic := newHook(t), newEventTopic(lake)
	require.Contains(t, lake.Fails("app", "add", "billing", "--in", "mqtt://"+laketest.FreeAddress(t)+"/bills", "--out", target.URL), "cannot receive")
	require.Equal(t, http.StatusNotFound, ask(t, lake, "GET /api/v1/routes/billing", "").status)
	deploytest.CreateTopic(t, kafkaClient(t, lake), topic, 1, nil)
	lake.OK("app", "add", "billing", "--in", "kafka:///"+topic, "--out", target.URL, "--when", "data.payer == self.customer", "--property", "customer=ada")
	lake.OK("route", "add", "bills", "--from", "events.bills", "--to", "kafka:///"+topic)
	sendEvents(t, lake, "bills", reading("theirs", `{"payer": "bob"}`, ""), reading("ours", `{"payer": "ada"}`, ""))
	// It comes once from each stream.
	target.await(t, "ours", "ours")
	lake.OK("inlet", "pause", "billing")
	sendEvents(t, lake, "bills", reading("waiting", "1", ""))
	awaitRoute(t, lake, "bills", func(s connectors.RouteStatus) bool { return s.Sent == 3 })
	require.Equal(t, []string{"ours", "theirs"}, idsIn(lake, "billing"))
	lake.OK("inlet", "resume", "billing")
	laketest.Eventually(t, func(t require.TestingT) { require.Len(t, idsIn(lake, "billing"), 3) })
	require.Contains(t, lake.Fails("stream", "remove", "billing"), "inlet")
	lake.OK("app", "remove", "billing")
	require.Contains(t, lake.OK("source", "add", "billing", "kafka:///"+topic), "events.billing")
}

const eventsFile = `
format: 1
streams:
  visits: {retention: 720h}
  idle:
views:
  pages: {sql: "SELECT data->>'page' AS page, count(*) FROM events.visits GROUP BY 1", key: [page], publish: true}
routes:
  popular:
    url: %s
    password: ${HOOK_SECRET}
    from: [views.pages]
    when: ["data.after.count >= self.least && data.after.page in self.pages"]
    properties: {least: 2, pages: [home, "7"], Other: {ratio: 0.5, nothing: null, day: 2026-01-01}}
`

func testEventsInAFile(t *testing.T, lake *laketest.Lake) {
	target := newHook(t)
	file := writeTemp(t, "lake.yaml", fmt.Sprintf(eventsFile, target.URL))
	require.Contains(t, lake.Fails("apply", "-f", file), "${HOOK_SECRET} is not set")
	apply := lake.Command("apply", "-f", file)
	apply.Env = append(apply.Env, "HOOK_SECRET=c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0")
	output, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", output)
	sendEvents(t, lake, "visits", reading(1, `{"page": "home"}`, ""), reading(2, `{"page": "home"}`, ""), reading(3, `{"page": "7"}`, ""))
	target.awaitAs(t, func(event routedEvent) string { return event.Subject }, "home")

	exported := lake.OK("export")
	require.NotContains(t, exported, "c2VjcmV0")
	for _, same := range []string{file, writeTemp(t, "exported.yaml", exported)} {
		var plan struct{ Steps []any }
		require.NoError(t, json.Unmarshal([]byte(lake.OK("apply", "-f", same, "--dry-run", "--json")), &plan))
		require.Empty(t, plan.Steps)
	}
	lake.OK("apply", "-f", file, "--prune")
	require.Len(t, lake.Status().Routes, 1)
	require.Empty(t, lake.Status().Inlets)
	require.Equal(t, []string{"1", "2", "3"}, idsIn(lake, "orders"))
}

func TestRouteThatIsFarBehindStillSendsDeletes(t *testing.T) {
	t.Parallel()
	lake, target := laketest.Serve(t, "--partitions", "1"), newHook(t)
	importText(t, lake, "files.stock", "id,n\n1,1\n2,2\n3,3\n", "--key", "id")
	lake.OK("route", "add", "late", "--from", "files.stock", "--to", target.URL)
	lake.OK("route", "pause", "late")
	importText(t, lake, "files.stock", "id,n\n1,1\n3,3\n")
	compactKeeping(t, lake, topicsLike(t, lake, "files.")[0], time.Hour, func(t require.TestingT, records []*kgo.Record) { require.Len(t, records, 3) })
	lake.OK("route", "resume", "late")
	target.awaitAs(t, func(event routedEvent) string { return event.Type + " " + string(event.Data) },
		`datasponge.row.deleted {"table":"files.stock","before":{"id":2,"n":null},"after":null}`)
}
