package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

const batchType = "application/cloudevents-batch+json"

// reading returns an event. more is further members, each after a comma.
func reading(id any, data, more string) string {
	return fmt.Sprintf(`{"specversion": "1.0", "id": "%v", "source": "/lab", "type": "reading", "data": %s%s}`, id, data, more)
}

func sendEvents(t *testing.T, lake *laketest.Lake, stream string, events ...string) {
	t.Helper()
	got := ask(t, lake, "POST /api/v1/events/"+stream, "["+strings.Join(events, ",")+"]", "Content-Type", batchType)
	require.Equal(t, http.StatusAccepted, got.status, got.body)
}

func idsIn(lake *laketest.Lake, stream string) []string {
	lake.Wait("events." + stream)
	return queryLines(lake, "SELECT id FROM events."+stream+" ORDER BY 1")
}

func dialSocket(t *testing.T, lake *laketest.Lake, path string) (*websocket.Conn, http.Header) {
	t.Helper()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + lake.Token}}}
	socket, response, err := websocket.Dial(t.Context(), lake.URL+path, options) //nolint:bodyclose // the socket owns it
	require.NoError(t, err)
	socket.SetReadLimit(-1)
	t.Cleanup(func() { _ = socket.CloseNow() })
	return socket, response.Header
}

func TestStreams(t *testing.T) {
	t.Parallel()
	lake := laketest.Serve(t)
	for name, test := range map[string]func(*testing.T, *laketest.Lake){
		"columns": testEventColumns, "refusals": testBadEventsStoreNothing, "retention": testRetention,
		"socket": testEventsBySocket, "removal": testStreamRemoval, "scope": testEventScopes, "topics": testStreamTopics,
	} {
		t.Run(name, func(t *testing.T) { test(t, lake.For(t)) })
	}
	t.Run("overload", func(t *testing.T) { testOverload(t, lake.For(t)) })
	lake.OK("verify")
	lake.OK("status", "--check")
}

func testEventColumns(t *testing.T, lake *laketest.Lake) {
	sendEvents(t, lake, "lab", reading(1, `{"n": 12345678901234567890.5}`, `, "time": "2026-03-01T01:30:00.25+02:00", "subject": "a'b", "floor": 3, "wet": true`), reading(1, "2", ""))
	got := ask(t, lake, "POST /api/v1/events/lab", "\x00\xff", "Content-Type", "image/png", "ce-specversion", "1.0", "ce-id", "1", "ce-source", "/other", "ce-type", "photo", "ce-room", "caf%C3%A9")
	require.Equal(t, http.StatusAccepted, got.status, got.body)
	lake.OK("view", "create", "labs", "--sql", "SELECT count(*) FROM events.lab")
	sendEvents(t, lake, "lab", reading(1, "3", `, "partitionkey": "elsewhere"`))
	lake.Wait("labs")
	require.Equal(t, "2", lake.Warehouse.Value("TABLE views.labs"))
	require.Equal(t, []string{
		`/lab|reading|a'b|2026-02-28 23:30:00.25+00|{"n": 12345678901234567890.5}|{"wet": true, "floor": 3}|`,
		`/other|photo||||{"room": "café"}|\x00ff`,
	}, queryLines(lake, "SELECT source, type, subject, time, data, extensions, data_binary FROM events.lab ORDER BY 1"))
	require.Len(t, tailAll(t, lake, "events.lab"), 2)
	require.Contains(t, lake.OK("history", "events.lab", "/other,1"), "photo")
	require.Equal(t, "views.labs", shown(lake, "views.labs").Name)
}

func testBadEventsStoreNothing(t *testing.T, lake *laketest.Lake) {
	sendEvents(t, lake, "strict", reading("first", "1", ""))
	for bad, words := range map[string]string{
		`{"specversion": "1.0", "source": "/lab", "type": "t"}`:            `\"id\"`,
		`{"specversion": "0.3", "id": "1", "source": "/lab", "type": "t"}`: "specversion",
		reading(1, "1", `, "time": "yesterday"`):                           "time",
		reading(1, "1", `, "Bad-Name": 1`):                                 "Bad-Name",
		reading(1, `"`+strings.Repeat("x", 2<<20)+`"`, ""):                 "limit",
	} {
		got := ask(t, lake, "POST /api/v1/events/strict", "["+reading("good", "1", "")+","+bad+"]", "Content-Type", batchType)
		require.Equal(t, http.StatusBadRequest, got.status, "%.200s: %s", bad, got.body)
		require.Contains(t, got.body, words)
	}
	for _, name := range []string{"lake", "Not%20One"} {
		require.Equal(t, http.StatusBadRequest, ask(t, lake, "POST /api/v1/events/"+name, "["+reading(1, "1", "")+"]", "Content-Type", batchType).status)
	}
	// Postgres has no such jsonb, and it must hold up no view.
	sendEvents(t, lake, "strict", reading("null", `"\u0000"`, ""), reading("huge", "1e999999", ""), reading("deep", strings.Repeat("[", 5000)+strings.Repeat("]", 5000), ""))
	require.Equal(t, []string{"deep", "first", "huge", "null"}, idsIn(lake, "strict"))
	require.Equal(t, []string{`"\u0000"`}, queryLines(lake, "SELECT convert_from(data_binary, 'UTF8') FROM events.strict WHERE id = 'null'"))
}

