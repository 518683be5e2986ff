package streams

import (
	"time"

	"github.com/data-sponge/datasponge/streams/internal/archive"
)

// The stages of a restore. Each can be run again.
const (
	restoreFilling  = "filling"
	restoreDefining = "defining"
	restoreDone     = "done"
)

// A restoration is what a lake stores of the restore that made it.
type restoration struct {
	Stage string    `json:"stage"`
	From  string    `json:"from"`
	Until time.Time `json:"until,omitzero"`
	// Archive is the id of the first lake that wrote it.
	Archive string `json:"archive"`
	// Manifest is the last one that it reads, however the archive grows meanwhile.
	Manifest int64          `json:"manifest"`
	Origin   archive.Origin `json:"origin"`
	// Topics are those that the restore may have written to.
	Topics []string `json:"topics,omitempty"`
	// A lake that goes on with the same archive takes the place of those that wrote it: their warehouse, and their slots' names.
	Predecessors []string `json:"predecessors,omitempty"`
	Slots        string   `json:"slots,omitempty"`
}

const restorationKind, restorationName = "restore", "last"

func (l *Lake) restoration() restoration {
	stored, _ := NewStore[restoration](l, restorationKind).Get(restorationName)
	return stored
}

// origin is zero until a restore has filled the ledger.
func (l *Lake) origin() archive.Origin {
	if restored := l.restoration(); restored.Stage != restoreFilling {
		return restored.Origin
	}
	return archive.Origin{}
}

// Predecessors returns the ids of the lakes whose place this one took in a restore.
func (l *Lake) Predecessors() []string { return l.restoration().Predecessors }

// Restoring reports whether a restore has begun and not finished, so that definitions may still be missing.
func (l *Lake) Restoring() bool {
	stage := l.restoration().Stage
	return stage != "" && stage != restoreDone
}

// RestoredEnds returns where the restore that made a table's topic left it, or nil if none did.
func (l *Lake) RestoredEnds(source, name string, table TableState) []int64 {
	if restored := l.origin().Tables[source][name]; restored.Epoch == table.Epoch {
		return restored.Ends
	}
	return nil
}
