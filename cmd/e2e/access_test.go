package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestAccess(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t, "--failure-limit", "0"))
	staff := laketest.NewDatabase(t, "CREATE TABLE wages (id integer PRIMARY KEY, cents integer); INSERT INTO wages VALUES (1, 987654)")
	s.OK("source", "add", "staff", staff.Reader().String())
	s.OK("view", "create", "payroll", "--sql", "SELECT sum(cents) AS cents FROM staff.wages")
	s.OK("view", "create", "margins", "--sql", "SELECT sum(cents) AS cents FROM views.sales")
	s.Wait()

	t.Run("names", func(t *testing.T) { testLimitsToNames(t, s.For(t)) })
	t.Run("addresses", func(t *testing.T) { testAddresses(t, s.For(t), s.source.For(t)) })
	t.Run("passwords", func(t *testing.T) { testPasswordGuesses(t, s.For(t), s.source.For(t)) })
	t.Run("warehouses", func(t *testing.T) { testWarehouseAccess(t, s.For(t)) })
	t.Run("queries", func(t *testing.T) { testQueryTurns(t, s.For(t)) })
	t.Run("registry", func(t *testing.T) { testRegistryAccess(t, s.For(t)) })
	t.Run("denials", func(t *testing.T) { testAuditOfReadersAndDenials(t, s.For(t)) })
	t.Run("profiles", func(t *testing.T) { testProfiles(t, s.For(t)) })
	t.Run("every route", func(t *testing.T) { testEveryRoute(t, s.For(t)) })
	t.Run("another node", func(t *testing.T) { testTokensOnAnotherNode(t, s.For(t)) })
	t.Run("audit", func(t *testing.T) { testAudit(t, s.For(t), s.source.For(t)) })
}

