package checkpoint

import (
	"strings"
)

// A Replay goes through a checkpoint topic's records, and holds only the newest state.
type Replay struct {
	Checkpoint
	// Changed names the tables that differ from the whole checkpoint before this one.
	Changed []string

	tableNumbers int64
	wasWhole     bool
}

// NewReplay starts after a checkpoint with those tables, which it keeps, or at the topic's start for nil.
func NewReplay(tables map[string]Table) *Replay {
	r := &Replay{Checkpoint: Checkpoint{Tables: tables}}
	if tables == nil {
		r.Tables = map[string]Table{}
	}
	for _, table := range tables {
		r.tableNumbers += table.Number
	}
	return r
}

// Apply takes the next record, and reports whether it ends a checkpoint that compaction has left whole.
func (r *Replay) Apply(key, value []byte) (whole bool, err error) {
	if r.wasWhole {
		r.Changed, r.wasWhole = nil, false
	}
	if name, isTable := strings.CutPrefix(string(key), tableKeys); isTable {
		var stored storedTable
		if err := decode(key, value, &stored); err != nil {
			return false, err
		}
		r.tableNumbers += stored.Number - r.Tables[name].Number
		r.Tables[name], r.Changed = stored.Table, append(r.Changed, name)
		return false, nil
	}
	var head storedHead
	if err := decode(key, value, &head); err != nil || head.TableNumbers != r.tableNumbers {
		return false, err
	}
	head.Tables = r.Tables
	r.Checkpoint, r.wasWhole = head.Checkpoint, true
	return true, nil
}
