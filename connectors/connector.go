package connectors

import "github.com/data-sponge/datasponge/connectors/internal/contract"

// What every connector has. With only this, its tables are captured in diff mode.
type (
	// A Connector opens one kind of source.
	Connector = contract.Connector
	// Config is what a connector is given.
	Config = contract.Config
	// A Source lists tables and scans them. Its methods are called concurrently.
	Source = contract.Source
	// A Table is a table that a source offers.
	Table = contract.Table
	// A ScanRequest says what to read.
	ScanRequest = contract.ScanRequest
	// A Scan reads one table in pages.
	Scan = contract.Scan
	// A Page is some rows, with the columns of the request's table.
	Page = contract.Page
)

// What a source may add.
type (
	// A Checker is a source that can tell what stands in the way of capture.
	Checker = contract.Checker
	// A Finding is one missing right or setting.
	Finding = contract.Finding
	// A Claimer is a source in which a node that froze or was cut off can leave sessions behind.
	Claimer = contract.Claimer
	// A Poller is a source that can scan by bounds, for poll mode.
	Poller = contract.Poller
	// A Bound takes the rows whose column is at least a value.
	Bound = contract.Bound
	// A Moment is what a source says of its present.
	Moment = contract.Moment
	// A Describer is a source that can say more of its tables, for the catalog.
	Describer = contract.Describer
	// Remarks are a table's comments and foreign keys.
	Remarks = contract.Remarks
	// A ForeignKey ties columns to those of another table in the same source.
	ForeignKey = contract.ForeignKey
)

// What a source adds for log mode.
type (
	// A Logger is a source whose changes can be read from a log.
	Logger = contract.Logger
	// A Log gives a source's committed transactions, whole and in commit order.
	Log = contract.Log
	// Followed says how the log carries one table.
	Followed = contract.Followed
	// A Change is one entry of a log.
	Change = contract.Change
	// A Layout says which table a change belongs to, and which columns its rows have.
	Layout = contract.Layout
	// A Transaction is shared by the changes that were committed together.
	Transaction = contract.Transaction
	// A Snapshot relates a scan to the log.
	Snapshot = contract.Snapshot
	// An Inclusion says whether a scan shows a transaction's changes.
	Inclusion = contract.Inclusion
	// A Keeper is a source in which log capture sets something up.
	Keeper = contract.Keeper
	// A Shedder is a Keeper that can let go of its log on a condition that the source itself checks.
	Shedder = contract.Shedder
	// Retention is how much of its log a source keeps for our sake.
	Retention = contract.Retention
)

// The kinds of Change.
const (
	Insert   = contract.Insert
	Update   = contract.Update
	Delete   = contract.Delete
	Truncate = contract.Truncate
	Resync   = contract.Resync
	Reshaped = contract.Reshaped
	Commit   = contract.Commit
)

// The answers of Snapshot.Includes.
const (
	Excluded = contract.Excluded
	Included = contract.Included
	Doubtful = contract.Doubtful
)

// The needs of a Finding.
const (
	Always      = contract.Always
	ForLog      = contract.ForLog
	ForTableLog = contract.ForTableLog
	Advice      = contract.Advice
)

var (
	// ErrInterrupted has a scan tried again with no fault, if the scan's error wraps it.
	ErrInterrupted = contract.ErrInterrupted
	// ErrNotYet has Log.Snapshot called again soon, if its error wraps it.
	ErrNotYet = contract.ErrNotYet
)