func testRetention(t *testing.T, lake *laketest.Lake) {
	lake.OK("stream", "set", "brief")
	lake.OK("view", "create", "briefs", "--sql", "SELECT id, data FROM events.brief")
	sendEvents(t, lake, "brief", reading("a", "1", ""), reading("b", "2", ""))
	awaitRows(t, lake, "briefs", lake.Warehouse.Rows("VALUES ('a', 1), ('b', 2)"))
	// These fill more than one transaction.
	for i := range 6 {
		sendEvents(t, lake, "brief", reading(i, `"`+strings.Repeat("x", 900<<10)+`"`, ""))
	}
	lake.OK("stream", "set", "brief", "--retention", "1s")
	laketest.Eventually(t, func(t require.TestingT) {
		lake.Wait("briefs")
		require.Empty(t, lake.Warehouse.Rows("TABLE views.briefs"))
	})
	lake.OK("stream", "set", "brief")
	sendEvents(t, lake, "brief", reading("a", "3", `, "partitionkey": "another"`))
	lake.Wait("briefs")
	require.Equal(t, []string{"a|3"}, lake.Warehouse.Lines("TABLE views.briefs"))
	lake.OK("view", "rebuild", "briefs", "--wait")
	require.Equal(t, []string{"a|3"}, lake.Warehouse.Lines("TABLE views.briefs"))
	require.Contains(t, lake.Fails("stream", "set", "brief", "--retention", "a week"), "720h")
}

func testEventsBySocket(t *testing.T, lake *laketest.Lake) {
	socket, _ := dialSocket(t, lake, "/api/v1/events/typed/socket")
	for frame, want := range map[string]string{reading("one", "1", ""): `{"accepted":["one"]}`, `{"specversion": "1.0"}`: `{"error":`, "plain words": `{"accepted":[`} {
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(frame)))
		_, reply, err := socket.Read(t.Context())
		require.NoError(t, err)
		require.Contains(t, string(reply), want)
	}
	lake.Wait()
	require.Equal(t, []string{"datasponge.websocket.message|plain words", "reading|"}, queryLines(lake, "SELECT type, convert_from(data_binary, 'UTF8') FROM events.typed ORDER BY 1"))
}

func testStreamRemoval(t *testing.T, lake *laketest.Lake) {
	sendEvents(t, lake, "passing", reading("old", "1", ""), reading("both", "1", ""))
	lake.OK("view", "create", "passed", "--wait", "--sql", "SELECT id FROM events.passing")
	require.Contains(t, lake.Fails("stream", "remove", "passing"), "view drop passed")
	lake.OK("view", "drop", "passed")
	lake.OK("stream", "remove", "passing")
	require.Contains(t, lake.Fails("query", "TABLE events.passing"), "passing")
	sendEvents(t, lake, "passing", reading("both", "2", ""))
	require.Equal(t, []string{"both"}, idsIn(lake, "passing"))
}

func testStreamTopics(t *testing.T, lake *laketest.Lake) {
	deploytest.CreateTopic(t, kafkaClient(t, lake), lake.Prefix+".events.public.odd", 17, nil)
	require.Contains(t, lake.Fails("stream", "set", "odd"), "partitions")
	sendEvents(t, lake, "fragile", reading("lost", "1", ""))
	require.Equal(t, []string{"lost"}, idsIn(lake, "fragile"))
	deleteTopics(t, lake, "events.public.fragile", "_datasponge.inbox")
	laketest.Eventually(t, func(attempt require.TestingT) {
		require.True(attempt, postOnce(t.Context(), lake, "fragile", "["+reading("new", "1", "")+"]"))
	})
	awaitMended(t, lake)
	require.Equal(t, []string{"new"}, idsIn(lake, "fragile"))
	require.Contains(t, lake.OK("status"), "stream fragile: its topic was deleted")
}

