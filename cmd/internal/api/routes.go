package api

import (
	"context"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
)

// A NewRoute is a route to add.
type NewRoute struct {
	Name string `json:"name"`
	connectors.Route
	Replace bool `json:"replace,omitempty" doc:"Change the route if it exists. It goes on from where it is"`
}

// A RouteName is the path of what is asked about a route.
type RouteName struct {
	Name string `path:"name"`
}

func (n RouteName) check(ctx context.Context, s *Service) error {
	caller := access.CallerOf(ctx)
	if status, err := s.Events.Routes.Status(n.Name); caller.Limited() && (err != nil || !coversAll(caller.Scope, status.From)) {
		return caller.Forbid("token %s covers no route %.80q; it must cover all that the route reads", caller.Name, n.Name)
	}
	return nil
}

// coversAll reports whether a scope has all that some names and patterns can ever stand for.
func coversAll(scope access.Scope, from []string) bool {
	return !slices.ContainsFunc(from, func(name string) bool {
		source, table := streams.SplitName(name)
		return source == streams.ViewsSource && !scope.HasView(table) || source != streams.ViewsSource && !scope.HasSource(source)
	})
}

func visibleRoutes(ctx context.Context, all []connectors.RouteStatus) []connectors.RouteStatus {
	scope := access.CallerOf(ctx).Scope
	return only(all, func(status connectors.RouteStatus) bool { return coversAll(scope, status.From) })
}

func (s *Service) routeRoutes(routes huma.API) {
	route(routes, readerLooks, "list-routes", "GET /routes", "List the routes", func(ctx context.Context, _ *struct{}) ([]connectors.RouteStatus, error) {
		return visibleRoutes(ctx, s.Events.Routes.List()), nil
	})
	route(routes, editorEdits, "add-route", "POST /routes", "Send matching events and changes to a channel, from now on",
		func(ctx context.Context, in *struct{ Body NewRoute }) (connectors.RouteStatus, error) {
			store, err := s.proposeRoute(ctx, in.Body)
			if err == nil {
				err = store(ctx)
			}
			if err != nil {
				return connectors.RouteStatus{}, err
			}
			return s.Events.Routes.Status(in.Body.Name)
		})
	route(routes, readerLooks, "show-route", "GET /routes/{name}", "Show a route", func(_ context.Context, in *RouteName) (connectors.RouteStatus, error) {
		return s.Events.Routes.Status(in.Name)
	})
	for verb, paused := range map[string]bool{"pause": true, "resume": false} {
		route(routes, editorEdits, verb+"-route", "POST /routes/{name}/"+verb, strings.ToUpper(verb[:1])+verb[1:]+" a route", func(ctx context.Context, in *UnscopedName) (Done, error) {
			return Done{true}, s.Events.Routes.SetPaused(ctx, in.Name, paused)
		})
		route(routes, editorEdits, verb+"-inlet", "POST /inlets/{name}/"+verb, strings.ToUpper(verb[:1])+verb[1:]+" an inlet", func(ctx context.Context, in *UnscopedName) (Done, error) {
			return Done{true}, s.Events.Inlets.SetPaused(ctx, in.Name, paused)
		})
	}
	route(routes, editorEdits, "remove-route", "DELETE /routes/{name}", "Forget a route, with its dead letters", func(ctx context.Context, in *UnscopedName) (Done, error) {
		return Done{true}, s.Events.Routes.Remove(ctx, in.Name)
	})
	route(routes, readerLooks, "test-route", "POST /route-tests", "Try rules and templates on a sample or on recent events, and send nothing",
		func(ctx context.Context, in *struct{ Body connectors.Trial }) ([]connectors.Outcome, error) {
			if caller := access.CallerOf(ctx); !coversAll(caller.Scope, in.Body.From) {
				return nil, caller.Forbid("token %s does not cover all of %.200s", caller.Name, strings.Join(in.Body.From, ", "))
			}
			return s.Events.Routes.Try(ctx, in.Body)
		})
	s.letterRoutes(routes)
	s.listenRoute(routes)
}

func (s *Service) proposeRoute(ctx context.Context, wanted NewRoute) (func(context.Context) error, error) {
	if err := needWholeLake(ctx); err != nil {
		return nil, err
	}
	exists, store, err := s.Events.Routes.Propose(ctx, wanted.Name, wanted.Route, connectors.Proposer{MayBorrow: isAdmin(ctx)})
	return permitted("route", wanted.Name, exists && !wanted.Replace, store, err)
}

// permitted lets a request be repeated, and refuses one that would change what exists without leave.
func permitted(kind, name string, taken bool, store func(context.Context) error, err error) (func(context.Context) error, error) {
	switch {
	case err != nil:
		return nil, err
	case store == nil:
		return context.Context.Err, nil
	case taken:
		return nil, streams.Refuse("%s %s exists, and differs from this; choose another name, or change it with --replace", kind, name)
	}
	return store, nil
}
