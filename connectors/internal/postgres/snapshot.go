package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// A visibility says which committed transactions a snapshot sees. The log has only the low
// 32 bits of a transaction's id, so ids are compared on a circle, as Postgres does.
type visibility struct {
	next    uint32
	running []uint32
}

// parseVisibility reads the text of a pg_snapshot: xmin:xmax:running,running.
func parseVisibility(text string) (seen visibility, err error) {
	_, rest, _ := strings.Cut(text, ":")
	for i, field := range strings.FieldsFunc(rest, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return seen, fmt.Errorf("read the snapshot %q: %w", text, err)
		}
		if i == 0 {
			seen.next = uint32(id)
		} else {
			seen.running = append(seen.running, uint32(id))
		}
	}
	return seen, nil
}

func (v visibility) sees(xid uint32) bool {
	return int32(xid-v.next) < 0 && !slices.Contains(v.running, xid)
}

// recentTransactions remembers the last transactions that Read gave.
type recentTransactions struct {
	mu    sync.Mutex
	xids  [4096]uint32
	count int
}

func (r *recentTransactions) add(xid uint32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.xids[r.count%len(r.xids)] = xid
	r.count++
}

func (r *recentTransactions) list() []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.xids[:min(r.count, len(r.xids))])
}

// farAhead is further than an open transaction's id can be past a snapshot's. Beyond it, an id is from the last lap.
const farAhead = 1 << 24

func (l *log) Snapshot(ctx context.Context, table contract.Table) (contract.Scan, contract.Snapshot, error) {
	if err := l.awaitEarlyWriters(ctx, table); err != nil {
		return nil, contract.Snapshot{}, err
	}
	if err := l.refreshDecoderCache(ctx, table); err != nil {
		return nil, contract.Snapshot{}, err
	}
	given := l.recent.list()
	reading, err := l.source.startScan(ctx, contract.ScanRequest{Table: table})
	if err != nil {
		return nil, contract.Snapshot{}, err
	}
	seen, err := parseVisibility(reading.snapshot)
	// A commit is in the log before others can see it, and for long if it waits for a standby.
	if err == nil && slices.ContainsFunc(given, func(xid uint32) bool { return slices.Contains(seen.running, xid) || xid-seen.next < farAhead }) {
		err = fmt.Errorf("%w for a commit to become visible", contract.ErrNotYet)
	}
	snapshot := contract.Snapshot{Includes: func(tx *contract.Transaction) contract.Inclusion {
		if xid, _ := strconv.ParseUint(tx.ID, 10, 32); seen.sees(uint32(xid)) {
			return contract.Included
		}
		return contract.Excluded
	}}
	if err == nil {
		snapshot.End, err = l.Head(ctx)
	}
	if err != nil {
		_ = reading.Close()
		return nil, snapshot, err
	}
	return reading, snapshot, nil
}