// withToken makes a token, and returns the lake as its holder has it.
func withToken(lake *laketest.Lake, name, role string, flags ...string) *laketest.Lake {
	held := *lake
	held.Token = strings.TrimSpace(lake.OK(append([]string{"token", "create", name, "--role", role}, flags...)...))
	return &held
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends a request such as "GET /api/v1/status" with the lake's token. headers are names and values in turn.
func ask(t *testing.T, lake *laketest.Lake, endpoint, body string, headers ...string) answer {
	t.Helper()
	method, path, _ := strings.Cut(endpoint, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, lake.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	if request.Header.Set("Content-Type", "application/json"); lake.Token != "" {
		request.Header.Set("Authorization", "Bearer "+lake.Token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header, string(content)}
}

// leastRoles has the operations that others than an admin may call. It is kept apart from the server's own rules.
var leastRoles = map[string]string{
	"any": "version show-caller",
	"reader": "status wait list-sources show-source show-import list-runs list-views show-view explain-view diff-view read-rows read-events query tail history export export-schema list-set-aside list-warehouses " +
		"search-catalog show-entry show-impact list-entities show-entity list-policies check-policies " +
		"list-streams list-inlets list-routes show-route test-route listen list-route-letters list-inlet-letters explain-query list-screens show-screen",
	"writer": "send-events send-events-by-socket",
	"editor": "add-source check-source preview-source fetch-source import remove-import update-source pause-source resume-source resync-source remove-source set-aside " +
		"create-view rebuild-view promote-view pause-view resume-view drop-view unpublish-view apply verify verify-progress describe forget set-entity remove-entity " +
		"set-stream remove-stream add-inlet pause-inlet resume-inlet remove-inlet add-route pause-route resume-route remove-route add-app remove-app replay-route-letters discard-route-letters discard-inlet-letters " +
		"preview-import remove-screen",
}

func testEveryRoute(t *testing.T, lake *laketest.Lake) {
	var document struct {
		Paths map[string]map[string]struct {
			OperationID string
			Role        string `json:"x-role"`
			Audited     bool   `json:"x-audited"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(ask(t, lake, "GET /api/v1/openapi.json", "").body), &document))
	require.Greater(t, len(document.Paths), 25)

	nobody, stranger := *lake, *lake
	holders := map[string]*laketest.Lake{}
	for _, role := range []string{"admin", "editor", "reader", "writer"} {
		holders[role] = withToken(lake, "walking_"+role, role)
	}
	revoked := withToken(lake, "gone", "admin")
	lake.OK("token", "revoke", "gone")
	nobody.Token, stranger.Token = "", "dsp_walking_admin_"+strings.Repeat("A", 26)
	allowed := map[string]string{"any": "admin editor reader writer", "reader": "admin editor reader", "writer": "admin editor writer", "editor": "admin editor", "admin": "admin"}
	changesNothing := []string{"wait", "diff-view", "read-events", "check-source", "preview-source", "preview-import", "test-route", "send-events"}

	for path, operations := range document.Paths {
		for method, operation := range operations {
			endpoint, least := strings.ToUpper(method)+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "absent"), "admin"
			for role, ids := range leastRoles {
				if slices.Contains(strings.Fields(ids), operation.OperationID) {
					least = role
				}
			}
			require.Equal(t, least, operation.Role, "the role of %s", operation.OperationID)
			require.Equal(t, method != "get" && !slices.Contains(changesNothing, operation.OperationID), operation.Audited, "whether %s is audited", operation.OperationID)
			// No operation takes this body, so those that are let in leave the lake as it is.
			const body = `{"unheard_of": 1}`
			for _, outsider := range []*laketest.Lake{&nobody, &stranger, revoked} {
				require.Equal(t, http.StatusUnauthorized, ask(t, outsider, endpoint, body).status, "%s with token %q", endpoint, outsider.Token)
			}
			for role, holder := range holders {
				got := ask(t, holder, endpoint, body)
				if strings.Contains(allowed[least], role) {
					require.Contains(t, []int{200, 400, 404, 422, 426}, got.status, "%s as %s: %s", endpoint, role, got.body)
				} else {
					require.Equal(t, http.StatusForbidden, got.status, "%s as %s: %s", endpoint, role, got.body)
				}
			}
		}
	}
	for _, path := range []string{"/api/v1/openapi.json", "/api/v1/openapi.yaml", "/api/v2", "/console/", "/registry"} {
		require.Equal(t, http.StatusUnauthorized, ask(t, &nobody, "GET "+path, "").status, path)
	}
}

// startTail returns once a tail is printing. ended waits for it to fail, and returns why.
func startTail(t *testing.T, lake *laketest.Lake) (ended func() string) {
	t.Helper()
	var stderr strings.Builder
	tail := lake.Command("tail", "shop.orders", "--from-start")
	tail.Stderr = &stderr
	out, err := tail.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, tail.Start())
	require.True(t, bufio.NewScanner(out).Scan())
	return func() string {
		_, _ = io.Copy(io.Discard, out)
		require.Error(t, tail.Wait())
		return stderr.String()
	}
}

func testTokensOnAnotherNode(t *testing.T, lake *laketest.Lake) {
	other := laketest.NewOn(t, lake.Kafka, lake.Warehouse.URL, lake.Prefix, "--failure-limit", "0")
	other.Token, other.Key = "", lake.Key
	other.Start()
	require.Equal(t, http.StatusUnauthorized, ask(t, other, "GET /api/v1/sources", "").status, "the lake has tokens, though this node has none")

	for range 10 {
		var made struct{ Secret string }
		require.NoError(t, json.Unmarshal([]byte(ask(t, lake, "POST /api/v1/tokens", `{"name": "brief", "role": "reader"}`).body), &made))
		other.Token = made.Secret
		require.Equal(t, http.StatusOK, ask(t, other, "GET /api/v1/sources", "").status)
		require.Equal(t, http.StatusOK, ask(t, lake, "DELETE /api/v1/tokens/brief", "").status)
		require.Equal(t, http.StatusUnauthorized, ask(t, other, "GET /api/v1/sources", "").status)
	}

	other.Token = withToken(lake, "follower", "reader").Token
	require.Contains(t, lake.Fails("token", "create", "follower", "--role", "admin"), "there is a token named")
	ended := startTail(t, other)
	lake.OK("token", "revoke", "follower")
	require.Contains(t, ended(), "token follower has been revoked")

	other.Token = withToken(lake, "fleeting", "reader", "--expires", "1s").Token
	require.Contains(t, other.Fails("tail", "shop.orders"), "token fleeting has been expired")
	states := map[string]string{}
	for _, token := range laketest.JSON[[]access.Token](lake, "token", "list") {
		states[token.Name] = token.State
	}
	require.Subset(t, states, map[string]string{"follower": "revoked", "fleeting": "expired", "walking_reader": "active"})
}
