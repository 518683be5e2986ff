// Package inlet takes messages from a channel into an event stream.
package inlet

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/eventstream"
	"github.com/data-sponge/datasponge/connectors/internal/relay"
	"github.com/data-sponge/datasponge/streams"
)

// A Declaration is what a user says of an inlet.
type Declaration struct {
	relay.Address
	Stream string `json:"stream,omitempty" doc:"The stream that gets its events; its own name by default"`
	Paused bool   `json:"paused,omitempty" doc:"Stops receiving"`
}

// A definition is a stored format.
type definition struct {
	Name string `json:"name"`
	// ID is new with each place, since a position means nothing at another.
	ID string `json:"id"`
	// Owner has the letters, and Revision is new at each change.
	Owner    string     `json:"owner"`
	Revision string     `json:"revision"`
	Link     relay.Link `json:"link"`
	Stream   string     `json:"stream"`
	Paused   bool       `json:"paused,omitempty"`
}

func (d definition) Identify() (name, revision string) { return d.Name, d.Revision }

// A Status is an inlet's definition, without its password, and its state.
type Status struct {
	Name    string `json:"name"`
	URL     string `json:"url" doc:"Without the password and the parameters"`
	Stream  string `json:"stream"`
	State   string `json:"state" doc:"starting, running, paused or held"`
	Letters int    `json:"letters" doc:"Messages that could not be read, and are set aside"`
	Fault   string `json:"fault,omitempty" doc:"The cause and the cure"`
}

type report struct {
	Revision string `json:"revision"`
	Fault    string `json:"fault,omitempty"`
}

// Inlets keeps a lake's inlets, and runs those that fall to this node.
type Inlets struct {
	links   *relay.Links
	streams *eventstream.Streams
	defined streams.Store[definition]
	board   streams.Board[report]
}

// New returns inlets that start with Run.
func New(links *relay.Links, into *eventstream.Streams) *Inlets {
	return &Inlets{links, into, streams.NewStore[definition](links.Lake, "inlet"), streams.NewBoard[report](links.Lake, "inlet")}
}

// Propose checks a declaration, and makes no connection. store is nil if the inlet is like that already.
// It returns once the inlet receives, and leaves nothing of a new one that cannot.
func (i *Inlets) Propose(ctx context.Context, name string, declared Declaration, mayBorrow bool) (exists bool, store func(context.Context) error, err error) {
	into := cmp.Or(declared.Stream, name)
	if err := cmp.Or(streams.CheckName("inlet", name), eventstream.CheckWritable(into)); err != nil {
		return false, nil, err
	}
	stored, exists, err := i.defined.Latest(ctx, name)
	if err != nil {
		return false, nil, err
	}
	next := definition{Name: name, ID: stored.ID, Owner: cmp.Or(stored.Owner, streams.NewID()), Revision: stored.Revision, Stream: into, Paused: declared.Paused}
	if next.Link, err = i.links.Resolve(ctx, declared.Address, stored.Link, true, mayBorrow); err != nil || next == stored {
		return exists, nil, err
	}
	if next.Revision = streams.NewID(); placeOf(next.Link) != placeOf(stored.Link) {
		next.ID = streams.NewID()
	}
	return exists, func(ctx context.Context) error { return i.store(ctx, next, stored) }, nil
}

// placeOf leaves out of a URL what says only how to get there.
func placeOf(link relay.Link) string {
	address, err := url.Parse(link.URL)
	if err != nil {
		return link.URL
	}
	query := address.Query()
	for _, name := range slices.Concat(channel.FileParameters, []string{"sasl", "brokers", "qos"}) {
		query.Del(name)
	}
	address.User, address.RawQuery = nil, query.Encode()
	return address.String()
}

// connectPatience is how long a new inlet may take to receive.
const connectPatience = 40 * time.Second

func (i *Inlets) store(ctx context.Context, next, stored definition) error {
	if err := i.streams.Define(ctx, next.Stream, nil); err != nil {
		return err
	}
	if err := relay.Replace(ctx, i.defined, "inlet", stored, &next); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	var last report
	if err := i.links.Lake.Await(waiting, func() (bool, error) {
		last, _ = i.board.Report(next.Name)
		return last.Revision == next.Revision, nil
	}); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("inlet %s is stored, and has not connected yet; see `datasponge status`", next.Name))
	}
	switch {
	case last.Fault == "":
		return nil
	case stored.Name == "":
		return cmp.Or(i.remove(ctx, next), streams.Refuse("inlet %s cannot receive: %s", next.Name, last.Fault))
	}
	return fmt.Errorf("inlet %s is changed, and held: %s", next.Name, last.Fault)
}

func (i *Inlets) find(name string) (definition, error) {
	stored, exists := i.defined.Get(name)
	if exists {
		return stored, nil
	}
	var names []string
	for _, other := range i.defined.All() {
		names = append(names, other.Name)
	}
	return stored, streams.Unknown("inlet", name, names, "`datasponge inlet list` shows them")
}

// SetPaused returns once the inlet has stopped, or receives again.
func (i *Inlets) SetPaused(ctx context.Context, name string, paused bool) error {
	stored, err := i.find(name)
	if err != nil || stored.Paused == paused {
		return err
	}
	next := stored
	next.Paused, next.Revision = paused, streams.NewID()
	return i.store(ctx, next, stored)
}

// Remove returns once the inlet has stopped. Its stream stays.
func (i *Inlets) Remove(ctx context.Context, name string) error {
	stored, err := i.find(name)
	if err != nil {
		return err
	}
	return i.remove(ctx, stored)
}

func (i *Inlets) remove(ctx context.Context, stored definition) error {
	if err := relay.Replace(ctx, i.defined, "inlet", stored, nil); err != nil {
		return err
	}
	return i.board.Forgotten(ctx, stored.Name)
}

// EachLetter is that of relay.Links, for the messages that an inlet has set aside.
func (i *Inlets) EachLetter(ctx context.Context, name string, ids []string, visit func(relay.Letter) (bool, error)) error {
	stored, err := i.find(name)
	if err != nil {
		return err
	}
	return i.links.EachLetter(ctx, stored.Owner, ids, visit)
}

// Declarations returns every inlet, with no password.
func (i *Inlets) Declarations() map[string]Declaration {
	all := map[string]Declaration{}
	for _, stored := range i.defined.All() {
		declared := Declaration{Address: stored.Link.Declared(), Paused: stored.Paused}
		if stored.Stream != stored.Name {
			declared.Stream = stored.Stream
		}
		all[stored.Name] = declared
	}
	return all
}

// List returns the status of every inlet.
func (i *Inlets) List() []Status {
	statuses := []Status{}
	for _, stored := range i.defined.All() {
		status := Status{Name: stored.Name, URL: stored.Link.Shown(), Stream: stored.Stream, State: "starting", Letters: i.links.Lake.Letters().Count(stored.Owner)}
		if last, _ := i.board.Report(stored.Name); stored.Paused {
			status.State = "paused"
		} else if last.Revision == stored.Revision {
			status.State, status.Fault = map[bool]string{true: "running", false: "held"}[last.Fault == ""], last.Fault
		}
		statuses = append(statuses, status)
	}
	return statuses
}
