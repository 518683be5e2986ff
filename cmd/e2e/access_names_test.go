package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func definitionsFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "datasponge.yaml")
	require.NoError(t, os.WriteFile(path, []byte("format: 1\n"+strings.TrimPrefix(text, "format: 1\n")), 0o600))
	return path
}

func testLimitsToNames(t *testing.T, lake *laketest.Lake) {
	lake.OK("verify", "staff", "payroll")
	// staf and payrol do not exist, and are a letter away from what the token must not hear of.
	team := withToken(lake, "team", "editor", "--sources", "shop,staf", "--views", "sales,mine,payrol")
	const hidden = `staff|wages|payroll|margins|987654`

	for _, command := range [][]string{
		{"status", "--json"}, {"source", "list", "--json"}, {"view", "list", "--json"}, {"export"}, {"verify", "--json"},
		{"apply", "--dry-run", "--json", "-f", definitionsFile(t, "views:\n  mine:\n    sql: SELECT id FROM shop.orders\n")},
	} {
		require.Regexp(t, hidden, lake.OK(command...), "an admin's %s", command)
		shown := team.OK(command...)
		require.Regexp(t, "shop|sales", shown, command)
		require.NotRegexp(t, hidden, shown, command)
	}
	require.Contains(t, team.OK("query", "SELECT count(*) FROM shop.orders"), "40")
	require.Contains(t, team.OK("history", "shop.orders", "1"), `"r1"`)
	team.OK("view", "create", "mine", "--sql", "SELECT region FROM views.sales")
	team.OK("view", "drop", "mine")
	lake.OK("view", "pause", "payroll")
	team.Wait()
	lake.OK("view", "resume", "payroll")

	// What exists is refused in the same words as what does not.
	for _, request := range []string{
		"GET /sources/@", "PUT /sources/@ {}", "POST /sources/@/pause", "POST /sources/@/resume", "POST /sources/@/resync", "DELETE /sources/@?purge=true",
		`POST /sources {"name":"@"}`, "GET /changes?once=true&table=@.wages", "GET /history?key=1&table=@.wages",
		`POST /set-aside {"topic":"` + lake.Prefix + `.@.public.wages","partition":0,"offset":0}`,
		`POST /wait {"names":["@"]}`, `POST /verify {"names":["@"]}`, `POST /verify {"names":["@.wages"]}`,
		`POST /query {"sql":"TABLE @.wages"}`, `POST /query {"sql":"TABLE history.\"@.wages\""}`, `POST /query {"sql":"TABLE @.wages","as_of":"2100-01-01T00:00:00Z"}`,
		`POST /views {"name":"mine","sql":"TABLE @.wages"}`, `POST /views {"name":"mine","sql":"TABLE history.\"@.wages\""}`,
		"GET /views/#", "GET /views/#/explain", "POST /views/#/rebuild", "POST /views/#/pause", "POST /views/#/resume", "POST /views/#/promote?version=1",
		`POST /views/#/diff {"from":1,"to":1}`, "DELETE /views/#", `POST /views {"name":"#","sql":"SELECT 1"}`, `POST /wait {"names":["#_v1"]}`,
		`POST /query {"sql":"TABLE views.#"}`, `POST /query {"sql":"TABLE views.#_v1"}`, `POST /views {"name":"mine","sql":"TABLE views.#"}`,
	} {
		about := func(source, view string) (int, string) {
			parts := append(strings.SplitN(strings.NewReplacer("@", source, "#", view).Replace(request), " ", 3), "")
			got := ask(t, team, parts[0]+" /api/v1"+parts[1], parts[2])
			return got.status, strings.NewReplacer(source, "@", view, "#").Replace(got.body)
		}
		status, present := about("staff", "payroll")
		_, absent := about("stuff", "pay_all")
		require.Contains(t, []int{http.StatusForbidden, http.StatusNotFound}, status, "%s: %s", request, present)
		require.Equal(t, absent, present, request)
	}

	for _, command := range [][]string{
		{"source", "pause", "staf"}, {"tail", "staf.x"}, {"view", "show", "payrol"}, {"wait", "staf"}, {"verify", "payrol"}, {"view", "diff", "payrol", "1", "2"},
		{"query", "TABLE staf.x"}, {"query", "TABLE views.payrol"}, {"query", `TABLE history."staf.x"`}, {"view", "create", "mine", "--sql", "TABLE views.payrol"},
		{"view", "create", "mine", "--sql", "TABLE staf.x"}, {"view", "create", "mine", "--sql", `TABLE history."staf.x"`},
		{"view", "drop", "sales"}, {"source", "remove", "shop"},
	} {
		assert.NotRegexp(t, hidden, team.Fails(command...), command)
	}

	before := lake.OK("export")
	for file, refusal := range map[string]string{
		"views:\n  payroll:\n    sql: SELECT 1\n":          `does not cover view "payroll"`,
		"views:\n  mine:\n    sql: TABLE staff.wages\n":    "may not read staff.wages",
		"views:\n  mine:\n    sql: TABLE views.payroll\n":  "may not read views.payroll",
		strings.Split(before, "views:")[0] + "views: {}\n": `does not cover source "staff"`,
	} {
		result := team.Run("apply", "-f", definitionsFile(t, file))
		require.Equal(t, 1, result.Status, file)
		require.Contains(t, result.Stdout+result.Stderr, refusal)
	}
	own := definitionsFile(t, team.OK("export"))
	require.Contains(t, team.Fails("apply", "--prune", "-f", own), "limited to some names")
	team.OK("apply", "-f", own)
	require.Equal(t, before, lake.OK("export"))

	dashboard := withToken(lake, "dashboard", "reader", "--views", "payroll")
	require.Contains(t, dashboard.OK("query", "TABLE views.payroll"), "987654")
	require.Contains(t, dashboard.Fails("query", "TABLE staff.wages"), "may not read")
	require.Empty(t, dashboard.Status().Sources)
}

