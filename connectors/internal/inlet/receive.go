package inlet

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/eventstream"
	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/streams"
)

// Run receives for every inlet until ctx ends.
func (i *Inlets) Run(ctx context.Context) {
	streams.Supervise(ctx, i.links.Lake, func() map[string]definition {
		byName := map[string]definition{}
		for _, stored := range i.defined.All() {
			byName[stored.Name] = stored
		}
		return byName
	}, i.work, i.cleanUp)
}

func (i *Inlets) work(ctx context.Context, d definition) {
	i.board.Work(ctx, d.Name, func(ctx context.Context, reporter *streams.Reporter[report]) error {
		if d.Paused {
			reporter.Report(report{Revision: d.Revision})
			<-ctx.Done()
			return ctx.Err()
		}
		c, config, err := i.links.Open(ctx, d.Link, d.ID, true)
		if err != nil {
			return err
		}
		in := &inbox{Inlets: i, definition: d, reporter: reporter}
		if err := i.links.Lake.Bookmark(ctx, d.ID, &in.position); err != nil {
			return err
		}
		defer i.links.SaveAtEnd(ctx)
		return cmp.Or(c.Receive(ctx, config, in), errors.New("the other side has closed the connection"))
	}, func(err error) report { return report{d.Revision, err.Error()} })
}

func (i *Inlets) cleanUp(ctx context.Context, d definition) {
	defined := func() bool { _, exists := i.defined.Get(d.Name); return exists }
	err := i.board.Retire(ctx, d.Name, defined, func() error {
		i.links.Mark(d.ID, nil)
		return i.links.Forget(ctx, d.Owner)
	})
	if err != nil && ctx.Err() == nil {
		i.links.Lake.Logger().Warn("cannot clean up after a removed inlet", "inlet", d.Name, "error", err)
	}
}

// An inbox is one connection's.
type inbox struct {
	*Inlets
	definition
	reporter *streams.Reporter[report]
	// position is the stored one, or the first that was taken.
	position string
}

func (in *inbox) Position() string { return in.position }

func (in *inbox) Ready() { in.reporter.Report(report{Revision: in.Revision}) }

func (in *inbox) Take(ctx context.Context, messages []channel.Inbound, position string) error {
	var batch eventstream.Batch
	for _, message := range messages {
		if message.Fault == nil {
			batch.Add(&message.Event)
		} else if err := in.links.Post(ctx, in.Owner, relay.Letter{Cause: message.Fault.Error(), Body: message.Raw}); err != nil {
			return err
		}
	}
	err := in.streams.Accept(ctx, in.Stream, &batch)
	for errors.Is(err, eventstream.ErrBacklog) && clock.Sleep(ctx, time.Second) {
		err = in.streams.Accept(ctx, in.Stream, &batch)
	}
	if err != nil || position == "" {
		return err
	}
	if in.links.Mark(in.ID, position); in.position != "" {
		return nil
	}
	// With no stored position, a restart would begin at the end, and pass over messages.
	in.position = position
	return in.links.Save(ctx)
}
