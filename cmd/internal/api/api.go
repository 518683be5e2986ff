// Package api is a node's HTTP API, with its OpenAPI document.
package api

import (
	"context"
	"errors"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/data-sponge/datasponge/cmd/internal/build"
	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/cmd/internal/redact"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// Prefix is where the API's routes are.
const Prefix = "/api/v1"

// A Service answers for one lake.
type Service struct {
	Lake    *streams.Lake
	Sources *connectors.Manager
	Events  *connectors.Events
	Views   *views.Manager
	Catalog *catalog.Catalog
	// Warnings are shown in every status.
	Warnings []string

	verifier verifier
	// lanes has a channel with one place for each stored token that has run a query, by its ID.
	lanes sync.Map
}

func init() {
	// Huma's own errors echo the value that failed, which may be a whole body with a password.
	plain := huma.NewError
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		for _, cause := range causes {
			var detail *huma.ErrorDetail
			if errors.As(cause, &detail) {
				message += "; " + detail.Location + ": " + detail.Message
			}
		}
		return plain(status, redact.Passwords(message))
	}
}

// Handler returns the routes under Prefix, for requests that an access.Gate has admitted.
func (s *Service) Handler() http.Handler {
	config := huma.DefaultConfig("Data Sponge", build.Version())
	config.OpenAPIPath = Prefix + "/openapi"
	// The documentation page would load scripts from elsewhere.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	mux := http.NewServeMux()
	routes := router{humago.New(mux, config), s}
	routes.UseMiddleware(enforce(routes))
	s.sourceRoutes(routes)
	s.importRoutes(routes)
	s.fetchRoutes(routes)
	s.viewRoutes(routes)
	s.queryRoutes(routes)
	s.rowsRoute(routes)
	s.warehouseRoutes(routes)
	s.lakeRoutes(routes)
	s.tailRoute(routes)
	s.verifyRoutes(routes)
	s.definitionRoutes(routes)
	s.historyRoute(routes)
	s.restoreRoute(routes)
	s.tokenRoutes(routes)
	s.auditRoute(routes)
	s.keyRoute(routes)
	s.catalogRoutes(routes)
	s.eventRoutes(routes)
	s.inletRoutes(routes)
	s.routeRoutes(routes)
	s.screenRoutes(routes)
	return mux
}

// A router lets route reach the service.
type router struct {
	huma.API
	service *Service
}

// schemaName keeps apart the types of different rooms that share a name.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	room := map[string]string{
		"manager": "Source", "definition": "Source", "views": "View", "lakefile": "File", "apply": "Apply", "catalog": "Catalog",
		"feed": "Import", "model": "Ledger", "eventstream": "Stream", "inlet": "Inlet", "route": "Route", "relay": "Channel", "screen": "Screen",
	}[path.Base(t.PkgPath())]
	return room + huma.DefaultSchemaNamer(t, hint)
}

type reply[T any] struct{ Body T }

// route adds an operation whose reply is JSON. endpoint is a method and a path below Prefix.
func route[In, Out any](routes huma.API, needs rule, id, endpoint, summary string, handle func(context.Context, *In) (Out, error)) {
	method, below, _ := strings.Cut(endpoint, " ")
	operation := huma.Operation{OperationID: id, Method: method, Path: Prefix + below, Summary: summary}
	huma.Register(routes, needs.on(operation), func(ctx context.Context, in *In) (*reply[Out], error) {
		var out Out
		answer := func() (err error) {
			if request, isNamed := any(in).(named); isNamed {
				if err := request.check(ctx, routes.(router).service); err != nil {
					return err
				}
			}
			if out, err = handle(ctx, in); needs.changes {
				routes.(router).service.Catalog.Changed()
			}
			return outOfScope(ctx, err)
		}
		if err := recordIf(ctx, needs.changes, changeOf(id, in), answer); err != nil {
			return nil, failure(ctx, err)
		}
		return &reply[Out]{out}, nil
	})
}

func asHTTP(err error) error {
	var refusal *streams.Refusal
	switch {
	case errors.As(err, &refusal) && refusal.Missing:
		return huma.Error404NotFound(err.Error())
	case refusal != nil:
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, context.Canceled):
		return huma.Error503ServiceUnavailable("the server is stopping; try again once it is back")
	}
	return huma.Error503ServiceUnavailable(err.Error())
}

// Done is the reply of an operation that has nothing more to say.
type Done struct {
	OK bool `json:"ok"`
}
