package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestListener(t *testing.T) {
	t.Parallel()
	s := openShop(t, laketest.Serve(t))
	s.requireFollows()

	t.Run("the API and the registry need the token", func(t *testing.T) {
		for _, path := range []string{"/api/v1/sources", "/api/v1/views", "/api/v1/changes?table=shop.orders&once=true", "/registry/subjects", "/registry/schemas/ids/1"} {
			for token, want := range map[string]int{"": 401, "wrong": 401, s.Token: 200} {
				status, _ := s.For(t).Get(path, token)
				require.Equal(t, want, status, "%s with token %q", path, token)
			}
		}
		refused := laketest.Run(t, []string{"DATASPONGE_URL=" + s.URL}, "view", "drop", "sales")
		require.Equal(t, 1, refused.Status)
		require.Contains(t, refused.Stderr, "DATASPONGE_TOKEN")
		require.Len(t, s.For(t).Status().Views, 1)
	})

	t.Run("probes need none", func(t *testing.T) {
		for _, path := range []string{"/", "/healthz", "/readyz", "/metrics"} {
			status, _ := s.For(t).Get(path, "")
			require.Equal(t, 200, status, path)
		}
	})

	t.Run("metrics show lag", func(t *testing.T) {
		lake := s.For(t)
		lake.OK("view", "pause", "sales")
		_, metrics := lake.Get("/metrics", "")
		for _, series := range []string{
			`datasponge_server_up\{server="kafka"\} 1`, `datasponge_table_rows\{source="shop",table="orders"\} 40`,
			`datasponge_view_lag_records\{view="sales_v1"\} 0`, `datasponge_view_rebuild_progress\{view="sales_v1"\} 1`,
			`datasponge_view_records_total\{view="sales_v1"\} [1-9]`, `datasponge_view_batch_seconds_count\{.*\} [1-9]`,
		} {
			require.Regexp(t, "(?m)^"+series, metrics)
		}
		s.source.For(t).Exec(shopChange)
		lake.Wait("shop")
		_, metrics = lake.Get("/metrics", "")
		require.Regexp(t, `datasponge_view_lag_records\{view="sales_v1"\} [1-9]`, metrics)
		require.Regexp(t, `datasponge_view_lag_seconds\{view="sales_v1"\} [0.]*[1-9]`, metrics)
	})

	t.Run("the OpenAPI document has the routes", func(t *testing.T) {
		_, body := s.For(t).Get("/api/v1/openapi.json", s.Token)
		var document struct {
			OpenAPI string
			Paths   map[string]any
		}
		require.NoError(t, json.Unmarshal([]byte(body), &document))
		require.Regexp(t, `^3\.`, document.OpenAPI)
		for _, path := range []string{"sources", "sources/{name}", "views", "views/{name}/rebuild", "wait", "status", "query", "changes"} {
			require.Contains(t, document.Paths, "/api/v1/"+path)
		}
	})
}
