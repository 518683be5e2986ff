package e2e

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/browsertest"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each of the console's pages")

// TestScreenshots shows the demo's console wide and narrow, light and dark.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("run make screenshots")
	}
	const token = "the-token-of-the-screenshots"
	address := laketest.FreeAddress(t)
	env := []string{"DATASPONGE_URL=http://" + address, "DATASPONGE_TOKEN=" + token}
	demo := exec.Command(laketest.Binary(t), "demo", "--listen", address)
	demo.Env, demo.Stderr = append(demo.Environ(), env...), t.Output()
	require.NoError(t, demo.Start())
	t.Cleanup(func() { _, _ = demo.Process.Signal(syscall.SIGTERM), demo.Wait() })
	run := func(args ...string) {
		laketest.Eventually(t, func(attempt require.TestingT) {
			result := laketest.Run(t, env, args...)
			require.Zero(attempt, result.Status, result.Stderr)
		})
	}
	run("wait", "pass_rates_v2")
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Error(w, "no such queue", http.StatusBadRequest)
			return
		}
		_, _ = w.Write([]byte("room,seats,open\nAula,420,true\nLibrary,85,true\nLab 2,24,false\n"))
	}))
	defer web.Close()
	source := laketest.NewDatabase(t, `CREATE TABLE members (id integer PRIMARY KEY, name text, email text); CREATE TABLE loans (id integer PRIMARY KEY, due date); CREATE TABLE visits (at timestamptz)`)

	b := browsertest.Open(t)
	shoot := func(name string) {
		for _, scheme := range []string{"light", "dark"} {
			for size, pixels := range map[string][2]int64{"wide": {1440, 810}, "narrow": {390, 800}} {
				b.Display(pixels[0], pixels[1], scheme)
				if name == "lab-chart" {
					b.Press("Run")
					b.Click("#result:not([aria-busy]) label", "Chart")
				}
				settle(b)
				b.Screenshot(filepath.Join(*screenshots, name+"-"+size+"-"+scheme+".png"))
				assert.Zero(t, browsertest.Eval[int](b, `() => Math.max(0, document.documentElement.scrollWidth - innerWidth)`), "%s is wider than a %s window", name, size)
			}
		}
		b.Display(1440, 810, "light")
	}
	visit := func(path, name string, steps ...func()) {
		b.Go("http://" + address + path)
		for _, step := range steps {
			step()
		}
		shoot(name)
	}
	visit("/", "sign-in")
	signIn(b, token)
	visit("/", "overview", func() { b.See("#figures", "/s") })
	visit("/screens/campus", "screen")
	visit("/sources", "sources")
	visit("/sources/admin", "source")
	visit("/add/database", "add-database", func() { b.Fill("url", source.Reader().String()); b.Press("Check"); b.See("#check", "members") })
	visit("/add/http", "add-http", func() {
		b.Fill("url", web.URL+"/rooms.csv")
		b.Fill("name", "web")
		b.Click("summary", "Transform")
		b.Fill("transform", "function row(room) {\n  console.log(room.room)\n  return room.open ? { room: room.room, seats: room.seats } : null\n}")
		b.Press("Preview")
		b.See("#sample", "Aula")
	})
	b.Press("Add the source")
	b.See("h1", "running")
	shoot("source-http")
	visit("/add/file", "add-file")
	visit("/lab", "lab-empty")
	visit("/lab", "lab", func() {
		b.Fill("sql", "SELECT c.faculty, count(*) AS enrolled, count(e.grade) AS graded\nFROM admin.enrolments e\nJOIN admin.courses c ON c.code = e.course_code\nGROUP BY 1 ORDER BY 2 DESC")
		b.Press("Run")
		b.See("#result", "Science")
		b.Click("[name=sql]", "")
		b.Keys(", c.cr")
		b.See("#completions", "credits")
	})
	b.Fill("sql", strings.Replace(b.Value("sql"), ", c.cr", "", 1))
	shoot("lab-chart")
	visit("/views", "views")
	visit("/views/pass_rates", "view", func() { b.Press("Compare"); b.See("#diff", "changed") })
	b.Press("Roll back")
	b.See("dialog", "version 1")
	shoot("confirm")
	visit("/catalog?q=who+is+online", "catalog")
	visit("/catalog/entry?name=admin.enrolments", "entry", func() {
		b.Press("Follow")
		b.See("#tail", "update")
		b.Press("Stop")
		key := laketest.Run(t, env, "query", "SELECT student_id || ',' || course_code FROM admin.enrolments LIMIT 1").Stdout
		b.Fill("key", strings.Fields(key)[1])
		b.Press("Show")
		b.See("#history", "newest first")
	})
	visit("/changes?table=events.clicks", "changes", func() { b.Press("Follow"); b.See("#tail", "insert"); b.Press("Stop") })
	run("route", "add", "refused", "--from", "events.clicks", "--when", `data.page == "grades"`, "--to", web.URL+"/queue")
	visit("/routes", "routes", func() {
		b.Fill("from", "events.clicks")
		b.Fill("when", `data.page == "course"`)
		b.Press("Test")
		b.See("#outcomes", "would be sent")
	})
	visit("/routes/refused", "route", func() { b.See("#letters", "Discard all") })
	visit("/screens", "screens")
	visit("/tokens", "tokens", func() { b.Fill("name", "hallway"); b.Press("Make it"); b.See("td", "active") })
	visit("/definitions", "definitions", func() {
		b.Fill("yaml", "format: 1\nviews:\n  phones:\n    sql: SELECT count(*) FROM identity.logins WHERE device = 'phone'\n")
		b.Press("Plan")
		b.See("#plan", "Apply 1 step")
	})
	b.Expect("404")
	visit("/views/pass_rate", "failure")
	run("source", "pause", "identity")
	web.Close()
	laketest.Run(t, env, "source", "fetch", "web")
	visit("/", "overview-faults", func() { b.See("#faults", "web") })
	visit("/screens/campus", "screen-stale", func() { b.See(".why", "Stale") })
	b.Expect("net::ERR_")
	require.NoError(t, demo.Process.Signal(syscall.SIGTERM))
	b.See(".outdated", "does not answer")
	shoot("screen-offline")

	empty := laketest.Dev(t, "", "--broker", "memory")
	address = strings.TrimPrefix(empty.URL, "http://")
	visit("/", "overview-empty", func() { signIn(b, empty.Token) })
}

// settle waits until nothing is loading, and a screen's charts fit their tiles.
func settle(b *browsertest.Tab) {
	browsertest.Eval[bool](b, `() => {
		const misfit = [...document.querySelectorAll(".room svg[viewBox]")].some(svg => Math.abs(svg.viewBox.baseVal.width - svg.closest(".room").clientWidth) > 1);
		if (misfit && !document.querySelector("[data-stale]") || document.querySelector("[aria-busy], .loading")) throw new Error("the page has not settled: " + document.body.innerText);
		return true;
	}`)
}
