package streams

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/data-sponge/datasponge/streams/internal/failsafe"
)

// Failsafe wraps the files of a Pebble cache. It reports the first write that fails, and drops
// all after it, so that the cache can be closed and thrown away.
func Failsafe(files vfs.FS, report func(error)) vfs.FS { return failsafe.Wrap(files, report) }
