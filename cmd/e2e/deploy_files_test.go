package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

const deployFolder = "../../deploy/"

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// A metricQuery is PromQL, and the text into which its labels are put.
type metricQuery struct{ name, expr, caption string }

func alertQueries(t *testing.T) (queries []metricQuery) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations map[string]string
			}
		}
	}
	require.NoError(t, yaml.Load([]byte(readText(t, deployFolder+"prometheus/alerts.yml")), &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, metricQuery{rule.Alert, rule.Expr, rule.Annotations["summary"] + rule.Annotations["description"]})
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func panelQueries(t *testing.T) (queries []metricQuery) {
	var file struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(readText(t, deployFolder+"grafana/dashboard.json")), &file))
	for _, panel := range file.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, metricQuery{panel.Title, target.Expr, target.LegendFormat})
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

// eventfulLake has done and suffered enough to serve every metric, since some appear only with their first count.
func eventfulLake(t *testing.T) *laketest.Lake {
	s := openShop(t, laketest.Serve(t, "--archive", "file://"+t.TempDir()), "--interval", "200ms")
	s.OK("verify")
	s.Get("/api/v1/status", "a wrong token")
	s.OK("view", "create", "failing", "--sql", "SELECT id, 1 / (id - id) AS never FROM shop.orders")
	awaitFault(t, s.Lake, "failing")
	s.OK("route", "add", "idle", "--from", "events.idle", "--to", "listen://")
	s.OK("view", "create", "sales", "--sql", salesQuery, "--key", "region", "--publish")
	s.OK("view", "rebuild", "sales", "--wait")
	s.OK("route", "add", "busy", "--from", "events.idle", "--to", newHook(t).URL)
	sendEvents(t, s.Lake, "idle", `{"specversion": "1.0", "id": "1", "source": "/test", "type": "tick"}`)
	s.OK("apply", "-f", writeTemp(t, "inlet.yaml", "format: 1\ninlets: {idle: {url: 'ws://127.0.0.1:1/', paused: true}}"))
	reader := s.source.Reader()
	s.OK("source", "add", "locked", reader.String(), "--interval", "200ms")
	s.Wait("locked")
	s.source.Exec("REVOKE SELECT ON orders FROM " + reader.User.Username())
	awaitFault(t, s.Lake, "locked")
	return s.Lake
}

// labelsServed maps each metric to its labels, with those that Prometheus adds.
func labelsServed(metrics string) map[string][]string {
	served := map[string][]string{"up": {"job", "instance"}}
	for _, sample := range regexp.MustCompile(`(?m)^(\w+)(\{.*\})? `).FindAllStringSubmatch(metrics, -1) {
		served[sample[1]] = append(captures(`[{,](\w+)="`, sample[2]), "job", "instance")
	}
	return served
}

func (q metricQuery) labels() []string {
	grouped := strings.Join(captures(`\b(?:by|on|without|ignoring) ?\(([^)]*)\)`, q.expr), ",")
	return slices.Concat(captures(`(\w+)`, grouped), captures(`(\w+) ?(?:=~?|!=|!~) ?"`, q.expr), captures(`\{\{ ?(?:\$labels\.)?(\w+)`, q.caption))
}

// metrics are the words that are no string, label, duration, function or operator.
func (q metricQuery) metrics() []string {
	const others = `\{[^}]*\}|\[[^\]]*\]|\b\w+ (by|without) ?\([^)]*\)|\b(on|ignoring) ?\([^)]*\)|\w+\(|\b(and|or|unless|bool)\b`
	return captures(`\b([a-z]\w*)`, regexp.MustCompile(others).ReplaceAllString(q.expr, " "))
}

func TestReferenceAndDeployFilesMatchANode(t *testing.T) {
	t.Parallel()
	lake := eventfulLake(t)
	t.Run("routes", func(t *testing.T) { testReferenceOfRoutes(t, lake.For(t)) })
	t.Run("metrics", func(t *testing.T) { testReferenceOfMetrics(t, lake.For(t)) })
	t.Run("commands", func(t *testing.T) { testCompletionAndShow(t, lake.For(t)) })
	t.Run("alerts and panels", func(t *testing.T) { testQueriesNameServedMetrics(t, lake.For(t)) })
}

func testQueriesNameServedMetrics(t *testing.T, lake *laketest.Lake) {
	queries := slices.Concat(alertQueries(t), panelQueries(t))
	for _, variable := range captures(`label_values\(([^)]*)\)`, readText(t, deployFolder+"grafana/dashboard.json")) {
		metric, label, _ := strings.Cut(variable, ", ")
		queries = append(queries, metricQuery{"a variable", metric, "{{" + label + "}}"})
	}
	laketest.Eventually(t, func(t require.TestingT) {
		_, page := lake.Get("/metrics", "")
		served := labelsServed(page)
		for _, query := range queries {
			assert.NotEmpty(t, query.metrics(), query.name)
			for _, metric := range query.metrics() {
				assert.Subset(t, served[metric], append(query.labels(), "job"), "%s needs %s with these labels", query.name, metric)
			}
		}
	})
}

func TestDeployAlertsAreTestedAndDocumented(t *testing.T) {
	t.Parallel()
	tests, manual := readText(t, deployFolder+"prometheus/alerts_test.yml"), readText(t, "../../docs/operations.md")
	var names []string
	for _, alert := range alertQueries(t) {
		names = append(names, alert.name)
	}
	assert.Subset(t, captures(`alertname="(\w+)"`, tests), names)
	assert.ElementsMatch(t, names, captures("(?m)^\\| `(DataSponge\\w+)`", manual))
}

func TestDeployFilesUseSettingsThatExist(t *testing.T) {
	t.Parallel()
	help := laketest.Run(t, nil, "serve", "--help").Stdout
	flags, variables := captures(`(?m)^ +(?:-\w, )?--([a-z-]+)`, help), captures(`(DATASPONGE_\w+)`, help)
	for _, flag := range flags {
		variables = append(variables, "DATASPONGE_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
	}
	for _, folder := range []string{"docker", "compose", "kubernetes", "systemd"} {
		var text string
		require.NoError(t, filepath.WalkDir(deployFolder+folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && entry.Name() != ".env" {
				text += readText(t, path)
			}
			return err
		}))
		used, commands := captures(`(DATASPONGE_\w+)`, text), captures(`\b(serve\b.*)`, text)
		require.NotEmpty(t, used, folder)
		require.NotEmpty(t, commands, folder)
		assert.Subset(t, variables, used, folder)
		assert.Subset(t, flags, captures(`--([a-z-]+)`, strings.Join(commands, "\n")), folder)
	}
}
