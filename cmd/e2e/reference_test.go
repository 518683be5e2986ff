package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/cli"
	"github.com/data-sponge/datasponge/cmd/internal/lakefile"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

var writeReference = flag.Bool("write-reference", false, "write docs/reference anew")

// A referencePage is one of those in docs/reference, as the product would have it.
type referencePage struct{ strings.Builder }

func newReference(title, introduction string) *referencePage {
	page := &referencePage{}
	page.line("<!-- Written by `make reference`. Edit the product, and not this. -->\n\n# %s\n\n%s", title, introduction)
	return page
}

func (p *referencePage) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *referencePage) table(headings ...string) {
	p.line("\n| %s |\n|%s", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
}

func (p *referencePage) row(cells ...string) {
	for i, cell := range cells {
		if !strings.HasPrefix(cell, "`") {
			cell = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(cell)
		}
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	p.line("| %s |", strings.Join(cells, " | "))
}

func (p *referencePage) check(t require.TestingT, name string) {
	path := "../../docs/reference/" + name
	if *writeReference {
		require.NoError(t, os.WriteFile(path, []byte(p.String()), 0o644))
	}
	stored, _ := os.ReadFile(path)
	require.Equal(t, p.String(), string(stored), "run `make reference`")
}

func TestReferenceOfCommands(t *testing.T) {
	root := cli.Root(cli.Extensions{})
	page := newReference("Commands", "Results go to standard output, and progress to standard error. The exit status is 0 for success, 1 for a failure or a\n"+
		"difference found, and 2 for wrong usage. Every command but `demo`, `dev` and `serve` takes `--json`.\n\n"+strings.SplitN(root.Long, "\n\n", 2)[1])
	page.table("To", "Use")
	for _, section := range root.Groups() {
		var links []string
		for _, c := range root.Commands() {
			if c.GroupID == section.ID {
				links = append(links, fmt.Sprintf("[%s](#%[1]s)", c.Name()))
			}
		}
		page.row(section.ID, strings.Join(links, ", "))
	}
	home, _ := os.UserHomeDir()
	// Commands that share many flags have them listed once.
	listedUnder := map[string]string{}
	var describe func(c *cobra.Command, level string)
	describe = func(c *cobra.Command, level string) {
		name := strings.TrimPrefix(c.CommandPath(), "datasponge ")
		page.line("\n%s %s\n\n%s", level, name, strings.ReplaceAll(cmp.Or(c.Long, c.Short+"."), "<", `\<`))
		for _, child := range c.Commands() {
			describe(child, level+"#")
		}
		if c.HasSubCommands() {
			return
		}
		page.line("\n`%s`, as in:\n\n```sh\n%s\n```", strings.TrimSuffix(c.UseLine(), " [flags]"), strings.ReplaceAll(c.Example, "\n  ", "\n")[2:])
		var rows [][]string
		shared := map[string][]string{}
		c.Flags().VisitAll(func(flag *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(flag)
			if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
				usage += " (default " + strings.Replace(flag.DefValue, home+"/", "~/", 1) + ")"
			}
			spelled := strings.TrimSpace("--" + flag.Name + " " + value)
			if flag.Shorthand != "" {
				spelled = "-" + flag.Shorthand + ", " + spelled
			}
			if first, listed := listedUnder[spelled+usage]; listed && strings.Count(c.Flags().FlagUsages(), "\n") > 20 {
				shared[first] = append(shared[first], "`--"+flag.Name+"`")
			} else if flag.Name != "json" {
				rows, listedUnder[spelled+usage] = append(rows, []string{"`" + spelled + "`", usage}), cmp.Or(first, name)
			}
		})
		if len(rows) > 0 {
			page.table("Flag", "Means")
		}
		for _, row := range rows {
			page.row(row...)
		}
		for _, first := range slices.Sorted(maps.Keys(shared)) {
			page.line("\nAs for [%s](#%s): %s.", first, strings.ReplaceAll(first, " ", "-"), strings.Join(shared[first], ", "))
		}
	}
	for _, c := range root.Commands() {
		describe(c, "##")
	}
	page.check(t, "cli.md")
}

// A jsonSchema is as much of one as the reference shows.
type jsonSchema struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Description          string
	Items                *jsonSchema
	AdditionalProperties json.RawMessage
	Properties           map[string]*jsonSchema
	Required             []string
}

// spell names a type, and notes in refers the named ones that it is made of.
func (s *jsonSchema) spell(refers func(name string) string) string {
	var values jsonSchema
	kind := fmt.Sprint(s.Type)
	switch {
	case s.Ref != "":
		return refers(s.Ref[strings.LastIndex(s.Ref, "/")+1:])
	case s.Items != nil:
		return "list of " + s.Items.spell(refers)
	case json.Unmarshal(s.AdditionalProperties, &values) == nil:
		return "map of " + values.spell(refers)
	case s.Type == nil:
		return "value"
	}
	return strings.TrimSuffix(strings.Trim(kind, "[]"), " null")
}