func testEventScopes(t *testing.T, lake *laketest.Lake) {
	writer, outsider := withToken(lake, "sender", "writer"), withToken(lake, "outsider", "editor", "--sources", "shop")
	reader, editor := withToken(lake, "listener", "reader", "--sources", "events"), withToken(lake, "router", "editor")
	sendEvents(t, writer, "guarded", reading(1, "1", ""))
	editor.OK("route", "add", "seen", "--from", "events.guarded", "--to", "listen://")
	editor.OK("route", "add", "unseen", "--from", "*.*", "--to", "slack://127.0.0.1:1/services/T/B/hush-hush")
	require.Equal(t, []string{"1"}, idsIn(reader, "guarded"))
	routes := laketest.JSON[[]connectors.RouteStatus](reader, "route", "list")
	require.Len(t, routes, 1)
	dialSocket(t, reader, "/api/v1/routes/seen/events")
	require.Equal(t, http.StatusForbidden, ask(t, reader, "GET /api/v1/routes/unseen/events", "").status)
	for _, endpoint := range []string{"POST /api/v1/events/guarded", "GET /api/v1/events/guarded/socket", "GET /api/v1/routes/seen/events", "GET /api/v1/routes/seen/letters", "DELETE /api/v1/routes/seen", "DELETE /api/v1/streams/guarded"} {
		require.Equal(t, http.StatusForbidden, ask(t, outsider, endpoint, "").status, endpoint)
	}
	outsider.Fails("query", "TABLE events.guarded")
	outsider.Fails("route", "test", "--from", "events.guarded")
	require.NotContains(t, outsider.OK("status", "--json")+outsider.OK("export"), "guarded")
	for _, borrowing := range [][]string{{"kafka:///out"}, {"https://127.0.0.1:1/", "--password-env", "HOME"}, {"https://127.0.0.1:1/?tls-ca=" + writeTemp(t, "ca.pem", "")}} {
		require.Contains(t, editor.Fails(append([]string{"route", "add", "borrowed", "--from", "events.guarded", "--to"}, borrowing...)...), "only an admin")
	}
	require.NotContains(t, lake.OK("audit", "--json")+lake.OK("status", "--json")+lake.OK("export")+lake.Log(), "hush-hush")
	editor.OK("route", "remove", "unseen")
}

// testOverload nearly fills the server's room for bodies with requests that never end.
func testOverload(t *testing.T, lake *laketest.Lake) {
	padding := strings.Repeat(" ", 8<<20)
	var stalled []net.Conn
	for range 7 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(lake.URL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		request := bufio.NewWriter(conn)
		fmt.Fprintf(request, "POST /api/v1/events/busy HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", conn.RemoteAddr(), lake.Token, len(padding)+1, padding)
		require.NoError(t, request.Flush())
		stalled = append(stalled, conn)
	}
	try := func() answer {
		return ask(t, lake, "POST /api/v1/events/busy", "["+reading(1, "1", "")+"]"+padding, "Content-Type", batchType)
	}
	laketest.Eventually(t, func(t require.TestingT) {
		got := try()
		require.Equal(t, http.StatusTooManyRequests, got.status)
		require.Equal(t, "1", got.header.Get("Retry-After"))
	})
	for _, conn := range stalled {
		conn.Close()
	}
	laketest.Eventually(t, func(t require.TestingT) { require.Equal(t, http.StatusAccepted, try().status) })
}

func TestEventsOutliveTheirLake(t *testing.T) {
	t.Parallel()
	const total = "SELECT sum(data::int) FROM events.lab"
	folder, target := t.TempDir(), newHook(t)
	lake := archivingLake(t, folder)
	lake.OK("stream", "set", "lab", "--retention", "1s")
	// Some of these come again in another partition than the one that has their delete.
	var expiring, returning []string
	for i := range 8 {
		expiring, returning = append(expiring, reading(i, "5000", "")), append(returning, reading(i, "1", fmt.Sprintf(`, "partitionkey": "%d"`, i)))
	}
	sendEvents(t, lake, "lab", expiring...)
	laketest.Eventually(t, func(t require.TestingT) { require.Empty(t, idsIn(lake, "lab")) })
	lake.OK("stream", "set", "lab")
	sendEvents(t, lake, "lab", returning...)
	lake.OK("route", "add", "all", "--from", "events.lab", "--to", target.URL)
	lake.OK("view", "create", "total", "--sql", total)
	sendEvents(t, lake, "lab", reading("sent", "10", ""))
	target.await(t, "sent")
	lake.OK("route", "pause", "all")
	sendEvents(t, lake, "lab", reading("last", "100", ""))
	lake.OK("route", "add", "later", "--from", "events.none", "--to", target.URL)
	lake.Stop(syscall.SIGTERM)

	copied := archivingLake(t, t.TempDir())
	require.Contains(t, copied.OK("restore", "--from", "file://"+folder), "routes are paused")
	require.Equal(t, "paused", copied.Status().Routes[1].State)
	copied.OK("route", "resume", "all")
	sendEvents(t, copied, "lab", append(expiring, reading("last", "5000", ""), reading("new", "1000", ""))...)
	copied.Wait()
	require.Equal(t, "1118", copied.Warehouse.Value("TABLE views.total"))
	require.Equal(t, []string{"1118"}, queryLines(copied, total, "--as-of", time.Now().UTC().Format(time.RFC3339Nano)))
	copied.OK("verify")
	target.await(t, "sent", "new")
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, copied.OK("status"), "goes on from the restore") })
}
