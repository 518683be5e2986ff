package lakefile

import (
	"cmp"

	"github.com/data-sponge/datasponge/cmd/internal/screen"
)

func (d *Document) readScreen(what string, written screen.Screen, s *spot) screen.Screen {
	if !s.faulty {
		for _, fault := range written.Faults() {
			d.reportBelow(s, what, fault)
		}
	}
	return written
}

// BlameScreen reports a fault that only the lake could find.
func (d *Document) BlameScreen(name string, fault screen.Fault) {
	d.reportBelow(d.root.part("screens").part(name), "screen "+name, fault)
}

// reportBelow points as far along a fault's path as the file goes.
func (d *Document) reportBelow(s *spot, what string, fault screen.Fault) {
	for _, key := range fault.Path {
		s = cmp.Or(s.part(key), s)
	}
	d.report(s.start(), "%s: %s", what, fault.Message)
}
