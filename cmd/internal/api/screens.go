package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/screen"
	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// readingTimeout is for all of a screen's tiles, so that a warehouse which hangs shows as a fault.
const readingTimeout = 10 * time.Second

// A ListedScreen names a screen.
type ListedScreen struct {
	Name  string   `json:"name"`
	Title string   `json:"title"`
	Views []string `json:"views" doc:"Those that a token must cover to see it"`
}

// A ShownScreen is a screen at one moment.
type ShownScreen struct {
	ListedScreen
	Subtitle string      `json:"subtitle,omitempty"`
	Tiles    []ShownTile `json:"tiles"`
}

// A ShownTile has either points or a fault.
type ShownTile struct {
	screen.Tile
	Points []screen.Point `json:"points"`
	Stale  string         `json:"stale,omitempty" doc:"Why the points may be out of date"`
	Fault  string         `json:"fault,omitempty" doc:"The cause and the cure"`
}

type screenName struct {
	Name string `path:"name"`
}

func (s *Service) screens() screen.Screens { return screen.Of(s.Lake, s.Views) }

func (s *Service) screenRoutes(routes huma.API) {
	route(routes, readerLooks, "list-screens", "GET /screens", "List the screens whose views the token covers", func(ctx context.Context, _ *struct{}) ([]ListedScreen, error) {
		listed, all := []ListedScreen{}, s.visibleScreens(ctx)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			listed = append(listed, ListedScreen{name, all[name].Title, all[name].Views()})
		}
		return listed, nil
	})
	route(routes, readerLooks, "show-screen", "GET /screens/{name}", "Read a screen's tiles, and tell which are stale", s.showScreen)
	route(routes, editorEdits, "remove-screen", "DELETE /screens/{name}", "Forget a screen", func(ctx context.Context, in *UnscopedName) (Done, error) {
		return Done{true}, s.screens().Remove(ctx, in.Name)
	})
}

func (s *Service) visibleScreens(ctx context.Context) map[string]screen.Screen {
	all, caller := s.screens().All(), access.CallerOf(ctx)
	maps.DeleteFunc(all, func(_ string, one screen.Screen) bool {
		return slices.ContainsFunc(one.Views(), func(view string) bool { return !caller.HasView(view) })
	})
	return all
}

// refuseShown refuses to remove a view that a screen shows.
func (s *Service) refuseShown(ctx context.Context, view string) error {
	all, caller := s.screens().All(), access.CallerOf(ctx)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case !slices.Contains(all[name].Views(), view):
		case caller.Limited():
			return caller.Forbid("views.%s is shown on a screen, which token %s cannot change", view, caller.Name)
		default:
			return streams.Refuse("screen %s shows views.%s; take its tiles out of datasponge.yaml and apply that, or run `datasponge screen remove %[1]s`", name, view)
		}
	}
	return nil
}

func (s *Service) showScreen(ctx context.Context, in *screenName) (ShownScreen, error) {
	all, caller := s.visibleScreens(ctx), access.CallerOf(ctx)
	defined, exists := all[in.Name]
	if !exists && caller.Limited() {
		return ShownScreen{}, caller.Forbid("token %s covers no screen %.80q; it must cover every view that the screen shows", caller.Name, in.Name)
	} else if !exists {
		return ShownScreen{}, screen.Unknown(in.Name, slices.Sorted(maps.Keys(all)))
	}
	ctx, cancel := context.WithTimeout(ctx, readingTimeout)
	defer cancel()
	// Without Kafka the reports stand still, and say that all is well.
	ledger := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		ledger <- s.Lake.Ping(ctx)
	}()
	shown := ShownScreen{ListedScreen: ListedScreen{in.Name, defined.Title, defined.Views()}, Subtitle: defined.Subtitle}
	sources := s.Sources.List()
	unreached := 0
	for _, tile := range defined.Tiles {
		points, view, err := s.readTile(ctx, tile)
		if errors.Is(ctx.Err(), context.Canceled) {
			return ShownScreen{}, ctx.Err()
		} else if err != nil {
			if !errors.As(err, new(*streams.Refusal)) {
				unreached++
			}
			shown.Tiles = append(shown.Tiles, ShownTile{Tile: tile, Points: []screen.Point{}, Fault: tileFault(caller, tile, err)})
			continue
		}
		view = s.withStaleness([]views.Status{view})[0]
		shown.Tiles = append(shown.Tiles, ShownTile{Tile: tile, Points: points, Stale: whyStale(view, sources, defined.Patience(), time.Now())})
	}
	// A display then keeps its last figures, and marks them as stale.
	if unreached == len(defined.Tiles) {
		return ShownScreen{}, errors.New(shown.Tiles[0].Fault)
	}
	if <-ledger != nil {
		for i := range shown.Tiles {
			shown.Tiles[i].Stale = cmp.Or(shown.Tiles[i].Stale, "the ledger does not answer")
		}
	}
	return shown, nil
}

// readTile takes half of the time that is left at most, so that a view which hangs leaves some for the others.
func (s *Service) readTile(ctx context.Context, tile screen.Tile) ([]screen.Point, views.Status, error) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	points, view, err := s.screens().Read(scoped(s.inLane(ctx)), tile)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("views.%s took too long to read; check `datasponge status`, and give a large view an index on the tile's order", tile.View)
	}
	return points, view, err
}

// tileFault keeps a server's address and other views' names from a display in a public place.
func tileFault(caller access.Caller, tile screen.Tile, err error) string {
	if caller.Limited() {
		return "views." + tile.View + " cannot be read; open this screen with a token that has no limits to see why"
	}
	return err.Error()
}

// whyStale is empty for a view that is within patience of its sources.
func whyStale(view views.Status, sources []connectors.Status, patience time.Duration, now time.Time) string {
	lag := time.Duration(view.LagSeconds * float64(time.Second))
	switch {
	case view.State == "stale":
		return "its source has stopped"
	case view.State == "paused" || view.State == "held":
		return "its view is " + view.State
	case lag > patience:
		return fmt.Sprintf("its view is %s behind", lag.Round(time.Second))
	}
	for _, source := range sources {
		// The options were checked when they were stored.
		timing, _ := source.Options.Timing()
		for _, table := range source.Tables {
			due := table.CurrentAt.Add(timing.Interval)
			if table.LastRun != nil {
				due = table.NextRun
			}
			if slices.Contains(view.Inputs[source.Name], table.Name) && !due.IsZero() && !table.CurrentAt.IsZero() && now.Sub(due) > patience {
				return fmt.Sprintf("its source was last read %s ago", now.Sub(table.CurrentAt).Round(time.Second))
			}
		}
	}
	return ""
}
