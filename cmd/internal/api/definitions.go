package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/apply"
	"github.com/data-sponge/datasponge/cmd/internal/lakefile"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

// An Application is a definitions file with all that it refers to. The server reads no file or variable of its own for it.
type Application struct {
	Name       string            `json:"name,omitempty" maxLength:"4096" doc:"What errors call the file; datasponge.yaml by default"`
	YAML       string            `json:"yaml"`
	Files      map[string]string `json:"files,omitempty" doc:"The text of each SQL or JavaScript file, by its path as the YAML spells it"`
	Unreadable map[string]string `json:"unreadable,omitempty" doc:"Why a SQL file is not among files"`
	Variables  map[string]string `json:"variables,omitempty" doc:"The value of each ${VAR} that is set"`
	DryRun     bool              `json:"dry_run,omitempty" doc:"Stop after the plan"`
	Prune      bool              `json:"prune,omitempty" doc:"Remove what the file does not have"`
}

// Variable is for lakefile.Surroundings.
func (a Application) Variable(name string) (string, bool) {
	value, isSet := a.Variables[name]
	return value, isSet
}

// Text is for lakefile.Surroundings.
func (a Application) Text(path string) (string, error) {
	if sql, sent := a.Files[path]; sent {
		return sql, nil
	}
	return "", errors.New(cmp.Or(a.Unreadable[path], "it was not sent"))
}

// Progress is one line of the answer to an Application. The plan comes first, and then a line for each of its steps.
type Progress struct {
	Plan     *apply.Plan `json:"plan,omitempty"`
	Done     string      `json:"done,omitempty" doc:"The step that was taken"`
	Warnings []string    `json:"warnings,omitempty"`
	Error    string      `json:"error,omitempty" doc:"Why the next step failed. No more follow."`
}

// An Export is the lake's definitions, with no secret.
type Export struct {
	YAML        string               `json:"yaml"`
	Definitions lakefile.Definitions `json:"definitions"`
}

func (s *Service) definitionRoutes(routes huma.API) {
	route(routes, readerLooks, "export", "GET /export", "Show the lake's definitions as a file", s.export)
	route(routes, readerLooks, "export-schema", "GET /export/schema", "Show the JSON Schema of a definitions file", func(context.Context, *struct{}) (map[string]any, error) {
		return lakefile.Schema(), nil
	})
	line := routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Progress](), true, "")
	huma.Register(routes, editorMayEdit.on(huma.Operation{
		OperationID: "apply", Method: http.MethodPost, Path: Prefix + "/apply", Summary: "Bring the lake to what a definitions file says",
		Description:  "The answer is JSON lines: the plan, and then one line for each step as it is done. A plan with errors has no steps.",
		MaxBodyBytes: 4 * lakefile.MaxTotalBytes,
		Responses:    map[string]*huma.Response{"200": {Description: "Progress", Content: map[string]*huma.MediaType{"application/x-ndjson": {Schema: line}}}},
	}), func(ctx context.Context, in *struct{ Body Application }) (*huma.StreamResponse, error) {
		return streamLines(func(out lines) error {
			tell := func(progress Progress) {
				out.encode(progress)
				out.send()
			}
			run := func(ctx context.Context) error { s.apply(ctx, in.Body, tell); return nil }
			if in.Body.DryRun {
				return run(ctx)
			}
			// Two runs at once would each act on a plan that the other makes untrue.
			if err := s.Lake.Exclusively(ctx, "apply", run); err != nil {
				tell(Progress{Error: failure(ctx, err).Error()})
			}
			return nil
		}), nil
	})
}

