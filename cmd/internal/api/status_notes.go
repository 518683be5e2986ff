package api

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/data-sponge/datasponge/streams"
)

// Faults lists each fault, with what has it.
func (s Status) Faults() []string {
	var faults []string
	add := func(subject, fault string) {
		if fault != "" {
			faults = append(faults, subject+": "+fault)
		}
	}
	for _, server := range s.Servers {
		add(server.Name, server.Fault)
	}
	for _, source := range s.Sources {
		add("source "+source.Name, source.Fault)
		for _, table := range source.Tables {
			add("table "+source.Name+"."+table.Name, table.Fault)
		}
	}
	for _, view := range s.Views {
		if add(view.Table, view.Fault); view.Publishing != nil {
			add("the publishing of views."+view.Name, view.Publishing.Fault)
		}
	}
	if len(s.Streams) > 0 {
		// One job keeps them all.
		add("the event streams", s.Streams[0].Fault)
	}
	for _, inlet := range s.Inlets {
		add("inlet "+inlet.Name, inlet.Fault)
	}
	for _, route := range s.Routes {
		add("route "+route.Name, route.Fault)
	}
	add("archive", s.Archive.Fault)
	for _, check := range s.Verified {
		if check.State == streams.CheckDiffers {
			add(check.Subject, describeDifferences(check))
		}
	}
	return faults
}

// AllWarnings lists each warning, with what has it.
func (s Status) AllWarnings() []string {
	notes := slices.Clone(s.Warnings)
	for _, warning := range append(slices.Clip(s.Archive.Gaps), s.Archive.Warning) {
		if warning != "" {
			notes = append(notes, warning)
		}
	}
	for _, node := range s.Nodes {
		for _, warning := range node.Warnings {
			notes = append(notes, fmt.Sprintf("node %s: %s", node.Name, warning))
		}
		for _, job := range slices.Sorted(maps.Keys(node.Troubles)) {
			notes = append(notes, fmt.Sprintf("node %s cannot help with %s: %s", node.Name, job, node.Troubles[job]))
		}
	}
	for _, source := range s.Sources {
		for _, warning := range source.Warnings {
			notes = append(notes, fmt.Sprintf("source %s: %s", source.Name, warning))
		}
		for _, table := range source.Tables {
			if table.Warning != "" {
				notes = append(notes, fmt.Sprintf("table %s.%s: %s", source.Name, table.Name, table.Warning))
			}
		}
	}
	for _, view := range s.Views {
		for _, warning := range view.Warnings {
			notes = append(notes, fmt.Sprintf("%s: %s", view.Table, warning))
		}
	}
	for _, stream := range s.Streams {
		if stream.Warning != "" {
			notes = append(notes, fmt.Sprintf("stream %s: %s", stream.Name, stream.Warning))
		}
	}
	for _, inlet := range s.Inlets {
		if inlet.Letters > 0 {
			notes = append(notes, fmt.Sprintf("inlet %s has set aside %s; see `datasponge inlet letters %[1]s`", inlet.Name, english.Plural(inlet.Letters, "message", "")))
		}
	}
	for _, route := range s.Routes {
		if route.Warning != "" {
			notes = append(notes, fmt.Sprintf("route %s: %s", route.Name, route.Warning))
		}
		if route.Letters > 0 {
			notes = append(notes, fmt.Sprintf("route %s has %s; see `datasponge route letters %[1]s`", route.Name, english.Plural(route.Letters, "dead letter", "")))
		}
	}
	for _, check := range s.Verified {
		if check.Fault != "" {
			notes = append(notes, fmt.Sprintf("the last verify of %s failed: %s", check.Subject, check.Fault))
		}
	}
	return notes
}
