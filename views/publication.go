package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/event"
	"github.com/data-sponge/datasponge/views/internal/job"
	"github.com/data-sponge/datasponge/views/internal/publish"
)

// Events says where a view's domain events go, and what they look like.
type Events = event.Events

// A Publication says how a view's changes go to Kafka. It is the view's, whichever version is promoted.
type Publication struct {
	Publish        bool    `json:"publish,omitempty" doc:"Makes the promoted version's changes the ledger table views.<name>"`
	PerTransaction bool    `json:"per_transaction,omitempty" doc:"Publishes each transaction of a log-captured source by itself, which is slower"`
	Events         *Events `json:"events,omitempty" doc:"Sends domain events too"`
}

// Publishing is the state of a view's publishing.
type Publishing struct {
	State string `json:"state" doc:"starting, comparing, running, paused or held"`
	Topic string `json:"topic,omitempty"`
	Fault string `json:"fault,omitempty" doc:"The cause and the cure"`
}

func (p Publication) isWanted() bool { return p != Publication{} }

func publicationOf(stored publish.Publication) Publication {
	return Publication{Publish: true, PerTransaction: stored.PerTransaction, Events: stored.Events}
}

// into returns what is stored, made as p says. It keeps its first key, on which the versions with none rely, and has a new revision only if that changes anything.
func (p Publication) into(stored publish.Publication, view string, key []string) publish.Publication {
	next := stored
	if next.View, next.PerTransaction, next.Events = view, p.PerTransaction, p.Events; len(stored.Key) == 0 {
		next.Key = key
	}
	if !sameJSON(next, stored) {
		next.Revision = streams.NewID()
	}
	return next
}

// over returns p, with what it does not mention as it is stored.
func (p Publication) over(stored publish.Publication) Publication {
	return Publication{Publish: true, PerTransaction: p.PerTransaction || stored.PerTransaction, Events: p.Events.Over(stored.Events)}
}

type keyRightKey struct{}

// WithoutKeys keeps the calls of Create and Propose that are given the context from choosing a key of the server's, or from doing without one.
func WithoutKeys(ctx context.Context) context.Context {
	return context.WithValue(ctx, keyRightKey{}, false)
}

// checkEvents refuses events that cannot be sent, or that the caller may not have in place of the stored ones.
func (m *Manager) checkEvents(ctx context.Context, wanted, stored *Events) error {
	if wanted == nil || sameJSON(wanted, stored) {
		return nil
	}
	stored = cmp.Or(stored, &Events{})
	if scopeOf(ctx).limited() && wanted.Topic != stored.Topic {
		return outOfScope{streams.Refuse("a token that is limited to names may not choose a topic for events; use another")}
	}
	if ctx.Value(keyRightKey{}) != nil && !reflect.DeepEqual(wanted.Encryption, stored.Encryption) {
		return outOfScope{streams.Refuse("only an admin may change how events are encrypted")}
	}
	return wanted.Check(ctx, m.lake)
}

// checkKey refuses a version that could not be published, if it were the promoted one.
func (m *Manager) checkKey(ctx context.Context, d job.Definition, publication publish.Publication) error {
	planned, _, err := m.plan(ctx, d)
	if err == nil {
		err = planned.CheckKey(d.KeyUnder(publication))
	}
	if err != nil {
		return fmt.Errorf("views.%s cannot be published: %w", d.Name(), refused(err))
	}
	return nil
}

func (m *Manager) storePublication(ctx context.Context, name string, key []string, wanted func(publish.Publication) Publication) error {
	return m.publications.Update(ctx, name, func(present *publish.Publication) (*publish.Publication, error) {
		if _, exists := m.views.Get(name); !exists {
			return nil, streams.Refuse("another command dropped view %s meanwhile", name)
		}
		stored := *cmp.Or(present, &publish.Publication{})
		return new(wanted(stored).into(stored, name, key)), nil
	})
}

// Unpublish stops a view's publishing and its events. Its ledger topic stays unless purge is set, and the events' topic always does.
func (m *Manager) Unpublish(ctx context.Context, name string, purge bool) error {
	source, _ := streams.PublishedAs(name)
	if err := streams.CheckName("view", name); err != nil {
		return err
	}
	if err := m.forgetPublication(ctx, name); err != nil || !purge {
		return err
	}
	// A new writer fences the job, which has yet to hear, and will not start another.
	writer, err := m.lake.NewWriter(ctx, source)
	if err != nil {
		return err
	}
	writer.Close()
	return m.lake.Purge(ctx, source)
}

// stopPatience is how long a change waits to hear that the job has taken it up. It holds either way.
const stopPatience = 10 * time.Second

func (m *Manager) forgetPublication(ctx context.Context, name string) error {
	err := m.publications.Update(ctx, name, func(*publish.Publication) (*publish.Publication, error) { return nil, nil })
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	_ = m.lake.Await(waiting, func() (bool, error) {
		report, _ := m.board.Report(versionName(name, m.orPromoted(name, 0)))
		return report.Publication == "", nil
	})
	return ctx.Err()
}

// Published returns a published view's table, and what stands for its source in checkpoints and in the archive.
func (m *Manager) Published(ctx context.Context, name string) (source string, table streams.TableState, err error) {
	source, _ = streams.PublishedAs(name)
	if _, err := m.find(name, 0); err != nil {
		return source, table, err
	}
	if _, published := m.publications.Get(name); !published {
		return source, table, streams.Refuse("view %s is not published; create it again with --key COLUMNS --publish", name)
	}
	history := m.lake.History(source)
	if err := history.Sync(ctx); err != nil {
		return source, table, err
	}
	// It may only just have been defined.
	waiting, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	err = m.lake.Await(waiting, func() (found bool, _ error) {
		table, found = history.Newest().Tables[name]
		return found, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("view %s has no topic yet; `datasponge status` says why", name)
	}
	return source, table, err
}

// describePublishing needs the status to have its state.
func (m *Manager) describePublishing(status *Status, d job.Definition) {
	stored, published := m.publications.Get(d.View)
	if !published || !d.Promoted {
		return
	}
	source, _ := streams.PublishedAs(d.View)
	status.Publication, status.Publishing = publicationOf(stored), &Publishing{State: publish.Starting, Topic: m.lake.History(source).Newest().Tables[d.View].Topic}
	if d.Object == nil {
		status.Key = d.KeyUnder(stored)
	}
	report, _ := m.board.Report(d.Name())
	switch {
	case status.State == job.Paused || status.State == job.Held && report.Publishing.State == "":
		status.Publishing.State = status.State
	case report.ID == d.ID && report.Publication == stored.Revision && report.Publishing.State != "":
		status.Publishing.State, status.Publishing.Fault = report.Publishing.State, report.Publishing.Fault
		if warning := report.Publishing.Warning; warning != "" {
			status.Warnings = append(slices.Clip(status.Warnings), warning)
		}
	}
}
