package streams

// EventsSource takes the place of a source in the name of an event stream, events.<name>.
const EventsSource = "events"

const streamKeys = "stream/"

// HasEvents reports whether the lake has an event stream.
func (l *Lake) HasEvents() bool { return len(l.definitions.under(streamKeys)) > 0 }

// EventInbox returns the shelf on which events wait for their stream's ledger.
func (l *Lake) EventInbox() Shelf { return Shelf{l, l.names.EventInbox(), 0, 1} }
