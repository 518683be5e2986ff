package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
	"github.com/data-sponge/datasponge/views"
)

const pageRows = 50

func listViews(v *visit) error {
	all, err := get[[]views.Status](v, "/views")
	if err != nil {
		return err
	}
	return v.page("views", "Views", all)
}

type shownView struct {
	Versions []views.Status
	// Shown is the version whose rows and query the page has.
	Shown, Promoted views.Status
	// Older and Newer are those that the form offers to compare: the promoted one, and the shown or the newest other.
	Older, Newer int
}

// view takes the field version for the one to show, and else the promoted one.
func (v *visit) view(name string) (shown shownView, err error) {
	if shown.Versions, err = get[[]views.Status](v, pathOf("view", name)); err != nil || len(shown.Versions) == 0 {
		return shown, err
	}
	var other int
	shown.Promoted = shown.Versions[0]
	for _, version := range shown.Versions {
		if version.Promoted {
			shown.Promoted = version
		} else {
			other = version.Version
		}
	}
	shown.Shown = shown.Promoted
	if at := slices.IndexFunc(shown.Versions, func(version views.Status) bool { return version.Version == v.number("version") }); at >= 0 {
		shown.Shown = shown.Versions[at]
	} else if v.number("version") > 0 {
		return shown, &client.Error{Status: http.StatusNotFound, Detail: fmt.Sprintf("views.%s has no version %d; choose one under Views", name, v.number("version"))}
	}
	if !shown.Shown.Promoted {
		other = shown.Shown.Version
	}
	shown.Older, shown.Newer = min(other, shown.Promoted.Version), max(other, shown.Promoted.Version)
	return shown, nil
}

func (v *visit) version(name string) (views.Status, error) {
	shown, err := v.view(name)
	return shown.Shown, err
}

func showView(v *visit) error {
	shown, err := v.view(v.name())
	if err != nil {
		return err
	}
	return v.page("view", "views."+v.name(), shown)
}

type shownRows struct {
	Grid           grid
	First, Last    int
	Previous, Next string
	// Waiting is the state of a version that has no rows yet.
	Waiting string
}

func showRows(v *visit) error {
	number, offset, sorted, descending := v.number("version"), v.number("offset"), v.text("sort"), v.field("descending") == "true"
	query := url.Values{"limit": {strconv.Itoa(pageRows + 1)}, "offset": {strconv.Itoa(offset)}}
	if sorted != "" {
		query.Set("order", screen.QuoteColumn(sorted)+map[bool]string{true: ".desc.nullslast"}[descending])
	}
	objects, err := get[[]json.RawMessage](v, fmt.Sprint(pathOf("view", v.name()), "_v", number, "/rows?", query.Encode()))
	if err != nil {
		if version, _ := v.version(v.name()); version.Version == number && (version.State == "starting" || version.State == "loading") {
			return v.part("view", "rows", shownRows{Waiting: version.State})
		}
		return err
	}
	address := func(sort string, descending bool, offset int) string {
		query := url.Values{"version": {strconv.Itoa(number)}, "sort": {sort}, "descending": {strconv.FormatBool(descending)}, "offset": {strconv.Itoa(offset)}}
		return pathOf("view", v.name()) + "/rows?" + query.Encode()
	}
	shown := shownRows{Grid: gridOfObjects(objects[:min(len(objects), pageRows)]), First: offset + 1, Last: offset + min(len(objects), pageRows)}
	for i, column := range shown.Grid.Columns {
		shown.Grid.Columns[i].SortAddress = address(column.Name, column.Name == sorted && !descending, 0)
		if column.Name == sorted {
			shown.Grid.Columns[i].Sorted = map[bool]string{false: "ascending", true: "descending"}[descending]
		}
	}
	if offset > 0 {
		shown.Previous = address(sorted, descending, max(offset-pageRows, 0))
	}
	if len(objects) > pageRows {
		shown.Next = address(sorted, descending, offset+pageRows)
	}
	return v.part("view", "rows", shown)
}

func showPlan(v *visit) error {
	plan, err := get[views.Explanation](v, fmt.Sprint(pathOf("view", v.name()), "/explain?version=", v.number("version")))
	if err != nil {
		return err
	}
	return v.part("view", "explained", plan)
}

func actOnView(v *visit) error {
	verb, number := v.r.PathValue("verb"), v.number("version")
	path, query := pathOf("view", v.name()), fmt.Sprint("?version=", number)
	switch verb {
	case "promote":
		_, err := post[api.PromotedView](v, path+"/promote"+query, nil)
		return v.goTo(err, path)
	case "rebuild", "pause", "resume":
		_, err := post[[]views.Status](v, path+"/"+verb+query, nil)
		return v.done(err, "Version %d is %s.", number, map[string]string{"rebuild": "being rebuilt", "pause": "paused", "resume": "resumed"}[verb])
	case "drop":
		// To the API, version 0 is all of them.
		if number == 0 && v.field("version") != "all" {
			return errNoSuchPage
		} else if number == 0 {
			_, err := send[api.Done](v, http.MethodDelete, path, nil)
			return v.goTo(err, "/views")
		}
		_, err := send[api.Done](v, http.MethodDelete, path+query, nil)
		return v.goTo(err, path)
	}
	return errNoSuchPage
}
