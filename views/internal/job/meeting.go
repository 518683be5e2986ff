package job

import "github.com/data-sponge/datasponge/streams"

// Consistent reports whether a checkpoint is a consistent point of all its tables.
func Consistent(checkpoint streams.Checkpoint) bool {
	for _, table := range checkpoint.Tables {
		if !table.Consistent {
			return false
		}
	}
	return true
}
