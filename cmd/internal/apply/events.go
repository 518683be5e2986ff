package apply

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// planStreams comes before the sources, whose first fetch may notify, and the views. No stream is pruned: nothing could bring its events back.
func (p *planner) planStreams(events *connectors.Events) {
	present, tables := map[string]connectors.StreamSettings{}, map[string]schemas.Table{}
	for _, status := range events.Streams.List() {
		present[status.Name], tables[status.Name] = status.Settings, connectors.StreamShape(status.Name)
	}
	wanted := map[string]*connectors.StreamSettings{}
	for name, inlet := range p.document.Inlets {
		wanted[cmp.Or(inlet.Stream, name)] = nil
	}
	for _, route := range p.document.Routes {
		for _, from := range route.From {
			if name, isStream := strings.CutPrefix(from, streams.EventsSource+"."); isStream && streams.CheckName("stream", name) == nil {
				wanted[name] = nil
			}
		}
	}
	for name, settings := range p.document.Streams {
		if err := settings.Check(name); err != nil {
			p.document.Blame("stream", name, err)
		}
		wanted[name] = &settings
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		stored, exists := present[name]
		settings := *cmp.Or(wanted[name], &stored)
		if tables[name] = connectors.StreamShape(name); exists && settings == stored {
			continue
		}
		p.add(actionFor(exists), "stream", name, []string{"keeps events for " + cmp.Or(settings.Retention, "ever")}, func(ctx context.Context) error {
			return events.Streams.Define(ctx, name, &settings)
		})
		if !exists {
			p.goal.Tables[streams.EventsSource], p.goal.Changing = tables, append(p.goal.Changing, streams.EventsSource)
		}
	}
}

func actionFor(exists bool) string { return map[bool]string{true: "update", false: "create"}[exists] }

// changedKeys is the detail of an update. It quotes no value, since a URL may hold a secret.
func changedKeys(exists bool, present, wanted any) []string {
	var sides [2]map[string]json.RawMessage
	for i, definition := range []any{present, wanted} {
		encoded, _ := json.Marshal(definition) // plain data always encodes
		_ = json.Unmarshal(encoded, &sides[i])
	}
	all := maps.Clone(sides[0])
	maps.Copy(all, sides[1])
	maps.DeleteFunc(all, func(key string, _ json.RawMessage) bool { return bytes.Equal(sides[0][key], sides[1][key]) })
	if !exists || len(all) == 0 {
		return nil
	}
	return []string{"changes " + strings.Join(slices.Sorted(maps.Keys(all)), ", ")}
}

// planChannels comes after the views. Routes go before inlets, so that they get all that those bring.
func (p *planner) planChannels(ctx context.Context, lake Lake) (steps []Step) {
	add := func(action, kind, name string, run func(context.Context) error, details ...string) {
		steps = append(steps, Step{Action: action, Kind: kind, Name: name, Details: details, run: func(ctx context.Context) ([]string, error) { return nil, run(ctx) }})
	}
	propose := func(kind, name string, exists bool, store func(context.Context) error, err error, details []string) {
		if errors.Is(err, connectors.ErrAdminOnly) {
			p.denials = append(p.denials, Denial{kind, name, err.Error()})
		}
		if err != nil {
			p.document.Blame(kind, name, err)
		} else if store != nil {
			add(actionFor(exists), kind, name, store, details...)
		}
	}
	prune := func(kind, name string, declared bool, remove func(context.Context, string) error) {
		if !declared && p.goal.Prune {
			add("remove", kind, name, func(ctx context.Context) error { return remove(ctx, name) })
		} else if !declared && !lake.Limited {
			p.note("%s %s is not in the file; --prune removes it", kind, name)
		}
	}
	routes, inlets := lake.Events.Routes, lake.Events.Inlets
	storedRoutes, storedInlets := routes.Declarations(), inlets.Declarations()
	for _, name := range slices.Sorted(maps.Keys(p.document.Routes)) {
		exists, store, err := routes.Propose(ctx, name, p.document.Routes[name], connectors.Proposer{MayBorrow: lake.MayBorrow, Coming: p.isComing})
		propose("route", name, exists, store, err, changedKeys(exists, storedRoutes[name], p.document.Routes[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.document.Inlets)) {
		exists, store, err := inlets.Propose(ctx, name, p.document.Inlets[name], lake.MayBorrow)
		propose("inlet", name, exists, store, err, changedKeys(exists, storedInlets[name], p.document.Inlets[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(storedInlets)) {
		_, declared := p.document.Inlets[name]
		prune("inlet", name, declared, inlets.Remove)
	}
	for _, name := range slices.Sorted(maps.Keys(storedRoutes)) {
		_, declared := p.document.Routes[name]
		prune("route", name, declared, routes.Remove)
	}
	return steps
}

// isComing reports whether the file brings what a route's name or pattern reads, or would but for an error of its own.
func (p *planner) isComing(name string) bool {
	source, table, _ := strings.Cut(name, ".")
	if source == streams.ViewsSource {
		return slices.Contains(p.document.FaultyViews, table) ||
			slices.ContainsFunc(p.document.Versions, func(version views.Declaration) bool { return version.Name == table && version.Publish })
	}
	tables, declared := p.goal.Tables[source]
	_, has := tables[table]
	return has || declared && strings.ContainsAny(table, "*?[") || slices.Contains(p.goal.FaultySources, source)
}
