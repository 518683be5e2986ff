package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestTokenlessLakeIsClosedAndRestored(t *testing.T) {
	t.Parallel()
	archive := "file://" + t.TempDir()
	open := laketest.Serve(t, "--archive", archive)
	open.Token = ""
	open.Restart(syscall.SIGTERM)

	port := open.URL[strings.LastIndex(open.URL, ":"):]
	for _, path := range []string{"/", "/metrics", "/api/v1/status", "/registry/subjects"} {
		for want, headers := range map[int][][]string{
			http.StatusOK: {nil, {"Host", "localhost" + port}, {"Host", "[::1]" + port}, {"Origin", open.URL}},
			http.StatusForbidden: {
				{"Host", "other.test" + port}, {"Host", "localhost.other.test"}, {"Host", "other.test", "Origin", "http://other.test"},
				{"Origin", "http://other.test"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
			},
		} {
			for _, header := range headers {
				require.Equal(t, want, ask(t, open, "GET "+path, "", header...).status, "%s with %s", path, header)
			}
		}
	}

	require.Contains(t, open.Fails("token", "create", "first", "--role", "reader"), "would lock you out")
	root := withToken(open, "root", "admin")
	require.Contains(t, open.Fails("status"), "the token is missing or wrong")
	require.Contains(t, root.Fails("token", "revoke", "root"), "the last admin token")
	for refusal, flags := range map[string][]string{
		"there is no role": {"--role", "owner"}, "cannot be limited": {"--role", "admin", "--views", "a"}, "list of names is empty": {"--role", "reader", "--sources", ""},
		"would have expired": {"--role", "reader", "--expires", "-1h"}, "no name for a view": {"--role", "reader", "--views", "a*"},
	} {
		require.Contains(t, root.Run(append([]string{"token", "create", "odd"}, flags...)...).Stderr, refusal)
	}
	kept, leaked, namesake := withToken(root, "kept", "reader"), withToken(root, "leaked", "reader"), withToken(root, "operator", "admin")
	before := time.Now()
	root.OK("token", "revoke", "leaked")
	open.Stop(syscall.SIGTERM)

	restored := laketest.ServeOn(t, open.Kafka, deploytest.Database(t))
	operator := withToken(restored, "operator", "admin")
	require.Contains(t, operator.OK("restore", "--from", archive, "--until", before.Format(time.RFC3339Nano)), "token list")
	for token, want := range map[string]int{kept.Token: 200, operator.Token: 200, leaked.Token: 401, namesake.Token: 401} {
		status, _ := restored.Get("/api/v1/sources", token)
		require.Equal(t, want, status, token)
	}
	last := laketest.JSON[[]access.Entry](restored, "audit")[0]
	require.Equal(t, []string{"restore", "operator", access.Done}, []string{last.Action, last.Token, last.Outcome})
}

func TestRequestLimits(t *testing.T) {
	t.Parallel()
	lake := laketest.Serve(t, "--rate-limit", "2", "--failure-limit", "1", "--private-metrics")
	exhaust := func(holder *laketest.Lake, until int) {
		for sent := 0; ; sent++ {
			got := ask(t, holder, "GET /api/v1/version", "")
			if got.status == http.StatusTooManyRequests {
				require.GreaterOrEqual(t, sent, 5, "a burst is let through")
				require.Equal(t, "1", got.header.Get("Retry-After"))
				return
			}
			require.Equal(t, until, got.status)
			require.Less(t, sent, 1000)
		}
	}
	busy, limited, stranger := withToken(lake, "busy", "reader"), withToken(lake, "limited", "reader", "--views", "a"), *lake
	stranger.Token = "wrong"
	require.Equal(t, http.StatusUnauthorized, ask(t, lake, "GET /metrics", "", "Authorization", "").status)
	exhaust(withToken(lake, "idle", "reader"), http.StatusOK)
	laketest.Eventually(t, func(attempt require.TestingT) {
		require.Equal(attempt, http.StatusTooManyRequests, ask(t, &stranger, "GET /api/v1/version", "").status)
	})
	require.Equal(t, http.StatusForbidden, ask(t, limited, "GET /metrics", "").status, "others' failures do not hold up a right token")

	exhaust(busy, http.StatusOK)
	busy.OK("query", "SELECT 1")

	large := ask(t, lake, "POST /api/v1/query", `{"sql": "`+strings.Repeat(" ", 1<<20)+`"}`, "Expect", "100-continue")
	require.Equal(t, http.StatusRequestEntityTooLarge, large.status)
	require.Contains(t, large.body, "the limit is 1.0 MiB")
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, ask(t, lake, "GET /healthz", "", "X-Filler", strings.Repeat("a", 70<<10)).status)

	metrics := ask(t, lake, "GET /metrics", "").body
	for _, reason := range []string{"token", "forbidden", "rate", "failures", "size"} {
		require.Regexp(t, `datasponge_requests_refused_total\{reason="`+reason+`"\} [1-9]`, metrics)
	}
}
