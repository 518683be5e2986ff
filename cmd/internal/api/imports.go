package api

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// An ImportRequest says how a file is imported.
type ImportRequest struct {
	Settings *connectors.ImportSettings `json:"settings,omitempty" doc:"Those of the table's last import by default"`
	connectors.Permit
	Owner    string   `json:"owner,omitempty" doc:"Whom to ask about the source's tables"`
	Personal []string `json:"personal,omitempty" doc:"The columns to tag as personal before a row is stored"`
}

// An Imported is what an import did, with advice for whoever made it.
type Imported struct {
	connectors.Run
	Warnings       []string `json:"warnings,omitempty"`
	LikelyPersonal []string `json:"likely_personal,omitempty" doc:"TABLE.COLUMN of the columns that look personal and have no tag"`
}

// An ImportName is the path of an imported table's routes. Its source need not exist.
type ImportName struct {
	Name  string `path:"name"`
	Table string `path:"table"`
}

func (n ImportName) check(ctx context.Context, _ *Service) error {
	return access.CallerOf(ctx).NeedSource(n.Name)
}

func (s *Service) importRoutes(routes huma.API) {
	const path = "/sources/{name}/imports/{table}"
	route(routes, editorEdits, "import", "PUT "+path, "Check a file, and make it a table's rows", s.importFile)
	routes.OpenAPI().Paths[Prefix+path].Put.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"multipart/form-data": {Schema: &huma.Schema{
		Type: huma.TypeObject, Description: "The request goes before the file. With no file, the last one is read again.",
		Properties: map[string]*huma.Schema{
			RequestPart: routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[ImportRequest](), true, ""),
			FilePart:    {Type: huma.TypeString, Format: "binary"},
		},
	}}}}
	route(routes, editorLooks, "preview-import", "POST "+path+"/preview", "Show the first rows that a file would give, storing nothing", s.previewFile)
	routes.OpenAPI().Paths[Prefix+path+"/preview"].Post.RequestBody = routes.OpenAPI().Paths[Prefix+path].Put.RequestBody
	route(routes, readerLooks, "show-import", "GET "+path, "Show the settings of a table's last import", func(ctx context.Context, in *ImportName) (connectors.ImportSettings, error) {
		return s.Sources.ImportSettings(ctx, in.Name, in.Table)
	})
	route(routes, editorEdits, "remove-import", "DELETE "+path, "Forget an imported table and its file", s.removeImport)
}

func (s *Service) importFile(ctx context.Context, in *upload) (imported Imported, err error) {
	request, file, err := in.open()
	if err != nil {
		return imported, err
	}
	wanted := connectors.Import{Source: in.Name, Table: in.Table, Permit: request.Permit}
	if wanted.Settings, err = s.Sources.ImportSettings(ctx, in.Name, in.Table); err != nil {
		return imported, err
	}
	if request.Settings != nil {
		// Whoever sends the file has its values already.
		if file == nil {
			err = s.needReading(ctx, in.Name, request.Settings.Reading, wanted.Settings.Reading)
		}
		wanted.Settings = *request.Settings
	}
	if file != nil {
		wanted.File, wanted.Name = file, file.FileName()
	}
	within := ctx
	if err == nil && (request.Owner != "" || len(request.Personal) > 0) {
		var personal []string
		for _, column := range request.Personal {
			personal = append(personal, catalog.Ref{Source: in.Name, Table: in.Table, Column: column}.String()[len(in.Name)+1:])
		}
		proposal, err := s.Catalog.Introduce(ctx, editorOf(ctx), catalog.Source, in.Name, request.Owner, personal)
		if err != nil {
			return imported, err
		}
		within, wanted.Admitted = proposal.Context(ctx), func() (err error) { imported.Warnings, err = proposal.Commit(ctx); return err }
	}
	if err == nil {
		imported.Run, err = s.Sources.Import(within, wanted)
	}
	if err == nil && imported.Added > 0 && imported.Added == imported.Rows {
		s.Catalog.Changed()
		imported.LikelyPersonal = only(s.Catalog.LikelyPersonal(ctx, in.Name), func(column string) bool { table, _ := streams.SplitName(column); return table == in.Table })
	}
	return imported, err
}

func (s *Service) previewFile(ctx context.Context, in *upload) (connectors.Sample, error) {
	request, file, err := in.open()
	if err != nil {
		return connectors.Sample{}, err
	} else if file == nil {
		return connectors.Sample{}, streams.Refuse("the body has no file; %s", uploadCure)
	}
	settings := *cmp.Or(request.Settings, &connectors.ImportSettings{})
	return s.Sources.PreviewFile(ctx, connectors.Import{Settings: settings, Name: file.FileName(), File: file}, sampleRows)
}

func (s *Service) removeImport(ctx context.Context, in *ImportName) (Done, error) {
	name := in.Name + "." + in.Table
	reads := func(view views.Status) bool {
		return slices.Contains(view.Inputs[in.Name], in.Table) || slices.Contains(view.Inputs[streams.HistorySource], name)
	}
	if err := s.needSource(ctx, in.Name); err != nil {
		return Done{}, err
	}
	if err := s.refuseRead(ctx, "table "+name, reads); err != nil {
		return Done{}, err
	}
	return Done{true}, s.Sources.RemoveImport(ctx, in.Name, in.Table)
}
