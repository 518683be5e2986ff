package console

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/catalog"
	"github.com/data-sponge/datasponge/connectors"
)

func showOnboarding(v *visit) error {
	switch v.r.PathValue("kind") {
	case "database":
		return v.page("add-database", "Add a database", nil)
	case "http":
		return showHTTPForm(v)
	case "file":
		return showFileForm(v)
	}
	return errNoSuchPage
}

func (v *visit) database() (settings api.SourceSettings) {
	settings.URL, settings.Mode = v.field("url"), strings.TrimPrefix(v.field("mode"), "auto")
	return settings
}

type shownCheck struct {
	api.CheckedSource
	// Name is a suggestion.
	Name           string
	Needed, Advice []connectors.Finding
}

func checkDatabase(v *visit) error {
	settings := v.database()
	if strings.HasPrefix(settings.URL, "http://") || strings.HasPrefix(settings.URL, "https://") {
		return refuse("that is the address of a file, and not of a database; add it under HTTP source")
	}
	checked, err := post[api.CheckedSource](v, "/source-checks", settings)
	if err != nil {
		return err
	}
	shown := shownCheck{CheckedSource: checked}
	if address, err := url.Parse(settings.URL); err == nil {
		shown.Name = plainName(path.Base(address.Path))
	}
	for _, finding := range checked.Findings {
		if finding.Required {
			shown.Needed = append(shown.Needed, finding.Finding)
		} else {
			shown.Advice = append(shown.Advice, finding.Finding)
		}
	}
	return v.part("add-database", "check", shown)
}

var notOfAName = regexp.MustCompile(`^[^a-z]+|[^a-z0-9_]+`)

// plainName suggests a name that needs no quotes.
func plainName(text string) string {
	name := strings.Trim(notOfAName.ReplaceAllString(strings.ToLower(text), "_"), "_")
	return name[:min(len(name), 48)]
}

var patternMarks = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func addDatabase(v *visit) error {
	source := api.NewSource{Name: v.field("name"), SourceSettings: v.database(), Owner: v.field("owner")}
	picked := v.r.Form["table"]
	if len(picked) == 0 {
		return refuse("no table is picked; tick at least one")
	}
	// With every table picked, those that are made later are captured too.
	if len(picked) < v.number("offered") {
		for _, table := range picked {
			source.Tables = append(source.Tables, patternMarks.Replace(table))
		}
	}
	for _, column := range v.r.Form["personal"] {
		isIn := func(table string) bool { return strings.HasPrefix(column, catalog.Spell(table)+".") }
		if slices.ContainsFunc(picked, isIn) {
			source.Personal = append(source.Personal, column)
		}
	}
	_, err := post[api.AddedSource](v, "/sources", source)
	return v.goTo(err, pathOf("source", source.Name))
}
