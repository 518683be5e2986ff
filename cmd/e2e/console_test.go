package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/browsertest"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/connectors"
)

const markup = `<img src=x onerror=alert(1)>`

// A visitor has the console of a lake open. Each step of TestConsole goes on from the one before.
type visitor struct {
	*browsertest.Tab
	t      *testing.T
	lake   *laketest.Lake
	source *laketest.Database
}

func (v visitor) open(path string) { v.Go(v.lake.URL + path) }

func (v visitor) seeAsText(selector string) {
	v.t.Helper()
	v.See(selector, markup)
	require.Zero(v.t, v.Count("main img"))
}

func TestConsole(t *testing.T) {
	t.Parallel()
	lake, tab := laketest.Serve(t), browsertest.Open(t)
	source := laketest.NewDatabase(t, shopTables, fmt.Sprintf(`
		CREATE TABLE "%[1]s[*" (id integer PRIMARY KEY, "%[1]s" text); INSERT INTO "%[1]s[*" VALUES (1, '%[1]s');
		COMMENT ON TABLE "%[1]s[*" IS '%[1]s';
		COMMENT ON TABLE orders IS 'What customers have bought';
		CREATE TABLE secrets (id integer PRIMARY KEY)`, markup))
	for _, step := range []struct {
		name string
		take func(visitor)
	}{
		{"sign in", visitor.signsIn}, {"onboard", visitor.onboards}, {"make a view", visitor.makesAView}, {"second version", visitor.promotes},
		{"markup", visitor.seesMarkupAsText}, {"catalog", visitor.searches}, {"files", visitor.bringsFiles}, {"routes", visitor.routes},
		{"definitions", visitor.applies}, {"phone", visitor.usesAPhone}, {"roles", visitor.isHeldToTheToken}, {"screen", visitor.showsAScreen},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.take(visitor{tab.For(t), t, lake.For(t), source.For(t)}) }) {
			return
		}
	}
}

func signIn(b *browsertest.Tab, token string) {
	b.Fill("token", token)
	b.Press("Sign in")
	b.See(".who", "Sign out")
}

func (v visitor) signsIn() {
	v.open("/views")
	v.Fill("token", "wrong")
	v.Keys(kb.Enter)
	v.See("[role=alert]", "no such token")
	signIn(v.Tab, v.lake.Token)
	v.See("main", "There are no views yet")
	require.Empty(v.t, browsertest.Eval[string](v.Tab, `() => document.cookie`))
	for path, empty := range map[string]string{
		"/": "This lake is empty", "/sources": "no sources yet", "/lab": "no tables to query", "/catalog": "none yet",
		"/routes": "no routes yet", "/screens": "no screens yet", "/tokens": "No token is stored",
	} {
		v.open(path)
		v.See("main", empty)
	}
}

func (v visitor) onboards() {
	v.open("/")
	v.Press("Add your first source")
	v.Fill("url", "postgres://nobody:hunter2@"+laketest.FreeAddress(v.t)+"/shop")
	v.Press("Check")
	require.NotContains(v.t, v.See("#check .bad", ""), "hunter2")
	v.Fill("url", v.source.Reader().String())
	v.Press("Check")
	v.See("#check .good", "ready")
	v.seeAsText("#check th")
	v.Click("label", "secrets")
	v.Fill("name", "Shop!")
	v.Press("Start capture")
	v.See("#added", "no name for a source")
	v.Fill("name", "shop")
	v.Press("Start capture")
	v.See("tr", "orders running diff 40")
	v.seeAsText("tbody th")
	require.Equal(v.t, 2, v.Count("tbody tr"), "the table that was not picked is left out")
	v.lake.OK("source", "update", "shop", "--interval", "200ms")
}

