package streams

// A Happening is something that the lake itself has done or found.
type Happening struct {
	// Type is such as "view.held".
	Type, Subject string
	Data          map[string]any
}

// Notify passes a happening to the function that Notifications was given, which must not block.
func (l *Lake) Notify(happening Happening) {
	if tell := l.notify.Load(); tell != nil {
		(*tell)(happening)
	}
}

// Notifications says where this node's happenings go.
func (l *Lake) Notifications(tell func(Happening)) { l.notify.Store(&tell) }
