package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// discover lists the source's tables, and takes up those that came, changed or went.
func (l *loop) discover(ctx context.Context, ticket streams.Ticket) error {
	started := time.Now()
	offered, err := l.Source.Tables(ctx)
	if err != nil {
		return err
	}
	took := time.Since(started)
	if err := l.checkTopics(ctx); err != nil {
		return err
	}
	if ticket < l.discovered {
		// The control topic was re-created, and what tables have served means nothing.
		return errStartOver
	}
	_, canPoll := l.Source.(contract.Poller)
	choices := l.Definition.Choose(offered, canPoll)
	l.discovered = ticket
	if err := l.dropMissing(ctx, choices); err != nil {
		return err
	}
	if err := l.registerChanged(ctx, choices); err != nil {
		return err
	}
	for _, choice := range choices {
		if t := l.tables[choice.Name]; t.codec != nil {
			l.adopt(t, choice)
		}
	}
	l.nextDiscovery = time.Now().Add(max(min(l.timing.Interval, time.Minute), time.Second, 20*took))
	return nil
}

// checkTopics starts over if a topic was deleted, since offsets and the producer's cache are then void.
func (l *loop) checkTopics(ctx context.Context) error {
	var topics []string
	for _, t := range l.tables {
		if t.codec != nil {
			topics = append(topics, t.state.Topic)
		}
	}
	epochs, err := l.Lake.Epochs(ctx, topics)
	if err != nil {
		return err
	}
	for _, t := range l.tables {
		if t.codec != nil && epochs[t.state.Topic] != t.state.Epoch {
			l.Lake.Logger().Warn("a ledger topic was deleted, and is filled again from its source", "topic", t.state.Topic)
			return errStartOver
		}
	}
	return nil
}

// dropMissing marks the tables that are no longer chosen. Their records stay in the ledger.
func (l *loop) dropMissing(ctx context.Context, choices []definition.Choice) error {
	chosen := make(map[string]bool, len(choices))
	for _, choice := range choices {
		chosen[choice.Name] = true
	}
	var gone []string
	for name, t := range l.tables {
		if !chosen[name] {
			gone = append(gone, name)
			if t.codec != nil {
				l.markStale(t)
				t.state.Dropped = true
			}
		}
	}
	for name, state := range l.writer.Last().Tables {
		if !chosen[name] && !state.Dropped && l.changed[name] == nil {
			state.Dropped, state.Consistent = true, false
			l.changed[name] = &state
			gone = append(gone, name)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	err := l.commit(ctx)
	for _, name := range gone {
		delete(l.tables, name)
	}
	return err
}

type registration struct {
	table  *table
	choice definition.Choice
	codec  *schemas.Codec
	topic  streams.TableState
	broke  string
	err    error
}

// registerChanged gives each new or reshaped table its topic and its schemas.
func (l *loop) registerChanged(ctx context.Context, choices []definition.Choice) error {
	var registrations []*registration
	for _, choice := range choices {
		t := l.tables[choice.Name]
		if t == nil {
			t = &table{Choice: choice}
			l.tables[choice.Name] = t
		}
		if t.codec == nil && l.isDue(t, time.Now()) || t.codec != nil && !t.codec.Table().Equal(choice.Table.Table) {
			registrations = append(registrations, &registration{table: t, choice: choice})
		}
	}
	if len(registrations) == 0 {
		return nil
	}
	// Each table starts again from the last checkpoint, which must then have all its records.
	if err := l.commit(ctx); err != nil {
		return err
	}
	workers, workCtx := errgroup.WithContext(ctx)
	workers.SetLimit(8)
	for _, r := range registrations {
		workers.Go(func() error {
			if r.topic, r.err = l.Lake.EnsureTable(workCtx, r.choice.Table.Table); r.err == nil {
				r.codec, r.broke, r.err = l.Lake.Registry().Register(workCtx, r.topic.Topic, r.choice.Table.Table)
			}
			if r.err == nil {
				return nil
			}
			// A server that is away is the whole source's fault, and need not be asked for each table.
			return errors.Join(l.Lake.Ping(workCtx), l.Lake.Registry().Ping(workCtx))
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	for _, r := range registrations {
		l.registered(r)
	}
	return nil
}

func (l *loop) registered(r *registration) {
	t := r.table
	if r.err != nil {
		if t.codec != nil {
			l.markStale(t)
		}
		t.codec = nil
		l.hold(t, l.discovered, r.err)
		return
	}
	last := l.writer.Last().Tables[t.Name]
	t.codec, t.state, t.progress, t.fault = r.codec, r.topic, progress{}, nil
	if last.Topic == r.topic.Topic && last.Epoch == r.topic.Epoch {
		t.state = last
		_ = json.Unmarshal(last.Progress, &t.progress)
	} else {
		t.rows = nil
	}
	if r.broke != "" {
		t.progress.Break = fmt.Sprintf("on %s the schema changed in a way that may break consumers of %s: %s", time.Now().UTC().Format(time.DateOnly), r.topic.Topic, r.broke)
	}
	if t.state.Dropped || t.state.KeySchema != r.codec.KeyID() || t.state.ValueSchema != r.codec.ValueID() {
		t.state.Dropped, t.state.KeySchema, t.state.ValueSchema = false, r.codec.KeyID(), r.codec.ValueID()
		t.progress.Cursor = nil
		l.markStale(t)
	}
}

// adopt takes up what else may have changed about a registered table.
func (l *loop) adopt(t *table, choice definition.Choice) {
	t.Choice = choice
	follows := fmt.Sprintf("%s %q %q", choice.Mode, choice.Stamp, choice.Counter)
	resyncs := l.Definition.Resyncs[""] + l.Definition.Resyncs[t.Name]
	noted := &t.progress
	if noted.Owner == l.Definition.ID && noted.Version == choice.Table.Version && noted.Follows == follows && noted.Resyncs == resyncs {
		return
	}
	if noted.Resyncs < resyncs {
		noted.Break = ""
	}
	noted.Owner, noted.Version, noted.Follows, noted.Resyncs, noted.Cursor = l.Definition.ID, choice.Table.Version, follows, resyncs, nil
	l.markStale(t)
}