func (v visitor) makesAView() {
	v.Click("nav a", "Data lab")
	v.Fill("sql", "SELECT nothing FROM shop.orders")
	v.Keys(kb.Enter, kb.ModifierCtrl)
	v.See("#result [role=alert]", "nothing")

	v.Fill("sql", "SELECT region, sum(cents) AS cents FROM ")
	v.Keys("ord")
	v.See("#completions", "shop.orders")
	v.Keys(kb.Tab + " o GROUP BY o.re")
	v.See("#completions", "region text")
	v.Keys(kb.ArrowDown + kb.Enter)
	const sql = "SELECT region, sum(cents) AS cents FROM shop.orders o GROUP BY o.region"
	require.Equal(v.t, sql, v.Value("sql"))
	require.Equal(v.t, sql, v.See(".editor pre:has(.keyword)", "o.region"))

	v.open("/lab")
	require.Equal(v.t, sql, v.Value("sql"), "the draft outlasts the page")
	v.Keys(kb.Enter, kb.ModifierCtrl)
	v.See("#result tr", "r1 28700")
	v.See("#result", "delta the query counts and sums")
	require.Empty(v.t, v.lake.Status().Views, "a plan makes no view")
	v.Click("label", "Chart")
	v.See(".legend", "cents")
	require.Equal(v.t, 3, v.Count(".chart .fill-series-0"), "a column for each region")

	v.Fill("name", "sales")
	v.Press("Keep as a view")
	v.See("#rows tr", "r1 28700")
	v.source.Exec("UPDATE orders SET cents = cents + 5 WHERE id = 1")
	v.See("#rows tr", "r1 28705")
	require.Contains(v.t, ask(v.t, v.lake, "POST /lab/keep?name=sales&sql=SELECT+1", "", "Console-Part", "live").body, "there is a view sales already")
	require.Equal(v.t, http.StatusNotFound, ask(v.t, v.lake, "GET /views/sales?version=9", "").status)
	v.Click(".sort", "cents")
	v.See("#rows tbody", "r2 26000 r0 27300 r1 28705")

	v.open("/")
	v.See(".box", "sales v1 · delta · lag")
	v.See(".box", "shop.orders 40 rows · 0/s")
	laketest.Eventually(v.t, func(t require.TestingT) {
		v.source.Exec("UPDATE orders SET updated_at = now()")
		require.Equal(t, 2, v.Count(".box[data-flowing]"), "the source and its table")
	})
	require.Equal(v.t, 3, v.Count(".lines path"), "from the source to each table, and from one of those to the view")
}

func (v visitor) promotes() {
	total := func() string { return v.lake.Warehouse.Value("SELECT sum(cents) FROM views.sales") }
	v.open("/views/sales")
	v.Press("Change it")
	v.See("main", "Changing version 1")
	v.Fill("sql", "SELECT region, sum(cents) AS cents FROM shop.orders WHERE id > 1 GROUP BY region")
	v.Press("Keep as the next version")
	v.See("#rows tr", "r1 28600")
	v.See("#version-2", "running")
	v.Press("Compare")
	v.See("#diff", "1 changed 0 added 0 removed")
	v.See("#diff tr", "changed r1 28705 → 28600")

	v.Press("Promote")
	v.See("dialog", "show version 2")
	v.Keys(kb.Enter)
	v.Press("Promote")
	require.Equal(v.t, "82005", total(), "Enter alone cancels")
	// A dialog tells of its closing a frame later, when the next question may be open.
	browsertest.Eval[bool](v.Tab, `() => !["dialog [autofocus]", "[formaction*=promote]"].forEach(button => document.querySelector(button).click())`)
	v.Confirm("show version 2")
	v.See("#version-2", "promoted")
	require.Equal(v.t, "81900", total())
	v.Press("Roll back")
	v.Confirm("show version 1")
	v.See("#version-1", "promoted")
	require.Equal(v.t, "82005", total())

	browsertest.Eval[bool](v.Tab, `() => !document.querySelector("#version-2 [formaction*=rebuild]").focus()`)
	v.lake.OK("view", "promote", "sales", "2")
	v.See("#version-2", "promoted")
	require.Equal(v.t, "Rebuild", v.See(":focus", ""), "a refresh leaves the focus on the same action")
	v.lake.OK("view", "promote", "sales", "1")

	v.Click("#version-2 button", "Drop")
	v.Confirm("Drop version 2")
	v.See("body:not(:has(#version-2)) #version-1", "running")
	shop{v.lake, v.t, v.source}.damageSales()
	v.See("#rows", "There are no rows")
	v.Press("Rebuild")
	v.Confirm("Rebuild version 1")
	v.See("#rows tr", "r1 28705")
}

