package relay

import (
	"cmp"
	"context"

	"github.com/data-sponge/datasponge/streams"
)

// A Definition is a route or an inlet as it is stored.
type Definition interface {
	// Identify returns its name, and a revision that is new at each change.
	Identify() (name, revision string)
}

// Replace stores next, unless another command has changed the definition since stored was read.
// A zero stored stands for none, as does a nil next. kind is for messages.
func Replace[D Definition](ctx context.Context, defined streams.Store[D], kind string, stored D, next *D) error {
	name, _ := (*cmp.Or(next, &stored)).Identify()
	_, expected := stored.Identify()
	return defined.Update(ctx, name, func(present *D) (*D, error) {
		if _, found := (*cmp.Or(present, new(D))).Identify(); found != expected {
			return nil, streams.Refuse("another command changed %s %s meanwhile; try again", kind, name)
		}
		return next, nil
	})
}
