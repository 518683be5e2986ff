package screen

import (
	"context"
	"maps"
	"slices"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// Screens are a lake's screens.
type Screens struct {
	store streams.Store[stored]
	views *views.Manager
}

type stored struct {
	Name string `json:"name"`
	Screen
}

// Of returns those of a lake.
func Of(lake *streams.Lake, views *views.Manager) Screens {
	return Screens{streams.NewStore[stored](lake, "screen"), views}
}

// All returns the definitions by name.
func (s Screens) All() map[string]Screen {
	all := map[string]Screen{}
	for _, one := range s.store.All() {
		all[one.Name] = one.Screen
	}
	return all
}

// Set makes a screen, or replaces the one of its name.
func (s Screens) Set(ctx context.Context, name string, screen Screen) error {
	return s.store.Update(ctx, name, func(*stored) (*stored, error) { return &stored{name, screen}, nil })
}

// Remove forgets a screen.
func (s Screens) Remove(ctx context.Context, name string) error {
	return s.store.Update(ctx, name, func(present *stored) (*stored, error) {
		if present == nil {
			return nil, Unknown(name, slices.Sorted(maps.Keys(s.All())))
		}
		return nil, nil
	})
}

// Unknown is the refusal of a name that is none of the known.
func Unknown(name string, known []string) error {
	return streams.Unknown("screen", name, known, "define it under screens in datasponge.yaml, and run `datasponge apply`")
}