func (v visitor) seesMarkupAsText() {
	v.open("/")
	v.seeAsText(".box")
	v.Click(".box", "shop."+markup)
	v.seeAsText("h1")
	v.seeAsText(".lead")
	v.seeAsText("tbody th")
	v.Fill("key", "1")
	v.Press("Show")
	v.seeAsText("#history dd")
	v.Press("Query")
	v.seeAsText(".editor pre")
	v.Press("Run")
	v.seeAsText("#result td")
	v.seeAsText("#result th")
	v.Fill("sql", "SELECT '"+markup[:20]+"</text>', 1 UNION ALL SELECT '"+markup+"', 2")
	v.Press("Run")
	v.See("#result", "2 rows")
	v.Click("label", "Chart")
	v.See(".chart", "")
	require.Contains(v.t, browsertest.Eval[string](v.Tab, `() => document.querySelector(".chart").textContent`), markup[:20]+"<")
	v.Fill("sql", "SELECT '"+markup+"'::integer")
	v.Press("Run")
	v.seeAsText("#result [role=alert]")
}

func (v visitor) searches() {
	v.Click("nav a", "Catalog")
	v.See("#hits", "views.sales")
	v.Fill("q", "what did customers buy")
	v.See("#hits li:first-child:has(.hint)", "shop.orders")
	v.Click("#hits a", "shop.orders")
	v.See(".flow", "Read by views.sales_v1")
	v.See(".revisions", "first version")
	v.Click("summary", "Describe it")
	v.Fill("owner", "the checkout team")
	v.Press("Save")
	v.Click("#described a", "Show it")
	v.See(".facts", "Owner the checkout team")
	require.NotContains(v.t, v.lake.OK("export"), "What customers have bought", "the source's comment is not stored as a description")

	v.Press("Follow")
	laketest.Eventually(v.t, func(t require.TestingT) {
		v.source.Exec("UPDATE orders SET updated_at = now() WHERE id = 2")
		require.Positive(t, v.Count("#tail dl"))
	})
	v.source.Exec("UPDATE orders SET cents = 777 WHERE id = 3")
	v.See("#tail", "cents300 → 777")
	v.Press("Stop")
	v.Fill("key", "3")
	v.Press("Show")
	v.See("#history li:first-child", "cents300 → 777")
}

func (v visitor) bringsFiles() {
	web := newSite(v.t, "room,seats\nAula,420\nLab,24\n")
	v.open("/add/http")
	v.Fill("url", web.URL+"/rooms.csv")
	v.Click("summary", "Transform")
	v.Fill("transform", "function row(r) { return r.seats.missing.field }")
	v.Press("Preview")
	v.See("#sample [role=alert]", "field")
	v.Fill("transform", "function row(r) { console.log('saw', r.room); return {room: r.room, desks: r.seats / 2} }")
	v.Press("Preview")
	v.See("#sample", "Aula 210 Lab 12 What the transform logged saw Aula saw Lab")
	v.Fill("name", "web")
	v.Fill("key", "room")
	v.Fill("schedule", "0 6 * * *")
	v.Press("Add the source")
	v.See("tr", "first loaded 2 2 0 0")
	v.Press("Schedule and transform")
	v.See("h1", "Schedule and transform")
	v.Fill("schedule", "30m")
	v.Press("Save")
	v.Confirm("Save these settings")
	v.See("h2", "Latest runs")
	options := laketest.JSON[[]connectors.Status](v.lake, "source", "list")[1].Options
	require.Equal(v.t, []any{"30m", "", []string{"room"}, true}, []any{options.Interval, options.Schedule, options.Key, strings.Contains(options.Transform, "desks")})

	importing := func(path, text, button string) {
		v.open(path)
		v.Choose(writeTemp(v.t, "Price List.csv", text))
		v.Fill("key", "item")
		v.Press(button)
	}
	importing("/add/file", "item;price\ntea;1,50\n", "Preview")
	v.See("#sample", "item text price numeric tea 1.50")
	require.Len(v.t, v.lake.Status().Sources, 2, "a preview stores nothing")
	v.Press("Import")
	v.See("tr", "price_list import loaded 1 1 0 0")
	importing("/add/file", "item,email\ntea,a@example.org\n", "Preview")
	v.See("#sample", "These look personal: email")
	importing("/add/file", "item;price\n"+strings.Repeat("jam;2,00\n", 2_000_000), "Import")
	v.See("#sample", "there is a table files.price_list already")
	importing("/add/file?source=files&table=price_list", "item;price\ntea;1,75\n", "Import")
	v.Confirm("Replace the rows")
	v.See("tr", "price_list import loaded 1 0 1 0")

	web.serve("room,seats\nAula,420\nLab,24\nAttic,8\n")
	v.open("/sources/web")
	v.Press("Fetch now")
	v.See("#notices", "Fetched 3 rows: 1 added")
	web.serve("room,seats\nAula,420\n")
	v.Press("Fetch now")
	v.See("main [role=alert]", "--allow-mass-delete")
	v.Press("Fetch anyway")
	v.Confirm("despite the fault")
	v.See("tr", "loaded 1 0 0 2")

	web.handle(http.NotFound)
	v.open("/sources/web")
	v.Press("Fetch now")
	v.See("#notices [role=alert]", "404")
	v.open("/")
	v.See("#faults", "404")
	v.open("/sources/web")
	v.Press("Remove")
	v.Confirm("Remove source web")
	require.NotContains(v.t, v.See("table", "files"), "web")
}

