package postgres

import (
	"context"
	"fmt"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// cacheMendedIn is the first major release that needs no refreshDecoderCache in any of its minor ones.
const cacheMendedIn = 18

// refreshDecoderCache works around a loss of changes in older servers.
//
// Say that a transaction writes to a table, we publish the table, and the transaction commits.
// The server decodes it with the catalog of its start, notes that the table is not published,
// and leaves out every later change too. Adding any table to any publication makes it forget all
// such notes. So we do that after those transactions have ended, and before the table's snapshot.
// Postgres 14 also keeps its note of a table that is then attached or detached as a partition.
func (l *log) refreshDecoderCache(ctx context.Context, table contract.Table) error {
	if l.tables[oidOf(table)].refreshed == table.Version {
		return nil
	}
	var major int
	if _, err := fmt.Sscanf(l.serverVersion, "%d", &major); err != nil || major < cacheMendedIn {
		// Altering our own publication would look like somebody else's doing.
		passing := quote("_" + l.source.slot[:len(l.source.slot)-1])
		err := l.source.execute(ctx, fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE ONLY %s; DROP PUBLICATION %[1]s", passing, quote(table.Schema, table.Name)))
		if hasCode(err, insufficientPrivilege) {
			return &fault{fmt.Sprintf("Postgres %s can lose changes unless we publish the table once more, which failed: %v; "+
				"grant that right, or upgrade Postgres", l.serverVersion, err)}
		}
		if err != nil {
			return l.source.explain(err)
		}
	}
	for _, state := range l.tables {
		if len(state.early) == 0 {
			state.refreshed = state.version
		}
	}
	return nil
}
