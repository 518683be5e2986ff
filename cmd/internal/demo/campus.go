package demo

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/views"
)

var (
	//go:embed campus/regions.csv
	regions []byte
	//go:embed campus/datasponge.yaml
	definitions string
)

func (t tour) importRegions(ctx context.Context) error {
	t.heading("Add open data, click events, a route, a business object and a screen")
	t.showCommand("import opendata.regions regions.csv --key region")
	var settings connectors.ImportSettings
	settings.Key, settings.Description, settings.Licence = []string{"region"}, "Made-up statistics on where students live", "CC0-1.0"
	imported, err := client.Upload[api.Imported](ctx, t.api, http.MethodPut, "/sources/opendata/imports/regions",
		api.ImportRequest{Settings: &settings}, "regions.csv", bytes.NewReader(regions))
	if err != nil {
		return fmt.Errorf("import the regions: %w", err)
	}
	t.showDone(fmt.Sprintf("%d rows, with their semicolons and decimal commas understood", imported.Rows))
	return nil
}

func (t tour) applyDefinitions(ctx context.Context, helpDesk string) error {
	t.showCommand("apply -f datasponge.yaml")
	stream, err := t.api.Open(ctx, http.MethodPost, "/apply", api.Application{YAML: definitions, Variables: map[string]string{"HELP_DESK_URL": helpDesk}})
	if err != nil {
		return fmt.Errorf("apply the definitions: %w", err)
	}
	defer stream.Close()
	made := map[string][]string{}
	for lines := json.NewDecoder(stream); ; {
		var progress api.Progress
		switch err := lines.Decode(&progress); {
		case errors.Is(err, io.EOF):
			for _, kind := range []string{"stream", "view", "route", "screen"} {
				t.showDone(kind + " " + strings.Join(made[kind], ", "))
			}
			return nil
		case err != nil:
			return err
		case progress.Error != "":
			return fmt.Errorf("apply the definitions: %s", progress.Error)
		case progress.Plan != nil && len(progress.Plan.Errors) > 0:
			return fmt.Errorf("apply the definitions: %s", progress.Plan.Errors[0])
		case strings.HasPrefix(progress.Done, "create "):
			kind, name, _ := strings.Cut(strings.TrimPrefix(progress.Done, "create "), " ")
			made[kind] = append(made[kind], strings.TrimSuffix(name, "_v1"))
		}
	}
}

// fixPassRates makes a view that takes a student with no grade yet for one who failed, and replaces it.
func (t tour) fixPassRates(ctx context.Context) error {
	const name = "pass_rates"
	t.heading("Fix a wrong view beside its readers")
	for _, version := range []struct{ file, result string }{
		{"pass_rates", "version 1 is live, and counts students with no grade yet as failed"},
		{"pass_rates_fixed", "version 2 leaves them out, and runs beside it"},
	} {
		t.showCommand("view create " + name + " --wait --file " + version.file + ".sql")
		_, err := client.Call[api.CreatedView](ctx, t.api, http.MethodPost, "/views", views.Request{Name: name, SQL: sqlFile("views/" + version.file)})
		if err = errors.Join(err, t.wait(ctx, name)); err != nil {
			return fmt.Errorf("create view %s: %w", name, err)
		}
		t.showDone(version.result)
	}
	t.showCommand("view diff " + name + " 1 2")
	diff, err := client.Call[views.Diff](ctx, t.api, http.MethodPost, "/views/"+name+"/diff", api.Comparison{From: 1, To: 2, Key: []string{"course_code"}})
	if err != nil {
		return fmt.Errorf("compare the versions of %s: %w", name, err)
	}
	t.showDone(fmt.Sprintf("%d rows differ", diff.Changed.Count))
	t.showCommand("view promote " + name + " 2")
	if _, err := client.Call[api.PromotedView](ctx, t.api, http.MethodPost, "/views/"+name+"/promote?version=2", nil); err != nil {
		return fmt.Errorf("promote %s: %w", name, err)
	}
	t.showDone("readers have the right rows, and version 1 stays to roll back to")
	return nil
}
