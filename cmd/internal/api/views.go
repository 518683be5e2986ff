package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/views"
)

// A ViewName picks a view, or one version of it.
type ViewName struct {
	Name    string `path:"name"`
	Version int    `query:"version" minimum:"0" doc:"One version; by default all, or the promoted one for explain and rebuild"`
}

// A CreatedView is the version that has the SQL which was sent.
type CreatedView struct {
	views.Status
	Created bool `json:"created" doc:"False if a version had this SQL already"`
}

// A ViewVersion picks one version of a view.
type ViewVersion struct {
	Name    string `path:"name"`
	Version int    `query:"version" minimum:"1" required:"true"`
}

// A PromotedView is the version that views.<name> now shows.
type PromotedView struct {
	views.Status
	Previous int `json:"previous" doc:"The version that was promoted before; the same if nothing changed"`
}

// The number of samples in a comparison.
const (
	DefaultSamples = 5
	MaxSamples     = 100
)

// A Comparison names two versions of a view.
type Comparison struct {
	From           uint     `json:"from" minimum:"1"`
	To             uint     `json:"to" minimum:"1"`
	Key            []string `json:"key,omitempty" maxItems:"1600" doc:"The columns that identify a row; inferred by default"`
	Samples        *uint    `json:"samples,omitempty" maximum:"100" doc:"Rows to show of each kind of difference; 5 by default"`
	TimeoutSeconds float64  `json:"timeout_seconds,omitempty" minimum:"0" maximum:"3600" doc:"How long the versions may take to reach one checkpoint; 30 by default"`
}

type viewComparison struct {
	Name string `path:"name"`
	Body Comparison
}

func (s *Service) viewRoutes(routes huma.API) {
	route(routes, readerLooks, "list-views", "GET /views", "List every version of every view", func(ctx context.Context, _ *struct{}) ([]views.Status, error) {
		return s.withStaleness(visibleViews(ctx, s.Views.List())), nil
	})
	route(routes, editorEdits, "create-view", "POST /views", "Make a view, or its next version",
		func(ctx context.Context, in *struct{ Body NewView }) (CreatedView, error) {
			return s.createView(ctx, in.Body)
		})
	route(routes, readerLooks, "show-view", "GET /views/{name}", "Show a view's versions", func(_ context.Context, in *ViewName) ([]views.Status, error) {
		statuses, err := s.Views.Show(in.Name, in.Version)
		return s.withStaleness(statuses), err
	})
	route(routes, readerLooks, "explain-view", "GET /views/{name}/explain", "Tell how a view is kept current",
		func(ctx context.Context, in *ViewName) (views.Explanation, error) {
			return s.Views.Explain(ctx, in.Name, in.Version)
		})
	route(routes, editorEdits, "rebuild-view", "POST /views/{name}/rebuild", "Reset a view's offsets and replay the ledger",
		func(ctx context.Context, in *ViewName) ([]views.Status, error) {
			return s.Views.Rebuild(ctx, in.Name, in.Version)
		})
	route(routes, editorEdits, "promote-view", "POST /views/{name}/promote", "Make views.<name> show another version",
		func(ctx context.Context, in *ViewVersion) (PromotedView, error) {
			status, previous, err := s.Views.Promote(ctx, in.Name, in.Version)
			return PromotedView{s.withStaleness([]views.Status{status})[0], previous}, err
		})
	route(routes, readerLooks, "diff-view", "POST /views/{name}/diff", "Compare two versions at the same checkpoint", s.diff)
	for verb, paused := range map[string]bool{"pause": true, "resume": false} {
		route(routes, editorEdits, verb+"-view", "POST /views/{name}/"+verb, strings.ToUpper(verb[:1])+verb[1:]+" a view",
			func(ctx context.Context, in *ViewName) ([]views.Status, error) {
				return s.Views.SetPaused(ctx, in.Name, in.Version, paused)
			})
	}
	route(routes, editorEdits, "drop-view", "DELETE /views/{name}", "Remove a view's tables and consumer groups",
		func(ctx context.Context, in *ViewName) (Done, error) {
			doomed, _ := s.Views.Show(in.Name, in.Version)
			for _, version := range doomed {
				if err := s.needUnread(ctx, version.Table, func(view views.Status) bool { return slices.Contains(view.Reads, version.Table) }); err != nil {
					return Done{}, err
				}
			}
			if all, _ := s.Views.Show(in.Name, 0); len(doomed) == len(all) {
				if err := s.refuseShown(ctx, in.Name); err != nil {
					return Done{}, err
				}
			}
			return Done{true}, s.Views.Drop(ctx, in.Name, in.Version)
		})
	s.publishingRoutes(routes)
}

func (s *Service) diff(ctx context.Context, in *viewComparison) (views.Diff, error) {
	if err := s.needView(ctx, in.Name); err != nil {
		return views.Diff{}, err
	}
	request := views.DiffRequest{
		Name: in.Name, From: int(in.Body.From), To: int(in.Body.To), Key: in.Body.Key,
		Samples: DefaultSamples, Timeout: time.Duration(in.Body.TimeoutSeconds * float64(time.Second)),
	}
	if in.Body.Samples != nil {
		request.Samples = int(*in.Body.Samples)
	}
	return s.Views.Diff(s.inLane(ctx), request)
}
