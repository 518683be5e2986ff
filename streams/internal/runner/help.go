package runner

import (
	"context"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/clock"
)

// helpPatience is how long a node gives the coordinator to take up what it has itself found out of date.
const helpPatience = 500 * time.Millisecond

// follow finds the generation that the coordinator, on another node, has begun for this plan.
func (r *run) follow(ctx context.Context) (err error) {
	if err := r.register(ctx); err != nil {
		return err
	}
	if r.generation, err = r.announced(); err != nil {
		return err
	}
	// The coordinator will start afresh for whatever is in the way. Joining would write over a rewind that it has yet to see.
	if reason, err := r.resume(ctx); err != nil || reason == "" {
		return err
	}
	if !clock.Sleep(ctx, helpPatience) {
		return ctx.Err()
	}
	return errReplan
}

func (r *run) announced() (found generation, err error) {
	if position := r.Own.Newest().Position; position != "" {
		err = formats.Read("its state", []byte(position), &found)
	}
	return found, err
}

// awaitReplan returns once an input is no longer as planned, or the coordinator has left the generation.
func (r *run) awaitReplan(ctx context.Context) error {
	for clock.Sleep(ctx, helpPatience) {
		for _, in := range r.inputs {
			if _, err := in.newest(); err != nil {
				return err
			}
		}
		if found, err := r.announced(); err != nil {
			return err
		} else if found.ID != r.ID {
			return errReplan
		}
	}
	return ctx.Err()
}
