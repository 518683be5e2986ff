package lakefile

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

const schemaCopy = "../../../docs/datasponge.schema.json"

func validator(t *testing.T) func(text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaCopy)
	require.NoError(t, err)
	return func(text string) error {
		var value any
		require.NoError(t, yaml.Load([]byte(text), &value), text)
		return schema.Validate(value)
	}
}

func TestAnyTextSurvivesAnExport(t *testing.T) {
	pieces := []string{"a", "é", "😀", " ", "\t", "\n", "\n", "\r\n", "#", ": ", "- ", "'", `"`, `\`, "$", "${A}", "$${", ",", "[", "}", "*", "?", "|", "---",
		"null", "true", "no", "1", "0x1", "~", "<<", "2001-01-01", "\x7f", "\x1b", "\u0085", "\u00a0", "\u2028", "\ufeff"}
	random, validate := rand.New(rand.NewPCG(1, 2)), validator(t)
	text := func() (text string) {
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	pattern := func() string { return strings.NewReplacer("[", "(", `\`, "/").Replace(text()) }
	for range 1000 {
		sources := map[string]connectors.Declaration{
			"null": {Address: connectors.Address{URL: text()}, Variable: "PW", Paused: true, Options: connectors.Options{Tables: []string{pattern(), pattern()}, Reconcile: "0", ScanRate: 5}},
			"shop": {Address: connectors.Address{URL: text(), PasswordFile: text()}},
		}
		versions := []views.Declaration{
			{Request: views.Request{Name: "a", SQL: text(), Grants: []string{text()}}, Version: 2, Paused: true},
			{Request: views.Request{Name: "a", SQL: text(), Indexes: [][]string{{text(), text()}}}, Version: 4, Promoted: true},
			{Request: views.Request{Name: "true", SQL: text(), TimeZone: "Europe/Oslo"}, Reads: []string{"a_v2"}},
		}
		exported, err := Describe(sources, versions).YAML()
		require.NoError(t, err)
		require.NoError(t, validate(exported), exported)
		document := read(t, exported, nil)
		require.Equal(t, sources, document.Sources, exported)
		require.Equal(t, versions, document.Versions, exported)
	}
}

func TestSchemaInTheDocsIsCurrent(t *testing.T) {
	generated, err := json.Marshal(Schema())
	require.NoError(t, err)
	stored, err := os.ReadFile(schemaCopy)
	require.NoError(t, err)
	require.JSONEq(t, string(generated), string(stored), "run `go run ./cmd/datasponge export --schema > docs/datasponge.schema.json`")
}

func TestSchemaAndReaderAgree(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/definitions.md")
	require.NoError(t, err)
	examples, validate := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1), validator(t)
	require.NotEmpty(t, examples)
	around := given{"SHOP_PASSWORD": "x", "MODE": "log", "views/sales.sql": "", "views/sales_old.sql": ""}
	for _, example := range append(examples, []string{"", "format: 1\nviews:\nsources: {a: {url: x, mode: '${MODE}', reconcile: 0}}"}) {
		require.NoError(t, validate(example[1]))
		read(t, example[1], around)
	}
	for _, bad := range []string{
		"{}", "{format: 2}", "{format: 1, veiws: {}}", "{format: 1, sources: {a: {}}}", "{format: 1, sources: {A: {url: x}}}",
		"{format: 1, sources: {a: {url: x, tabels: [a]}}}", "{format: 1, sources: {a: {url: x, mode: fast}}}", "{format: 1, sources: {a: {url: x, tables: null}}}",
		"{format: 1, views: {a: {}}}", "{format: 1, views: {a: {sql: x, file: y}}}", "{format: 1, views: {a: {sql: x, grant: [y]}}}",
		"{format: 1, views: {a: {versions: [{sql: x, promote: true}]}}}", "{format: 1, views: {a: {paused: true, versions: [{sql: x}]}}}",
	} {
		require.Error(t, validate(bad), bad)
		require.NotEmpty(t, Read("f.yaml", bad, around).Problems(), bad)
	}
}
