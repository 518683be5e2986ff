package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
)

func TestHTTPSources(t *testing.T) {
	t.Parallel()
	lake := laketest.Serve(t, "--partitions", "1")
	t.Run("faults", func(t *testing.T) { testBadFetchesChangeNothing(t, lake.For(t)) })
	t.Run("secrets and pages", func(t *testing.T) { testSecretsAndPages(t, lake.For(t)) })
	t.Run("transforms", func(t *testing.T) { testTransformsOfAFetch(t, lake.For(t)) })
	t.Run("schedules", func(t *testing.T) { testSchedules(t, lake.For(t)) })
}

func testBadFetchesChangeNothing(t *testing.T, lake *laketest.Lake) {
	web := newSite(t, prices)
	lake.OK("source", "add", "web", web.URL+"/data/Prices.csv", "--key", "id", "--timeout", "10s", "--max-size", "1KiB", "--licence", "ODbL-1.0")
	lake.OK("view", "create", "total", "--sql", "SELECT sum(price) FROM web.prices")
	require.EqualValues(t, 1, web.requests.Load(), "the check's file is the first edition")
	lake.Wait()
	entry := shown(lake, "web.prices")
	require.Equal(t, []string{"ODbL-1.0", web.URL + "/data/Prices.csv"}, []string{entry.Licence, entry.Origin})
	before := lake.OK("tail", "web.prices", "--from-start", "--once")

	text := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for cause, handler := range map[string]http.HandlerFunc{
		"404":                 http.NotFound,
		"HTML":                text("<html><head><title>Down</title></head><body>Back soon</body></html>"),
		"line 6":              text(prices + "5,\"gi"),
		"--allow-mass-delete": text("id,name,price\n1,tea,2\n"),
		"--max-size":          text(prices + strings.Repeat("\n", 2000)),
		"line 2 and line 6":   text(prices + "1,tea,2\n"),
		"cut": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "500")
			fmt.Fprint(w, prices)
		},
	} {
		web.handle(handler)
		require.Contains(t, lake.Fails("wait"), cause)
		require.Contains(t, strings.Join(lake.Status().Faults(), "\n"), cause)
	}
	require.Equal(t, "stale", lake.Status().Views[0].State)
	require.Equal(t, before, lake.OK("tail", "web.prices", "--from-start", "--once"))

	web.handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	require.Contains(t, lake.Fails("wait"), "429")
	asked := web.requests.Load()
	lake.Restart(syscall.SIGKILL)
	require.Contains(t, lake.Fails("wait"), "429")
	require.Equal(t, asked, web.requests.Load(), "neither a restart nor a wait comes before Retry-After")

	web.handle(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"one"`)
		if r.Header.Get("If-None-Match") == `"one"` {
			w.WriteHeader(http.StatusNotModified)
		} else {
			fmt.Fprint(w, "id,name,price\n1,tea,7\n")
		}
	})
	require.Equal(t, "loaded +0 ~1 -3", fetchNow(lake, "web", "--allow-mass-delete"))
	lake.Wait()
	require.Equal(t, []string{"7"}, lake.Warehouse.Lines("TABLE views.total"))
	runs := runsOf(lake, "web", "--limit", "100")
	require.Equal(t, []string{"first loaded +4 ~0 -0", "fetch loaded +0 ~1 -3", "wait unchanged +0 ~0 -0"}, append(runs[:1], runs[len(runs)-2:]...))
	lake.OK("verify", "web")
	require.Contains(t, lake.Fails("source", "update", "web", web.URL+"/other.csv"), "--table prices")
	lake.OK("view", "drop", "total")
	lake.OK("source", "remove", "web", "--purge")
}

func testSecretsAndPages(t *testing.T, lake *laketest.Lake) {
	web := newSite(t, "")
	web.handle(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer planted-token" || r.URL.Query().Get("api_key") != "planted-key":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Query().Has("page"):
			fmt.Fprint(w, `{"result": {"items": [{"id": 2, "tags": {"a": [1]}}]}, "next": null}`)
		default:
			fmt.Fprint(w, `{"result": {"items": [{"id": 1}]}, "next": "?page=2"}`)
		}
	})
	address := strings.Replace(web.URL, "//", "//:planted-token@", 1) + "/v1/items"
	flags := []string{"--path", "result.items", "--next-field", "next", "--header", "Authorization: Bearer {password}", "--param", "api_key={file:" + writeTemp(t, "key", "planted-key\n") + "}"}
	require.Contains(t, lake.Fails("source", "add", "api", web.URL, "--header", "Authorization: Bearer planted-token"), "{password}")
	require.Contains(t, lake.Fails("source", "add", "api", web.URL+"?api_key=planted-key"), "--param")
	editor := withToken(lake, "ed", "editor")
	require.Contains(t, editor.Fails(append([]string{"source", "add", "api", address}, flags...)...), "only an admin")
	lake.OK(append([]string{"source", "add", "api", address, "--wait"}, flags...)...)
	require.Equal(t, []string{"2|1"}, queryLines(lake, "SELECT count(*), max(tags->'a'->>0) FROM api.items"))
	editor.OK("source", "update", "api", "--interval", "2h")
	require.Contains(t, editor.Fails("source", "update", "api", web.URL+"/elsewhere/items"), "only an admin")
	require.NotContains(t, lake.OK("export")+lake.OK("audit", "--json")+lake.OK("status", "--json")+lake.Log(), "planted-")
	lake.OK("source", "remove", "api")
}

func testTransformsOfAFetch(t *testing.T, lake *laketest.Lake) {
	web := newSite(t, prices)
	script := func(text string) string { return writeTemp(t, "t.js", text) }
	const strict = "function row(r) {\n  return {id: r.id, label: `${r.name.toUpperCase()}!`}\n}\n"
	file := writeTemp(t, "lake.yaml", fmt.Sprintf("format: 1\nsources:\n  shaped: {url: %s/p.csv, key: [id], schedule: on-demand, transform_file: %s}\n", web.URL, script(strict)))
	lake.OK("apply", "-f", file)
	require.Contains(t, lake.OK("apply", "-f", writeTemp(t, "again.yaml", lake.OK("export"))), "No changes")
	web.serve(prices + "5,,6\n")
	require.Regexp(t, "line 2.*line 6|line 6.*line 2", lake.Fails("source", "fetch", "shaped"))

	// The site stays as it is for now, since the failed fetch may be tried again at any moment.
	fixed := script(strings.Replace(strict, "r.name", `(r.name ?? "none")`, 1))
	require.Contains(t, lake.OK("source", "preview", "shaped", "--transform", fixed), `{"id":5,"label":"NONE!"}`)
	require.NotEmpty(t, lake.Status().Faults(), "a preview stores nothing")
	lake.OK("source", "update", "shaped", "--transform", fixed)
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, runsOf(lake, "shaped"), "rerun loaded +1 ~0 -0") })
	require.Empty(t, lake.Status().Faults())

	web.handle(http.NotFound)
	require.Contains(t, lake.Fails("source", "fetch", "shaped"), "404")
	other := script(strings.Replace(strict, "r.name", `(r.name ?? "unknown")`, 1))
	require.Contains(t, lake.OK("source", "preview", "shaped", "--transform", other), `{"id":5,"label":"UNKNOWN!"}`)
	lake.OK("source", "update", "shaped", "--transform", other)
	laketest.Eventually(t, func(t require.TestingT) { require.Contains(t, runsOf(lake, "shaped"), "rerun loaded +0 ~1 -0") })
	require.Contains(t, strings.Join(lake.Status().Faults(), "\n"), "404", "reading the kept file does not bring the site back")

	require.Contains(t, lake.Fails("source", "update", "shaped", "--transform", script("function row() { for (;;) {} }"), "--transform-timeout", "300ms"), "--transform-timeout")
	require.Contains(t, lake.Fails("source", "preview", "shaped", "--transform", script("function row() { for (let s = 'x'; ; s.indexOf('y')) s += s }")), "memory")
	require.Equal(t, []string{"5"}, queryLines(lake, "SELECT count(*) FROM shaped.p"), "the server is unharmed")
	lake.OK("source", "remove", "shaped")
}

func testSchedules(t *testing.T, lake *laketest.Lake) {
	hanging, often, once := newSite(t, prices), newSite(t, prices), newSite(t, prices)
	lake.OK("source", "add", "once", once.URL, "--schedule", "once", "--wait")
	lake.OK("source", "add", "hanging", hanging.URL, "--interval", "1s")
	hanging.handle(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	lake.OK("source", "add", "often", often.URL, "--interval", "1s", "--append")
	often.serve(prices + "5,fig,6\n")
	laketest.Eventually(t, func(t require.TestingT) {
		require.Subset(t, runsOf(lake, "often"), []string{"schedule loaded +5 ~0 -0", "schedule unchanged +0 ~0 -0"})
	})
	require.EqualValues(t, 1, once.requests.Load())
	once.serve(`{"error":"bad token"}`)
	require.Contains(t, lake.Fails("source", "update", "once", "--header", "X-Client: b"), "may be an error message")
	once.serve("a,b\n1,2\n3,4\n5,6\n")
	lake.OK("source", "update", "once", once.URL+"?other")

	lake.OK("source", "update", "often", "--schedule", "30 6 * * *", "--schedule-zone", "Asia/Kolkata")
	status := laketest.JSON[connectors.Status](lake, "source", "pause", "hanging")
	require.Equal(t, "paused", status.State)
	for _, source := range lake.Status().Sources {
		if source.Name == "often" {
			require.Equal(t, "01:00", source.Tables[0].NextRun.UTC().Format("15:04"))
			require.WithinDuration(t, time.Now(), source.Tables[0].NextRun, 24*time.Hour)
		}
	}
}
