package rowstore

import (
	"os"
	"time"
)

// stallSeconds is far longer than a working disk takes to write out a memtable or compact a level.
const stallSeconds = 180

// watchStall ends the process unless over is closed in time. Nothing can interrupt a writer that waits
// for a disk that hangs, so its job could neither go on nor stop, and no other node would get it.
func (s *Store) watchStall(over <-chan struct{}) {
	// Counting leaves out any time for which the whole process was frozen.
	for range stallSeconds {
		select {
		case <-over:
			return
		case <-time.After(time.Second):
		}
	}
	s.logger.Error("stopping, because the row store has taken no write for 3 minutes; mend the disk of the --data folder", "folder", s.dir)
	os.Exit(1)
}
