package contract

import (
	"context"
	"errors"
	"time"

	"github.com/data-sponge/datasponge/schemas"
)

// A Logger is a source whose changes can be read from a log, for log mode.
type Logger interface {
	// OpenLog resumes just after position. If that is empty, or the log cannot give every change
	// since, it starts at the present instead, and all tables are reconciled. It may block.
	OpenLog(ctx context.Context, position string) (Log, error)
}

// A Log gives a source's committed transactions, whole and in commit order. Positions are the
// connector's own text. Read runs beside the other methods, which are called one at a time.
type Log interface {
	// Start is where the log starts: exactly the position asked for, if and only if it resumed.
	Start() string
	// Follow says which tables the log must carry from now on, and is called before the first Read
	// and about once a second after. It returns one result for each table.
	Follow(ctx context.Context, tables []Table) ([]Followed, error)
	// Read blocks for the next changes, a few megabytes at most, which the caller keeps. They
	// may end within a transaction. A resumed log must repeat a transaction's changes to each
	// table in the same order. Between transactions, it gives a Commit with no Tx whenever
	// the position moves without a change.
	Read(ctx context.Context) ([]Change, error)
	// Head returns a position that is at or after every commit so far, and that Read will reach soon.
	Head(ctx context.Context) (string, error)
	// Reached reports whether position is at or after target.
	Reached(position, target string) bool
	// Snapshot starts a scan at once, waiting for no lock. It must include every transaction
	// that Read has given or passed over. If it cannot yet, it fails with ErrNotYet.
	Snapshot(ctx context.Context, table Table) (Scan, Snapshot, error)
	// Confirm lets the source discard its log through position, which Kafka now holds.
	Confirm(position string)
	Close() error
}

// ErrNotYet, wrapped in an error that says what is being waited for, is no fault. The call is made again soon.
var ErrNotYet = errors.New("waiting")

// Followed says how the log carries one table.
type Followed struct {
	// Token changes if the log may have left out some of the table's changes. It may be empty.
	Token string
	// Err is why the log cannot carry the table now.
	Err error
}

// A Snapshot relates a scan to the log.
type Snapshot struct {
	// End is a position after which the scan includes no transaction.
	End string
	// Includes is asked only about transactions that Read gives before End is reached.
	Includes func(*Transaction) Inclusion
}

// An Inclusion says whether a scan shows a transaction's changes.
type Inclusion int

const (
	// Excluded changes are applied once the scan is done.
	Excluded Inclusion = iota
	// Included changes are in the scan.
	Included
	// Doubtful changes are applied where the row is as Old has it, so Old must be whole.
	// A table with no key is scanned again.
	Doubtful
)

// A Transaction is shared by the changes that were committed together.
type Transaction struct {
	// ID is the source's own, and is the same when the transaction is read again.
	ID string
	// Committed is zero if it is not known.
	Committed time.Time
	// Position is for the connector's own Snapshot.Includes.
	Position string
}

// A Layout says which table a change belongs to, and which columns its rows have.
// Changes share one for as long as it holds. A column that is not captured is ignored.
type Layout struct {
	// Table is the table's ID.
	Table   string
	Columns []string
	// Derive, if set, fills in the Underived columns of a row once the others are known.
	Derive func(ctx context.Context, row schemas.Row) error
}

// A Kind is what a Change does.
type Kind byte

const (
	// Insert has New.
	Insert Kind = iota + 1
	// Update has New. Old has the key at least, and may be nil if that is unchanged.
	// For a table with no key, Old is the whole row.
	Update
	// Delete has Old, as Update does.
	Delete
	// Truncate deletes every row.
	Truncate
	// Cascade does what a foreign key did without logging it. It takes the rows whose Layout
	// columns equal Old, and sets those columns to New, or deletes the rows if New is nil.
	Cascade
	// Resync says that the table changed in a way that the log does not spell out.
	Resync
	// Reshaped says that tables may have been altered. It needs no Layout, and may stand outside a transaction.
	Reshaped
	// Commit ends a transaction at Position.
	Commit
)

// A Change is one entry of a log.
type Change struct {
	Kind     Kind
	Tx       *Transaction
	Layout   *Layout
	Old, New schemas.Row
	// Unchanged lists the positions in New that the log left out, because they are as they were.
	Unchanged []int
	// Underived is true if New still needs the layout's Derive.
	Underived bool
	Position  string
}

// A Cascader is a Log that gives Cascade changes, which can cause others in turn.
type Cascader interface {
	// Cascades returns the Cascade and Resync changes that follow when a Cascade changes one row
	// of a table from before to after, or deletes it. The rows have the table's captured columns.
	// If both are nil, the rows are unknown, and it returns a Resync for each table that may change.
	Cascades(table Table, before, after schemas.Row) []Change
}

// A Keeper is a source in which log capture sets something up. It is called beside everything
// else, also while the source is paused or Kafka is away.
type Keeper interface {
	// Guard undoes whatever has come to harm the source, and says how much log is kept for us.
	Guard(ctx context.Context) (Retention, error)
	// Release removes all that was set up, and ends an open Log. It is fine if there is nothing.
	Release(ctx context.Context) error
}

// Retention is how much of its log a source keeps for our sake.
type Retention struct {
	Bytes int64
	// Warning says how the source could be harmed while we are stopped, and the cure.
	Warning string
}
