package node

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/console"
)

// front routes a node's requests. Only the routes that it names as public are answered with no token.
type front struct {
	routes  *http.ServeMux
	config  Listener
	gate    *access.Gate
	metrics *prometheus.Registry
	// life ends when the node stops taking requests.
	life  context.Context
	state atomic.Pointer[frontState]
}

// frontState has either routes, or the reason why there are none.
type frontState struct {
	reason  string
	service *api.Service
	routes  *http.ServeMux
}

func newFront(life context.Context, config Listener, metrics *prometheus.Registry) *front {
	f := &front{routes: http.NewServeMux(), config: config, gate: access.NewGate(config.Access, metrics), metrics: metrics, life: life}
	f.notReady("the server is starting")
	f.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	f.routes.Handle("GET /readyz", f.public(http.HandlerFunc(f.readiness)))
	scrape := promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})
	if config.PrivateMetrics {
		f.routes.Handle("GET /metrics", f.guarded(forWholeLake(scrape)))
	} else {
		f.routes.Handle("GET /metrics", f.public(scrape))
	}
	f.routes.Handle("GET /debug/pprof/{kind}", f.guarded(http.HandlerFunc(serveProfile)))
	guarded := f.guarded(http.HandlerFunc(f.dispatch))
	f.routes.Handle("/", guarded)
	// The console is public too, and has nothing to show but what the API gives its visitor's token.
	console.Register(f.routes, guarded)
	return f
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := f.gate.CheckOrigin(r, f.config.host()); err != nil {
		api.Problem(w, err)
		return
	}
	f.routes.ServeHTTP(w, r)
}

func (f *front) notReady(reason string) { f.state.Store(&frontState{reason: reason}) }

func (f *front) serve(service *api.Service) {
	f.gate.Guard(f.life, service.Lake)
	routes := http.NewServeMux()
	routes.Handle("/api/", service.Handler())
	routes.Handle(api.RegistryPrefix+"/", service.RegistryHandler())
	f.state.Store(&frontState{service: service, routes: routes})
}

func (f *front) dispatch(w http.ResponseWriter, r *http.Request) {
	if state := f.state.Load(); state.service == nil {
		api.Problem(w, errors.New(state.reason))
	} else {
		state.routes.ServeHTTP(w, r)
	}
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
	// The others end the warehouse sessions of a node that is no member.
	if err := state.service.Lake.Membership(); err != nil {
		http.Error(w, "this node runs no jobs: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

func (f *front) public(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := f.gate.AdmitProbe(r); err != nil {
			api.Problem(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guarded lets in any valid token. What that may do is for next to say.
func (f *front) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		ctx, release, err := f.gate.Admit(r)
		if err == nil {
			defer release()
			next.ServeHTTP(w, r.WithContext(ctx))
			return
		}
		if reason := f.state.Load().reason; errors.Is(err, access.ErrNotReady) && reason != "" {
			err = errors.New(reason)
		}
		if denial, denied := errors.AsType[*access.Denial](err); denied && denial.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
			if !strings.HasPrefix(r.URL.Path, "/api/") {
				w.Header().Add("WWW-Authenticate", `Basic realm="Data Sponge"`)
			}
		}
		api.Problem(w, err)
	})
}

// forWholeLake is for what names every source and view.
func forWholeLake(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := access.CallerOf(r.Context())
		err := caller.Need(access.Reader)
		if err == nil && caller.Limited() {
			err = caller.Forbid("this shows the whole lake, and token %s is limited to some names", caller.Name)
		}
		if err != nil {
			api.Problem(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
