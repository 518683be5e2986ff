package api

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/connectors"
)

const sampleRows = 10

// A PreviewRequest names an HTTP source, or gives the address of one that has not been added.
type PreviewRequest struct {
	Name string `json:"name,omitempty" doc:"A source whose last file is read, in place of a URL"`
	SourceSettings
	Limit int `json:"limit,omitempty" minimum:"0" maximum:"1000" doc:"Rows in the sample; 10 by default"`
}

func (s *Service) fetchRoutes(routes huma.API) {
	route(routes, editorEdits, "fetch-source", "POST /sources/{name}/fetch", "Fetch an HTTP source now, and wait until the ledger has its rows",
		func(ctx context.Context, in *struct {
			SourceName
			Body *connectors.Permit
		}) (connectors.Run, error) {
			return s.Sources.Fetch(ctx, in.Name, *cmp.Or(in.Body, &connectors.Permit{}))
		})
	route(routes, readerLooks, "list-runs", "GET /sources/{name}/runs", "List a source's fetches or imports, newest first",
		func(ctx context.Context, in *struct {
			SourceName
			Table string `query:"table" doc:"One table; all by default"`
			Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"20"`
		}) ([]connectors.TableRun, error) {
			return s.Sources.Runs(ctx, in.Name, in.Table, in.Limit)
		})
	route(routes, editorLooks, "preview-source", "POST /source-previews", "Show the rows that an HTTP source would give, storing nothing",
		func(ctx context.Context, in *struct{ Body PreviewRequest }) (connectors.Sample, error) {
			if err := s.needPreview(ctx, in.Body); err != nil {
				return connectors.Sample{}, err
			}
			return s.Sources.Preview(ctx, in.Body.Name, in.Body.Address, in.Body.Options, cmp.Or(in.Body.Limit, sampleRows))
		})
}

func (s *Service) needPreview(ctx context.Context, request PreviewRequest) error {
	if request.Name == "" {
		return s.needTrial(ctx, request.SourceSettings)
	}
	if err := s.needSource(ctx, request.Name); err != nil {
		return err
	}
	if caller := access.CallerOf(ctx); caller.Role != access.Admin && s.Sources.IsProtected(ctx, request.Name) {
		return caller.Forbid("only an admin may preview source %s, since that shows values which policies keep out of the ledger", request.Name)
	}
	return s.needAddress(ctx, request.Name, connectors.Declaration{Options: request.Options})
}

// needReading lets only an admin change how a protected source's files are read. A transform could copy a covered column to another.
func (s *Service) needReading(ctx context.Context, name string, wanted, stored connectors.Reading) error {
	// Encoding takes an empty list for a missing one.
	first, _ := json.Marshal(wanted)
	second, _ := json.Marshal(stored)
	if caller := access.CallerOf(ctx); caller.Role != access.Admin && !slices.Equal(first, second) && s.Sources.IsProtected(ctx, name) {
		return caller.Forbid("only an admin may change how the files of source %s are read, since policies cover some of its columns", name)
	}
	return nil
}