func (s *Service) apply(ctx context.Context, request Application, tell func(Progress)) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go s.watch(ctx, fail, nil, new(atomic.Bool))
	document := lakefile.Read(cmp.Or(request.Name, lakefile.DefaultName), request.YAML, request)
	failed := func(err error) bool {
		if err != nil {
			tell(Progress{Error: document.Conceal(asHTTP(cmp.Or(context.Cause(ctx), err)).Error())})
		}
		return err != nil
	}
	if err := s.needDocument(ctx, document, request.Prune); failed(err) {
		if !request.DryRun {
			access.RecordDenial(ctx, access.Change{Action: "apply"}, err)
		}
		return
	}
	for name, declared := range document.Sources {
		declared.ProvePassword = access.CallerOf(ctx).Role != access.Admin
		document.Sources[name] = declared
	}
	lake := apply.Lake{Sources: s.Sources, Views: s.Views, Catalog: s.Catalog, Screens: s.screens(), Editor: editorOf(ctx), WarehouseVeto: warehouseVeto(ctx)}
	lake.Events, lake.MayBorrow, lake.Limited = s.Events, isAdmin(ctx), !isUnlimited(ctx)
	plan, err := apply.Prepare(scoped(ctx), lake, document, request.Prune)
	if len(plan.Denials) > 0 && !request.DryRun {
		recordDenials(ctx, document, plan.Denials)
	}
	if failed(err) {
		return
	}
	plan.Warnings = visibleNotes(access.CallerOf(ctx).Scope, plan.Warnings)
	if tell(Progress{Plan: &plan}); request.DryRun {
		return
	}
	for _, step := range plan.Steps {
		var warnings []string
		change := access.Change{Action: "apply", Subject: step.Name, Detail: document.Conceal(strings.Join(append([]string{step.String()}, step.Details...), "; "))}
		err := access.Record(ctx, change, func() (err error) {
			if warnings, err = step.Run(ctx); err != nil {
				return concealed{err, document}
			}
			return nil
		})
		if s.Catalog.Changed(); failed(err) {
			return
		}
		tell(Progress{Done: step.String(), Warnings: warnings})
	}
}

// recordDenials makes one entry of them all, under the first one's name.
func recordDenials(ctx context.Context, document *lakefile.Document, denials []apply.Denial) {
	var reasons []string
	for _, denial := range denials {
		reasons = append(reasons, denial.Kind+" "+denial.Name+": "+denial.Message)
	}
	access.CallerOf(ctx).Count(access.ReasonForbidden)
	access.RecordDenial(ctx, access.Change{Action: "apply", Subject: denials[0].Name},
		&access.Denial{Status: http.StatusForbidden, Message: document.Conceal(strings.Join(reasons, "\n"))})
}

// A concealed error does not quote the values of a file's variables.
type concealed struct {
	error
	document *lakefile.Document
}

func (c concealed) Error() string { return c.document.Conceal(c.error.Error()) }
func (c concealed) Unwrap() error { return c.error }

func (s *Service) export(ctx context.Context, _ *struct{}) (export Export, err error) {
	// Definitions are read only once this node has the newest, and that takes Kafka.
	if err := s.Lake.Ping(ctx); err != nil {
		return export, err
	}
	sources, err := s.Sources.Declarations(ctx)
	if err != nil {
		return export, err
	}
	versions, err := s.Views.Declarations(ctx)
	if err != nil {
		return export, err
	}
	caller := access.CallerOf(ctx)
	maps.DeleteFunc(sources, func(name string, _ connectors.Declaration) bool { return !caller.HasSource(name) })
	versions = only(versions, func(version views.Declaration) bool { return caller.HasView(version.Name) })
	export.Definitions = lakefile.Describe(sources, versions)
	if !caller.Limited() {
		export.Definitions.AddWarehouses(s.Views.WarehouseDeclarations())
		events := lakefile.Events{Streams: map[string]connectors.StreamSettings{}, Inlets: s.Events.Inlets.Declarations(), Routes: s.Events.Routes.Declarations()}
		for _, stream := range s.Events.Streams.List() {
			events.Streams[stream.Name] = stream.Settings
		}
		export.Definitions.AddEvents(events)
		export.Definitions.Screens = s.screens().All()
	}
	export.Definitions.Definitions = s.Catalog.Definitions(caller.Scope)
	export.YAML, err = export.Definitions.YAML()
	return export, err
}