func (v visitor) routes() {
	event := func(id string, cents int) string {
		return fmt.Sprintf(`{"specversion": "1.0", "id": %q, "source": "/till", "type": "paid", "data": {"cents": %d, "note": %q}}`, id, cents, markup)
	}
	target := newHook(v.t)
	target.refusal.Store(http.StatusBadRequest)
	sendEvents(v.t, v.lake, "payments", event("a", 5), event("b", 500))
	v.lake.Wait("events.payments")
	v.Click("nav a", "Routes")
	v.Fill("from", "events.payments")
	v.Fill("when", "data.cents >")
	v.Press("Test")
	v.See("#outcomes [role=alert]", "")
	v.Fill("when", "data.cents > 100")
	v.Press("Test")
	v.See("#outcomes", "1 of 2 events would be sent")
	v.Fill("name", "large")
	v.Fill("to", target.URL)
	v.Press("Add the route")
	v.See("h1", "large")
	sendEvents(v.t, v.lake, "payments", event("c", 6), event("d", 600))
	v.See("#letters", "1 dead letter")
	v.See("#letters", `"cents":600`)
	require.Zero(v.t, v.Count("main img"))
	target.refusal.Store(0)
	v.Click("#letters li button", "Replay")
	v.See("#notices", "Sent 1 letter")
	require.Len(v.t, target.got(), 1)
}

const hallScreen = `screens:
  hall:
    title: "` + markup + `"
    tiles:
      - {title: Cents, kind: number, view: sales, values: [cents]}
      - {title: Regions, kind: bars, view: sales, label: region, values: [cents], order: cents.desc}
      - {title: Trend, kind: line, view: sales, label: region, values: [cents]}
`

func (v visitor) applies() {
	v.Click("nav a", "Definitions")
	v.Press("Plan")
	v.See("#plan", "There is nothing to do")
	exported := v.Value("yaml")
	v.Fill("yaml", exported+strings.Replace(hallScreen, "view: sales", "view: sails", 1))
	v.Press("Plan")
	v.See("#plan [role=alert]", `no view "sails"`)
	v.Click("#plan button", "Line")
	require.Contains(v.t, browsertest.Eval[string](v.Tab, `() => { const area = document.activeElement; return area.value.slice(area.selectionStart, area.selectionEnd) }`), "sails")

	v.Fill("yaml", exported+hallScreen)
	v.Press("Plan")
	v.See("#plan", "create screen hall")
	v.lake.OK("route", "pause", "large")
	v.Press("Apply 1 step")
	v.See("#plan", "so nothing was applied")
	require.NotContains(v.t, v.lake.OK("screen", "list"), "hall")
	v.See("#plan", "update route large changes paused")
	v.Press("Apply 2 steps")
	v.Confirm("In 1 step it changes")
	v.See("#plan h2", "Applied")
	require.Contains(v.t, v.lake.OK("screen", "list"), v.lake.URL+"/screens/hall")
}

