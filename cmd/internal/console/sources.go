package console

import (
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/connectors"
)

// The kinds of source that are no database.
const (
	httpKind = "HTTP"
	fileKind = "Files"
)

func kindOf(source connectors.Status) string {
	scheme, _, _ := strings.Cut(source.URL, ":")
	names := map[string]string{
		"http": httpKind, "https": httpKind, "import": fileKind, "postgres": "Postgres", "postgresql": "Postgres", "mysql": "MySQL", "mariadb": "MariaDB",
	}
	if name, known := names[scheme]; known {
		return name
	}
	return scheme
}

// tablesOf gives them their source's state where that has stopped, since theirs is then from before.
func tablesOf(source connectors.Status) []connectors.TableStatus {
	if source.State != "running" && source.State != "loading" {
		for i := range source.Tables {
			source.Tables[i].State = source.State
		}
	}
	return source.Tables
}

type shownSource struct {
	connectors.Status
	Kind string
	Rows int64
	Runs []connectors.TableRun
}

func (s shownSource) IsHTTP() bool  { return s.Kind == httpKind }
func (s shownSource) IsFiles() bool { return s.Kind == fileKind }

// Waivers returns those of a fetch's checks that have held a table, as a query that waives them.
func (s shownSource) Waivers() template.URL {
	waivers := url.Values{}
	for _, table := range s.Tables {
		for flag, field := range map[string]string{"--allow-mass-delete": "allow_mass_delete", "--new-columns": "new_columns"} {
			if strings.Contains(table.Fault, flag) {
				waivers.Set(field, "true")
			}
		}
	}
	return template.URL(waivers.Encode())
}

func sourceToShow(source connectors.Status) shownSource {
	shown := shownSource{Status: source, Kind: kindOf(source)}
	for _, table := range tablesOf(source) {
		shown.Rows += table.Rows
	}
	return shown
}

func listSources(v *visit) error {
	status, err := get[api.Status](v, "/status")
	if err != nil {
		return err
	}
	data := struct {
		api.Status
		Shown []shownSource
	}{Status: status}
	for _, source := range status.Sources {
		data.Shown = append(data.Shown, sourceToShow(source))
	}
	return v.page("sources", "Sources", data)
}

func showSource(v *visit) error {
	source, err := get[connectors.Status](v, pathOf("source", v.name()))
	if err != nil {
		return err
	}
	shown := sourceToShow(source)
	if shown.IsHTTP() || shown.IsFiles() {
		if shown.Runs, err = get[[]connectors.TableRun](v, pathOf("source", source.Name)+"/runs?limit=10"); err != nil {
			return err
		}
	}
	return v.page("source", source.Name, shown)
}

func actOnSource(v *visit) error {
	path := pathOf("source", v.name())
	switch verb := v.r.PathValue("verb"); verb {
	case "pause", "resume":
		_, err := post[connectors.Status](v, path+"/"+verb, nil)
		return v.done(err, "Source %s is %sd.", v.name(), verb)
	case "resync":
		_, err := post[connectors.Status](v, path+"/resync?table="+url.QueryEscape(v.text("table")), nil)
		return v.done(err, "The rows are being compared with the source.")
	case "fetch":
		run, err := post[connectors.Run](v, path+"/fetch", v.permit())
		return v.done(err, "Fetched %s: %d added, %d changed and %d removed.", count(run.Rows, "row"), run.Added, run.Changed, run.Removed)
	case "remove":
		_, err := send[api.Done](v, http.MethodDelete, path, nil)
		return v.goTo(err, "/sources")
	}
	return errNoSuchPage
}
