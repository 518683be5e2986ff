package capture

import (
	"encoding/json"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/cursor"
	"github.com/data-sponge/datasponge/connectors/internal/definition"
	"github.com/data-sponge/datasponge/connectors/internal/rowstore"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// progress is the part of a table's state that only the loop reads. It is stored in checkpoints.
type progress struct {
	// Owner is the id of the definition that the rest was noted for.
	Owner   string `json:"owner"`
	Version string `json:"version,omitempty"`
	// Loaded is true once the first scan has ended. Until then, new rows are "r".
	Loaded bool `json:"loaded,omitempty"`
	// Stale means that only a whole reconcile can make the table consistent.
	Stale      bool      `json:"stale,omitempty"`
	Reconciled time.Time `json:"reconciled,omitzero"`
	// Resyncs, Repairs and Asides count the operator's requests that have been taken up.
	Resyncs int `json:"resyncs,omitempty"`
	Repairs int `json:"repairs,omitempty"`
	Asides  int `json:"asides,omitempty"`
	// Follows names the mode and columns that Cursor belongs to.
	Follows string         `json:"follows,omitempty"`
	Cursor  *cursor.Cursor `json:"cursor,omitempty"`
	// Scan is the id of the unfinished reconcile that a note in a row store may go on with.
	Scan string `json:"scan,omitempty"`
	// Open is the source transaction that the ledger has only part of, if there is one.
	Open openTransaction `json:"open,omitzero"`
	// Break describes the last schema change that may break the topic's consumers.
	Break string `json:"break,omitempty"`
	// Tally counts the changes that a publisher's edition has made so far.
	Tally contract.Tally `json:"tally,omitzero"`
	// Swept is the value schema that all parts of an appending table were last brought to.
	Swept int `json:"swept,omitempty"`
}

type openTransaction struct {
	Tx string `json:"tx"`
	// Changes counts the transaction's changes to this table that are in the ledger.
	Changes int64 `json:"changes"`
}

func (p progress) encode() json.RawMessage {
	encoded, _ := json.Marshal(p)
	return encoded
}

type table struct {
	definition.Choice
	// codec is nil until the table is registered, and rows until its row store has caught up.
	codec    *schemas.Codec
	rows     *rowstore.Table
	state    streams.TableState
	progress progress

	// strays are those that catching up came across.
	strays  map[stray]bool
	filling *filling

	look *look
	// served is the newest request that a finished or failed look has answered.
	served   streams.Ticket
	nextLook time.Time
	// Until nextWide, a polled table gets only quick polls, past highest.
	nextWide time.Time
	highest  cursor.Mark
	// currentAt is when the last finished look began.
	currentAt time.Time

	// token is empty unless the log carries the table. It changes if the log may have left something out.
	token    string
	join     *join
	mapping  mapping
	scrubber logScrubber
	// entered is true while the table is part of the open transaction, of whose changes it has taken some.
	entered, openIsStored bool
	taken                 int64
	// waiting says what the table's snapshot waits for.
	waiting string

	// edition is zero unless the source is a publisher. announced is true once that knows the ledger to have it.
	edition   contract.Edition
	announced bool

	fault     error
	failures  int
	uncounted int64
	// counted is how many changes this job has committed.
	counted int64
}

// A heldError is a fault of one table, which must not stop the others.
type heldError struct{ error }

func (e heldError) Unwrap() error { return e.error }

// hold notes a table's fault, and when to try again.
func (l *loop) hold(t *table, ticket streams.Ticket, fault error) {
	if t.fault == nil || t.fault.Error() != fault.Error() {
		l.Lake.Logger().Warn("a table is held", "source", l.Definition.Name, "table", t.Name, "error", fault)
	}
	l.Metrics.Errors.WithLabelValues(l.Definition.Name).Inc()
	t.failures++
	t.fault, t.served = fault, max(t.served, ticket)
	t.nextLook = time.Now().Add(min(250*time.Millisecond<<min(t.failures, 8), 30*time.Second))
}

// markStale has the table reconciled, from its start, before it counts as consistent again.
func (l *loop) markStale(t *table) {
	if t.look != nil {
		l.endLook(t.look)
	}
	l.endJoin(t)
	if t.state.Topic == "" {
		return
	}
	if t.rows != nil {
		t.rows.Scan = nil
	}
	t.progress.Stale, t.progress.Scan, t.state.Consistent, t.nextLook = true, "", false, time.Time{}
	l.touch(t)
}