func (v visitor) usesAPhone() {
	v.Display(360, 740, "dark")
	defer v.Display(1280, 900, "light")
	for _, path := range []string{
		"/", "/sources", "/sources/shop", "/add/database", "/add/http", "/add/file", "/lab", "/views", "/views/sales", "/catalog",
		"/catalog/entry?name=shop.orders", "/routes", "/routes/large", "/screens", "/screens/hall", "/definitions", "/tokens",
	} {
		v.open(path)
		require.Empty(v.t, browsertest.Eval[[]string](v.Tab, `() => [
			...document.documentElement.scrollWidth > innerWidth ? ["the page is wider than the window"] : [],
			...getComputedStyle(document.body).backgroundColor.match(/\d+/g).some(part => part > 60) ? ["the page is not dark"] : [],
			...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(e => !e.labels.length && !e.ariaLabel).map(e => e.name + " has no label"),
		]`), path)
	}
}

func (v visitor) isHeldToTheToken() {
	v.open("/screens")
	v.Press("Make its token")
	v.Fill("name", "hallway")
	v.Fill("days", "1e1")
	v.Press("Make it")
	v.See("#secret", "no whole number")
	v.Fill("days", "10")
	v.Press("Make it")
	hallway := *v.lake
	hallway.Token = v.See(".secret", "dsp_hallway_")
	v.See("#token-hallway", "reader active views.sales")

	page := func(endpoint, form string, headers ...string) answer {
		return ask(v.t, &hallway, endpoint, form, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
	}
	act := func(endpoint, form string) string { return page(endpoint, form, "Console-Part", "live").body }
	overview := page("GET /", "")
	require.Contains(v.t, overview.header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self'; style-src 'self';")
	require.Contains(v.t, overview.body, "sales")
	require.NotContains(v.t, overview.body, "shop")
	require.NotContains(v.t, page("GET /views/sales", "").body, "Rebuild")
	require.Equal(v.t, http.StatusForbidden, page("GET /tokens", "").status)
	require.Equal(v.t, http.StatusForbidden, page("GET /sources/shop", "").status)
	require.Contains(v.t, act("POST /views/sales/drop?version=all", ""), "needs the role editor")
	require.Contains(v.t, act("POST /lab/run", "sql=SELECT+*+FROM+shop.orders"), "this token may not")
	require.Contains(v.t, ask(v.t, &hallway, "POST /api/v1/query-plans", `{"sql": "SELECT * FROM shop.orders"}`).body, "this token may not")
	require.Contains(v.t, v.lake.OK("audit"), "hallway")

	require.Contains(v.t, ask(v.t, v.lake, "POST /views/sales/drop?version=all", "").body, "needs JavaScript", "nothing is dropped without the question")
	require.Equal(v.t, http.StatusForbidden, ask(v.t, v.lake, "POST /views/sales/drop?version=all", "", "Console-Part", "live", "Sec-Fetch-Site", "same-site").status)
	cookie := "datasponge" + v.lake.URL[strings.LastIndex(v.lake.URL, ":")+1:] + "=" + url.QueryEscape(v.lake.Token)
	require.Contains(v.t, page("GET /tokens", "", "Cookie", cookie).body, "Revoke")
	require.Equal(v.t, http.StatusUnauthorized, page("GET /api/v1/status", "", "Authorization", "", "Cookie", cookie).status, "the API takes no cookie")
	require.Len(v.t, v.lake.Status().Views, 1)

	v.Press("Revoke")
	v.Confirm("Revoke token hallway")
	v.See("#token-hallway", "revoked")
	require.Contains(v.t, page("GET /", "").body, "token hallway has been revoked")
	v.Click("button", "Sign out")
	v.See("h1", "Sign in")
	signIn(v.Tab, v.lake.Token)
}
