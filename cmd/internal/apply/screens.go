package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/data-sponge/datasponge/cmd/internal/screen"
	"github.com/data-sponge/datasponge/streams"
)

// planScreens comes after the views that they show.
func (p *planner) planScreens(lake Lake) (steps []Step) {
	known, stored := slices.Clone(p.document.FaultyViews), lake.Screens.All()
	for _, version := range p.document.Versions {
		known = append(known, version.Name)
	}
	for _, version := range lake.Views.List() {
		// A Go processor has no SQL, and no file prunes it.
		if !p.goal.Prune || version.SQL == "" {
			known = append(known, version.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.document.Screens)) {
		wanted := p.document.Screens[name]
		for i, tile := range wanted.Tiles {
			if !slices.Contains(known, tile.View) {
				p.document.BlameScreen(name, screen.Fault{Path: []string{"tiles", strconv.Itoa(i), "view"}, Message: streams.Unknown("view", tile.View, known, "define it in this file").Error()})
			}
			if len(tile.Where) == 0 {
				wanted.Tiles[i].Where = nil // as it is stored
			}
		}
		if present, exists := stored[name]; !reflect.DeepEqual(present, wanted) {
			steps = append(steps, Step{Action: actionFor(exists), Kind: "screen", Name: name, Details: changedKeys(exists, present, wanted), run: func(ctx context.Context) ([]string, error) {
				return tryTiles(ctx, lake.Screens, name, wanted), lake.Screens.Set(ctx, name, wanted)
			}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		switch _, declared := p.document.Screens[name]; {
		case declared || lake.Limited:
		case p.goal.Prune:
			steps = append(steps, Step{Action: "remove", Kind: "screen", Name: name, run: func(ctx context.Context) ([]string, error) { return nil, lake.Screens.Remove(ctx, name) }})
		default:
			p.note("screen %s is not in the file; --prune removes it", name)
		}
	}
	return steps
}

// tryTiles warns of a wrong column or filter. Of a view that has no rows yet, only the screen itself can tell.
func tryTiles(ctx context.Context, screens screen.Screens, name string, wanted screen.Screen) (warnings []string) {
	for _, tile := range wanted.Tiles {
		if _, _, err := screens.Read(ctx, tile); errors.As(err, new(*streams.Refusal)) {
			warnings = append(warnings, fmt.Sprintf("screen %s cannot show its tile %q: %s", name, tile.Title, err))
		}
	}
	return warnings
}
