package demo

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

// patienceSeconds bounds each wait, so that a demo which is stuck says so.
const patienceSeconds = 120

// Each source has a database and a folder of SQL under its name.
var sources = []struct {
	name, about string
	options     connectors.Options
}{
	{"admin", "student administration", connectors.Options{Mode: "diff", Interval: "1s"}},
	{"identity", "accounts and logins", connectors.Options{Mode: "diff", Interval: "1s"}},
	{"learning", "the learning platform", connectors.Options{Mode: "poll", Interval: "500ms", Reconcile: "30s"}},
}

// An exhibit is a view, made from the file of its name, and the query that puts it on the screen.
// Four rows each let the views and the suggestions share a terminal of 24 lines.
type exhibit struct{ name, display string }

func (e exhibit) sql() string { return sqlFile("views/" + e.name) }

var (
	busyCourses = exhibit{"busy_courses", "SELECT * FROM views.busy_courses ORDER BY minutes DESC, course LIMIT 4"}
	exhibits    = []exhibit{
		{"studying_now", "SELECT *, repeat('■', (online / 6)::integer) AS \" \" FROM views.studying_now ORDER BY region"},
		busyCourses,
		{"faculty_grades", "SELECT faculty, enrolled, round(grade, 2) AS grade FROM views.faculty_grades ORDER BY faculty"},
		{"latest_activity", "SELECT student::char(13), kind::char(10), course::char(17) FROM views.latest_activity ORDER BY id DESC LIMIT 4"},
	}
)

func (t tour) addSources(ctx context.Context, campus *university) error {
	t.heading("Capture three busy databases, with only the right to SELECT")
	for _, source := range sources {
		address, err := campus.readerURL(source.name)
		if err != nil {
			return err
		}
		flags := fmt.Sprintf("--mode %s --interval %s", source.options.Mode, source.options.Interval)
		if source.options.Reconcile != "" {
			flags += " --reconcile " + source.options.Reconcile
		}
		t.showCommand(fmt.Sprintf("source add %s %s \\\n%s", source.name, flags, address.Redacted()))
		request := api.NewSource{Name: source.name}
		request.URL, request.Options = address.String(), source.options
		added, err := client.Call[connectors.Status](ctx, t.api, http.MethodPost, "/sources", request)
		if err != nil {
			return fmt.Errorf("add source %s: %w", source.name, err)
		}
		var tables []string
		for _, table := range added.Tables {
			tables = append(tables, table.Name)
		}
		t.showDone(source.about + ": " + strings.Join(tables, ", "))
	}
	return nil
}

// createViews returns once the views are loaded.
func (t tour) createViews(ctx context.Context) error {
	t.heading("Join them with plain SQL, into tables that stay current")
	for _, view := range exhibits {
		t.showCommand(fmt.Sprintf("view create %s --sql '\n%s'", view.name, view.sql()))
		created, err := client.Call[api.CreatedView](ctx, t.api, http.MethodPost, "/views", views.Request{Name: view.name, SQL: view.sql()})
		if err != nil {
			return fmt.Errorf("create view %s: %w", view.name, err)
		}
		how := map[string]string{
			"delta": "only what changed is worked out",
			"keyed": "rerun only for the keys that changed",
			"full":  "rerun, and only the difference is written",
		}[created.Strategy]
		t.showDone(fmt.Sprintf("strategy %s: %s", created.Strategy, how))
	}
	t.showCommand("wait")
	if err := t.wait(ctx); err != nil {
		return fmt.Errorf("load the views: %w", err)
	}
	t.showDone("the views are live")
	return nil
}

func (t tour) wait(ctx context.Context, names ...string) error {
	_, err := client.Call[api.Done](ctx, t.api, http.MethodPost, "/wait", api.Wait{Names: names, TimeoutSeconds: patienceSeconds})
	return err
}

func (t tour) query(ctx context.Context, sql string) (api.Result, error) {
	return client.Call[api.Result](ctx, t.api, http.MethodPost, "/query", api.Query{SQL: sql})
}

func (t tour) heading(text string) { t.screen.say("", bold(text)) }

// showCommand prints the command that does what the tour is about to ask of the API.
func (t tour) showCommand(arguments string) {
	first, rest, _ := strings.Cut(arguments, "\n")
	t.screen.say(dim("$ ") + cyan(t.Program+" "+first))
	for line := range strings.Lines(rest) {
		t.screen.say("    " + strings.TrimSuffix(line, "\n"))
	}
}

func (t tour) showDone(result string) { t.screen.say("  " + green("✓") + " " + result) }
