package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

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

func (s *Service) queryRoutes(routes huma.API) {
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
