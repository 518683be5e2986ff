package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// pin settles which version each view in a new version's SQL stands for, from now on.
func pin(stored []view, request Request) ([]job.Pin, error) {
	query, err := plan.Parse(request.SQL)
	if err != nil {
		return nil, err
	}
	known := map[string]job.Definition{}
	var names []string
	for _, other := range stored {
		for _, definition := range other.definitions() {
			if known[definition.Name()] = definition; definition.Promoted {
				known[other.Name] = definition
			}
			if other.Name != request.Name {
				names = append(names, other.Name, definition.Name())
			}
		}
	}
	var pins []job.Pin
	for _, ref := range query.Refs() {
		if ref.Source != plan.Views {
			continue
		}
		inner, exists := known[ref.Table]
		beneath := inner.ViewsBeneath()
		switch zone := cmp.Or(inner.TimeZone, "UTC"); {
		case versionSuffix.ReplaceAllString(ref.Table, "") == request.Name:
			return nil, query.RefuseTable(ref, fmt.Sprintf("view %s would read itself, which is a cycle", request.Name),
				"copy that query into this one, or give this view another name")
		case !exists:
			cure := "make it with `datasponge view create`"
			if len(names) > 0 {
				cure = fmt.Sprintf("did you mean %s?", plan.Ref{Source: plan.Views, Table: plan.Nearest(ref.Table, names)})
			}
			return nil, query.RefuseTable(ref, "there is no view "+ref.String(), cure)
		case slices.Contains(beneath, request.Name):
			return nil, query.RefuseTable(ref, fmt.Sprintf("%s reads view %s, so this would be a cycle", ref, request.Name),
				"read the tables beneath it, or give this view another name")
		case inner.Processor == nil && !strings.EqualFold(zone, cmp.Or(request.TimeZone, "UTC")):
			return nil, query.RefuseTable(ref, fmt.Sprintf("%s runs in time zone %s, and this view in %s", ref, zone, cmp.Or(request.TimeZone, "UTC")),
				fmt.Sprintf("create this view with --time-zone %s, and use AT TIME ZONE where it needs another", zone))
		}
		inlined, err := inner.Inline()
		if err != nil {
			return nil, err
		}
		pins = append(pins, job.Pin{Name: ref.Table, View: inner.View, Number: inner.Number, ID: inner.ID, SQL: inlined.SQL, Beneath: beneath})
	}
	return pins, nil
}

// pinWarning says so if a pin is left behind by its view, which is the zero value once it is dropped.
func pinWarning(pin job.Pin, inner view) string {
	const cure = "create a version that reads views.%s_v%d to move on"
	switch exists := slices.ContainsFunc(inner.Versions, func(v job.Version) bool { return v.ID == pin.ID }); {
	case !exists:
		return fmt.Sprintf("it keeps the query of %s, which was dropped; create a version without it to move on", pin.Table())
	case inner.Promoted > pin.Number, inner.Promoted < pin.Number && pin.Name == pin.View:
		return fmt.Sprintf("it reads %s, but version %d is the promoted one; "+cure, pin.Table(), inner.Promoted, pin.View, inner.Promoted)
	}
	return ""
}

// describePins adds to a status the versions that it reads, and a warning for each that is out of date.
func (m *Manager) describePins(status *Status, pins []job.Pin) {
	for _, pin := range pins {
		if !slices.Contains(status.Reads, pin.Table()) {
			status.Reads = append(status.Reads, pin.Table())
		}
		inner, _ := m.views.Get(pin.View)
		if warning := pinWarning(pin, inner); warning != "" && !slices.Contains(status.Warnings, warning) {
			status.Warnings = append(slices.Clip(status.Warnings), warning)
		}
	}
}

// checkUnread refuses to drop a version that another view reads.
func (m *Manager) checkUnread(doomed []job.Definition) error {
	for _, stored := range m.views.All() {
		for _, reader := range stored.definitions() {
			for _, pin := range reader.Pins {
				if !slices.ContainsFunc(doomed, func(d job.Definition) bool { return d.ID == pin.ID }) {
					continue
				}
				command := "datasponge view drop " + reader.View
				if !reader.Promoted {
					command += fmt.Sprintf(" --version %d", reader.Number)
				}
				return streams.Refuse("views.%s reads %s; drop it first with `%s`", reader.Name(), pin.Table(), command)
			}
		}
	}
	return nil
}
