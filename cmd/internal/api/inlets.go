package api

import (
	"cmp"
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
)

// A NewInlet is an inlet to add.
type NewInlet struct {
	Name string `json:"name"`
	connectors.Inlet
	Replace bool `json:"replace,omitempty" doc:"Change the inlet if it exists"`
}

// An App is an inlet and a route of one name, either of which may be left out.
type App struct {
	Name    string            `json:"name"`
	In      *connectors.Inlet `json:"in,omitempty" doc:"Where the application's events come from"`
	Out     *connectors.Route `json:"out,omitempty" doc:"Where it wants events, with its rules and its properties"`
	Replace bool              `json:"replace,omitempty" doc:"Change the inlet and the route if they exist"`
}

func (s *Service) inletRoutes(routes huma.API) {
	route(routes, readerLooks, "list-inlets", "GET /inlets", "List the inlets", func(ctx context.Context, _ *struct{}) ([]connectors.InletStatus, error) {
		return only(s.Events.Inlets.List(), func(connectors.InletStatus) bool { return isUnlimited(ctx) }), nil
	})
	route(routes, editorEdits, "add-inlet", "POST /inlets", "Take a channel's messages into a stream", func(ctx context.Context, in *struct{ Body NewInlet }) (Done, error) {
		return Done{true}, s.register(ctx, App{Name: in.Body.Name, In: &in.Body.Inlet, Replace: in.Body.Replace})
	})
	route(routes, editorEdits, "remove-inlet", "DELETE /inlets/{name}", "Stop and forget an inlet. Its stream stays", func(ctx context.Context, in *UnscopedName) (Done, error) {
		return Done{true}, s.Events.Inlets.Remove(ctx, in.Name)
	})
	route(routes, editorEdits, "add-app", "POST /apps", "Add an application's inlet and route together", func(ctx context.Context, in *struct{ Body App }) (Done, error) {
		return Done{true}, s.register(ctx, in.Body)
	})
	route(routes, editorEdits, "remove-app", "DELETE /apps/{name}", "Forget the inlet and the route of a name", func(ctx context.Context, in *UnscopedName) (Done, error) {
		var found []error
		for _, remove := range []func(context.Context, string) error{s.Events.Inlets.Remove, s.Events.Routes.Remove} {
			err := remove(ctx, in.Name)
			if refusal, refused := errors.AsType[*streams.Refusal](err); !refused || !refusal.Missing {
				found = append(found, err)
			}
		}
		if len(found) == 0 {
			return Done{}, streams.Unknown("inlet or route", in.Name, nil, statusLists)
		}
		return Done{true}, errors.Join(found...)
	})
}

// register checks both halves before it stores either.
func (s *Service) register(ctx context.Context, app App) (err error) {
	if err := needWholeLake(ctx); err != nil {
		return err
	} else if app.In == nil && app.Out == nil {
		return streams.Refuse("give the application an incoming channel, an outgoing one, or both")
	}
	storeInlet := context.Context.Err
	if app.In != nil {
		exists, store, err := s.Events.Inlets.Propose(ctx, app.Name, *app.In, isAdmin(ctx))
		if storeInlet, err = permitted("inlet", app.Name, exists && !app.Replace, store, err); err != nil {
			return err
		}
	}
	if app.Out == nil {
		return storeInlet(ctx)
	}
	// A new route must get all that the inlet brings, and send nothing if that cannot connect.
	wanted := NewRoute{app.Name, *app.Out, app.Replace}
	_, missing := s.Events.Routes.Status(app.Name)
	wanted.Paused = wanted.Paused || missing != nil
	storeRoute, err := s.proposeRoute(ctx, wanted)
	if err == nil {
		err = storeRoute(ctx)
	}
	if err != nil {
		return err
	}
	if err = storeInlet(ctx); missing == nil {
		return err
	} else if err != nil {
		return cmp.Or(s.Events.Routes.Remove(ctx, app.Name), err)
	}
	return s.Events.Routes.SetPaused(ctx, app.Name, app.Out.Paused)
}