func TestReferenceOfYAML(t *testing.T) {
	var schema struct {
		Types map[string]*jsonSchema `json:"$defs"`
	}
	encoded, err := json.Marshal(lakefile.Schema())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &schema))
	page := newReference("The keys of datasponge.yaml", "[Definitions as files](../definitions.md) says how a file is applied. Keys in bold are required, and a map's keys are names of your own.\n"+
		"[datasponge.schema.json](../datasponge.schema.json) has the same for editors.")
	for queue, i := []string{"Definitions"}, 0; i < len(queue); i++ {
		page.line("\n## %s", queue[i])
		page.table("Key", "Type", "Means")
		shown := schema.Types[queue[i]]
		for _, key := range slices.Sorted(maps.Keys(shown.Properties)) {
			kind := shown.Properties[key].spell(func(name string) string {
				if !slices.Contains(queue, name) {
					queue = append(queue, name)
				}
				return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
			})
			require.NotEmpty(t, shown.Properties[key].Description, "%s.%s is not described", queue[i], key)
			if slices.Contains(shown.Required, key) {
				page.line("| **`%s`** | %s | %s |", key, kind, strings.NewReplacer("<", `\<`, "*", `\*`).Replace(shown.Properties[key].Description))
			} else {
				page.row("`"+key+"`", kind, shown.Properties[key].Description)
			}
		}
	}
	page.check(t, "yaml.md")
}

func testReferenceOfRoutes(t *testing.T, lake *laketest.Lake) {
	var document struct {
		Paths map[string]map[string]struct {
			Summary     string
			Role        string `json:"x-role"`
			Parameters  []struct{ Name, In string }
			RequestBody struct {
				Content map[string]struct{ Schema jsonSchema }
			}
		}
		Components struct{ Schemas map[string]*jsonSchema }
	}
	require.NoError(t, json.Unmarshal([]byte(ask(t, lake, "GET /api/v1/openapi.json", "").body), &document))
	page := newReference("The HTTP API", "Every route is below `/api/v1`, and takes a token as `Authorization: Bearer`. Role is the least that a token needs; see [Security](../security.md).\n"+
		"An error is JSON whose `detail` has the cause and the cure. A server's `/api/v1/openapi.json` has the type and the meaning of each field,\n"+
		"and of each reply. The [schema registry](../registry.md) is below `/registry`.")
	page.table("Route", "Role", "Does", "Takes")
	for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
		for _, method := range []string{"get", "post", "put", "delete"} {
			operation, exists := document.Paths[path][method]
			if !exists {
				continue
			}
			var takes []string
			for _, parameter := range operation.Parameters {
				if parameter.In == "query" {
					takes = append(takes, "`?"+parameter.Name+"`")
				}
			}
			for _, kind := range slices.Sorted(maps.Keys(operation.RequestBody.Content)) {
				body := operation.RequestBody.Content[kind].Schema
				fields := cmp.Or(document.Components.Schemas[strings.TrimPrefix(body.Ref, "#/components/schemas/")], &body).Properties
				if names := slices.Sorted(maps.Keys(fields)); kind != "application/json" {
					takes = append(takes, "`"+kind+"`")
				} else if fields["url"] != nil && fields["mode"] != nil {
					takes = append(takes, "the keys of a [source](yaml.md#source)")
				} else {
					takes = append(takes, "`{"+strings.Join(names, ", ")+"}`")
				}
			}
			page.row("`"+strings.ToUpper(method)+" "+strings.TrimPrefix(path, "/api/v1")+"`", operation.Role, operation.Summary, strings.Join(takes, " "))
		}
	}
	page.check(t, "api.md")
}

func testReferenceOfMetrics(t *testing.T, lake *laketest.Lake) {
	laketest.Eventually(t, func(t require.TestingT) {
		_, scraped := lake.Get("/metrics", "")
		// These are the last to be counted for the first time.
		require.Contains(t, scraped, "datasponge_route_events_total{")
		require.Contains(t, scraped, "datasponge_view_published_total{")
		labels := labelsServed(scraped)
		page := newReference("Metrics", "A node serves these at `/metrics`, beside Go's own. A counter appears with its first count, and is of that node's work alone.\n"+
			"[Operations](../operations.md) has the alerts that go with them.")
		page.table("Metric", "Type", "Labels", "Means")
		for _, family := range regexp.MustCompile(`(?m)^# HELP (datasponge_\w+) (.*)\n# TYPE \w+ (\w+)`).FindAllStringSubmatch(scraped, -1) {
			names := append(labels[family[1]], labels[family[1]+"_count"]...)
			page.row("`"+family[1]+"`", family[3], strings.Join(names[:len(names)-2], ", "), family[2])
		}
		page.check(t, "metrics.md")
	})
}
