package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/streams"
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

// A Query is one SELECT on views and ledger tables.
type Query struct {
	SQL            string    `json:"sql"`
	Limit          int       `json:"limit,omitempty" minimum:"0" maximum:"1000000" doc:"Most rows to return; 1000 by default"`
	TimeoutSeconds float64   `json:"timeout_seconds,omitempty" minimum:"0" maximum:"3600" doc:"30 by default; a query never gets more than 900"`
	AsOf           time.Time `json:"as_of,omitzero" doc:"Read the tables as they were at the last consistent point up to this time"`
}

// A Statement is a query that is not run.
type Statement struct {
	SQL string `json:"sql"`
}

// A Result holds a query's rows, each value as Postgres prints it.
type Result struct {
	Columns   []Column    `json:"columns"`
	Rows      [][]*string `json:"rows"`
	Truncated bool        `json:"truncated"`
	Warnings  []string    `json:"warnings,omitempty" doc:"Where the answer may differ from the source's"`
}

// A Column is one column of a Result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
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
	route(routes, readerMayEdit, "query", "POST /query", "Run one SELECT on views and ledger tables; a history table is kept from its first use on", s.query)
	route(routes, readerMayEdit, "explain-query", "POST /query-plans", "Tell how a view of a query would be kept current, and make none",
		func(ctx context.Context, in *struct{ Body Statement }) (views.Explanation, error) {
			return s.Views.ExplainQuery(scoped(streams.WithHistoryHook(ctx, recordHistory)), in.Body.SQL)
		})
}

// inLane lets a stored token run one query at a time, so that it cannot take all of a warehouse's connections for queries.
func (s *Service) inLane(ctx context.Context) context.Context {
	id := access.CallerOf(ctx).ID
	if id == "" {
		return ctx
	}
	lane, _ := s.lanes.LoadOrStore(id, make(chan struct{}, 1))
	return views.WithLane(ctx, lane.(chan struct{}))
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

func (s *Service) query(ctx context.Context, in *struct{ Body Query }) (Result, error) {
	ctx = streams.WithHistoryHook(s.inLane(ctx), recordHistory)
	var rows *views.Rows
	var err error
	if timeout := time.Duration(in.Body.TimeoutSeconds * float64(time.Second)); in.Body.AsOf.IsZero() {
		rows, err = s.Views.Query(scoped(ctx), in.Body.SQL, in.Body.Limit, timeout)
	} else {
		rows, err = s.Views.QueryAsOf(scoped(ctx), in.Body.SQL, in.Body.AsOf, in.Body.Limit, timeout)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Columns: []Column{}, Rows: append([][]*string{}, rows.Values...), Truncated: rows.Truncated, Warnings: rows.Warnings}
	for _, column := range rows.Columns {
		result.Columns = append(result.Columns, Column(column))
	}
	for _, source := range s.Sources.List() {
		if tables := rows.Inputs[source.Name]; tables != nil {
			if cause := standstill(source, tables); cause != "" {
				result.Warnings = append(result.Warnings, cause+", so its rows may be out of date")
			}
		}
	}
	return result, nil
}
