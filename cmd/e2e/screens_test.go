package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/browsertest"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
)

// showsAScreen is a display that nobody touches after it has opened the address.
func (v visitor) showsAScreen() {
	display := withToken(v.lake, "display", "reader", "--views", "sales")
	v.open("/screens/hall#token=" + display.Token)
	// The browser was an admin's until now.
	laketest.Eventually(v.t, func(t require.TestingT) {
		require.Contains(t, browsertest.Eval[string](v.Tab, `() => {
			const page = new XMLHttpRequest();
			page.open("GET", "/screens", false);
			page.send();
			return page.responseText;
		}`), "display · reader")
	})
	v.See(".total", "82,482")
	v.seeAsText("h1")
	v.See(".bars", "r1 28,705 r0 27,777 r2 26,000")
	v.See(".pulse", "Live")
	require.Equal(v.t, v.lake.URL+"/screens/hall", browsertest.Eval[string](v.Tab, `() => location.href`))
	v.source.Exec("INSERT INTO orders VALUES (41, '" + markup + "', 30000)")
	v.See(".total", "112,482")
	v.seeAsText(".bars li:first-child")

	v.lake.OK("source", "pause", "shop")
	v.See(".why", "Stale: its source has stopped")
	v.See(".pulse", "Not all is live")
	laketest.Eventually(v.t, func(t require.TestingT) { require.Equal(t, "stale", shown(v.lake, "views.sales").State) })
	v.lake.OK("source", "resume", "shop")
	v.See(".pulse:not(.troubled)", "Live")

	v.Expect("net::ERR_")
	v.lake.Stop(syscall.SIGTERM)
	v.See(".outdated", "Stale since")
	require.Equal(v.t, "112,482", v.See("[data-stale] .total", ""))
	v.source.Exec("DELETE FROM orders WHERE id = 41")
	v.lake.Start()
	v.See("#screen:not([data-stale]) .total", "82,482")

	testScreenDefinitions(v.t, v.lake, display)
	v.See(".outdated", "covers no screen")
	v.lake.OK("token", "revoke", "display")
	v.See("h1", "Sign in")
}

func testScreenDefinitions(t *testing.T, lake, display *laketest.Lake) {
	apply := func(lake *laketest.Lake, tiles string) laketest.Result {
		return lake.Run("apply", "-f", writeTemp(t, "datasponge.yaml", "format: 1\nscreens:\n  other:\n    title: Other\n    tiles:\n"+tiles))
	}
	refused := apply(lake, `      - {title: A, kind: pie, view: sales, label: region, values: [cents]}
      - {title: B, kind: bars, view: views.sales, values: [cents, region], width: 13, where: [limit=5]}`)
	for _, problem := range []string{`:6:20: screen other: there is no kind of tile "pie"`, "without views.", "lacks the key label", "shows one column", "width must be", "is no filter"} {
		require.Contains(t, refused.Stdout+refused.Stderr, problem)
	}

	lake.OK("view", "create", "each", "--wait", "--sql", "SELECT id, n, region, cents / 3.0 AS third, -0.2 AS little FROM shop.orders, generate_series(1, 30) AS n")
	tiles := `      - {title: All, kind: number, view: each, values: [n]}
      - {title: Some, kind: number, view: each, values: [third], where: [id=eq.2, n=lte.2], decimals: 2}
      - {title: None, kind: number, view: each, values: [n], where: [id=eq.0]}
      - {title: Words, kind: columns, view: sales, label: cents, values: [region]}
      - {title: Wrong, kind: list, view: sales, label: regio, values: [cents]}
      - {title: Little, kind: bars, view: each, label: id, values: [little], limit: 1}`
	applied := apply(lake, tiles)
	require.Zero(t, applied.Status, applied.Stderr)
	require.Contains(t, applied.Stdout+applied.Stderr, `cannot show its tile "Wrong"`)
	require.NotContains(t, apply(lake, tiles).Stdout, "update screen")
	read := func() (shown api.ShownScreen) {
		require.NoError(t, json.Unmarshal([]byte(ask(t, lake, "GET /api/v1/screens/other", "").body), &shown))
		return shown
	}
	other := read()
	require.Contains(t, other.Tiles[0].Fault, "more than 1000 rows", "a part of the rows is never summed")
	require.Equal(t, []string{"133.33", "0"}, []string{*other.Tiles[1].Points[0].Values[0], *other.Tiles[2].Points[0].Values[0]})
	require.Contains(t, other.Tiles[3].Fault, "no finite number")
	require.Contains(t, other.Tiles[4].Fault, "regio")
	require.Equal(t, screen.Point{Label: other.Tiles[5].Points[0].Label, Values: []*string{new("0")}, Exact: []*string{new("-0.2")}}, other.Tiles[5].Points[0])
	require.Contains(t, lake.Fails("view", "drop", "each"), "screen other shows views.each")

	require.Zero(t, apply(lake, `      - {title: Hung, kind: number, view: each, values: [n], where: [id=eq.1]}
      - {title: Cents, kind: number, view: sales, values: [cents]}`).Status)
	locker := lake.Warehouse.Connect()
	_, err := locker.Exec(t.Context(), "BEGIN; LOCK TABLE views.each_v1")
	require.NoError(t, err)
	other = read()
	require.NoError(t, locker.Close(t.Context()))
	require.Contains(t, other.Tiles[0].Fault, "views.each took too long")
	require.Equal(t, "82482", *other.Tiles[1].Points[0].Values[0], "a view that hangs holds up no other tile")

	require.Equal(t, http.StatusForbidden, ask(t, display, "GET /api/v1/screens/other", "").status)
	require.Equal(t, 2, strings.Count(display.OK("screen", "list"), "\n"), "a heading, and the one screen that the token covers")
	require.Contains(t, apply(withToken(lake, "partial", "editor", "--views", "sales,each"), tiles).Stderr, "belong to the whole lake")
	require.Contains(t, lake.OK("apply", "--dry-run", "--prune", "-f", writeTemp(t, "empty.yaml", "format: 1")), "remove screen other")
	lake.OK("screen", "remove", "hall")
	require.Contains(t, lake.Fails("screen", "remove", "hall"), "there is no screen")
}