func testAddresses(t *testing.T, lake *laketest.Lake, source *laketest.Database) {
	editor, address := withToken(lake, "plumber", "editor"), source.Reader()
	password, _ := address.User.Password()
	bare := strings.Replace(address.String(), ":"+password, "", 1)
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(password), 0o600))

	for _, given := range [][]string{{bare, "--password-file", file}, {bare, "--password-env", "DATASPONGE_KEY"}, {bare}} {
		for _, command := range [][]string{{"source", "check"}, {"source", "add", "second"}, {"source", "update", "shop"}} {
			require.Contains(t, editor.Fails(append(command, given...)...), "only an admin may")
		}
	}
	require.Contains(t, editor.Fails("source", "update", "shop", "--password-file", file), "only an admin may")
	declared := definitionsFile(t, fmt.Sprintf("sources:\n  second:\n    url: %s\n    password_file: %s\n    mode: diff\n", bare, file))
	require.Contains(t, editor.Fails("apply", "--dry-run", "-f", declared), "only an admin may")

	lake.OK("apply", "-f", declared)
	editor.OK("source", "update", "second", "--interval", "1h")
	editor.OK("apply", "-f", declared)
	editor.OK("source", "update", "second", address.String())
	editor.OK("source", "remove", "second", "--purge")
}

func testRegistryAccess(t *testing.T, lake *laketest.Lake) {
	const schema = `{"schema": "\"int\""}`
	holders := []*laketest.Lake{withToken(lake, "producer", "writer"), withToken(lake, "consumer", "reader"), withToken(lake, "modeller", "editor"), lake}
	for _, step := range []struct {
		least          int
		endpoint, body string
	}{
		{2, "POST /subjects/own/versions", schema}, {2, "POST /subjects/own/%76ersions/", schema}, {1, "GET /subjects/own/versions/1", ""},
		{1, "POST /subjects/own", schema}, {1, "POST /compatibility/subjects/own/versions/latest", schema},
		{3, "PUT /config/own", `{"compatibility": "NONE"}`}, {3, "DELETE /subjects/own", ""},
	} {
		for rank, holder := range holders {
			basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+holder.Token))
			got := ask(t, holder, strings.Replace(step.endpoint, " ", " /registry", 1), step.body, "Authorization", basic)
			if rank >= step.least {
				require.Equal(t, http.StatusOK, got.status, "%s: %s", step.endpoint, got.body)
			} else {
				require.Equal(t, http.StatusForbidden, got.status, step.endpoint)
				require.Contains(t, got.body, `"error_code":40301`)
			}
		}
	}
	unknown := ask(t, lake, "GET /registry/subjects", "", "Authorization", "")
	require.Contains(t, unknown.body, `"error_code":401`)
	require.Contains(t, unknown.header.Values("WWW-Authenticate"), `Basic realm="Data Sponge"`)

	limited, orders, wages := withToken(lake, "shopper", "editor", "--sources", "shop"), lake.Prefix+".shop.public.orders", lake.Prefix+".staff.public.wages"
	require.JSONEq(t, fmt.Sprintf(`["%s-key", "%[1]s-value"]`, orders), ask(t, limited, "GET /registry/subjects", "").body)
	require.NotContains(t, ask(t, limited, "GET /registry/schemas?deleted=true", "").body, "wages")
	require.Equal(t, http.StatusForbidden, ask(t, limited, "GET /registry/subjects/"+wages+"-value/versions/1", "").status)
	require.Equal(t, http.StatusForbidden, ask(t, limited, "POST /registry/subjects/another/versions", schema).status)
	for topic, want := range map[string]int{orders: http.StatusOK, wages: http.StatusNotFound} {
		var version struct{ ID int }
		require.NoError(t, json.Unmarshal([]byte(ask(t, lake, "GET /registry/subjects/"+topic+"-value/versions/1", "").body), &version))
		for _, part := range []string{"", "/schema", "/subjects", "/versions"} {
			require.Equal(t, want, ask(t, limited, fmt.Sprintf("GET /registry/schemas/ids/%d%s", version.ID, part), "").status, topic+part)
		}
	}
}
