package node

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

const index = `Data Sponge

/api/v1/status        every source, table and view
/api/v1/openapi.json  the API
/registry             the schema registry
/metrics              Prometheus metrics
/healthz, /readyz     probes
`

// front routes a node's requests, and checks the token.
type front struct {
	*http.ServeMux
	token   string
	metrics *prometheus.Registry
	state   atomic.Pointer[frontState]
}

// frontState has either routes, or the reason why there are none.
type frontState struct {
	reason        string
	service       *api.Service
	api, registry http.Handler
}

func newFront(token string, metrics *prometheus.Registry) *front {
	f := &front{ServeMux: http.NewServeMux(), token: token, metrics: metrics}
	f.notReady("the server is starting")
	f.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, index) })
	f.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	f.HandleFunc("GET /readyz", f.readiness)
	f.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	f.Handle("/api/", f.guarded(func(state *frontState) http.Handler { return state.api }))
	f.Handle("/registry/", f.guarded(func(state *frontState) http.Handler { return state.registry }))
	return f
}

func (f *front) notReady(reason string) { f.state.Store(&frontState{reason: reason}) }

func (f *front) serve(service *api.Service) {
	state := &frontState{service: service, api: service.Handler()}
	state.registry = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		problem(w, http.StatusNotFound, "this lake uses an outside schema registry; ask that one")
	})
	if registry := service.Lake.RegistryServer(); registry != nil {
		state.registry = http.StripPrefix("/registry", registry)
	}
	f.state.Store(state)
}

// readiness does not depend on the warehouse: without it, the API and capture still work.
func (f *front) readiness(w http.ResponseWriter, r *http.Request) {
	state := f.state.Load()
	if state.service == nil {
		http.Error(w, state.reason, http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := state.service.Lake.Ping(ctx); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

func (f *front) guarded(pick func(*frontState) http.Handler) http.Handler {
	// This keeps a web page from making changes through a browser on the server's machine.
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch state := f.state.Load(); {
		case !f.admits(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			problem(w, http.StatusUnauthorized, "the token is missing or wrong; set DATASPONGE_TOKEN to the server's, or send it as Authorization: Bearer")
		case state.service == nil:
			problem(w, http.StatusServiceUnavailable, state.reason)
		default:
			pick(state).ServeHTTP(w, r)
		}
	}))
}

func (f *front) admits(r *http.Request) bool {
	// Registry clients can only send a user and a password.
	_, given, isBasic := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = token
	}
	have, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(f.token))
	return f.token == "" || subtle.ConstantTimeCompare(have[:], want[:]) == 1
}

// problem answers in a form that both the API's clients and a registry's understand.
func problem(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"status": status, "detail": message, "error_code": status, "message": message})
}
