// Package contract says what the capture loop asks of a source.
package contract

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/data-sponge/datasponge/schemas"
)

// A Connector opens one kind of source.
type Connector struct {
	// Name appears in each record's source.connector.
	Name string
	// Schemes are the URL schemes that it takes.
	Schemes []string
	// Open connects. Its errors give the cause and the cure, and never the password.
	Open func(ctx context.Context, config Config) (Source, error)
}

// Config is what a connector is given.
type Config struct {
	// URL includes the password, if there is one.
	URL *url.URL
	// Slot is a name for whatever must be set up in the source. No other source or lake has it.
	Slot string
	// MaxLogBytes is how much log the source may keep for us.
	MaxLogBytes int64
}

// A Source reads one database. Its methods are called concurrently.
type Source interface {
	// Tables lists the tables as they are now. It is called often.
	Tables(ctx context.Context) ([]Table, error)
	// Scan starts to read a table as it is at one moment, no earlier than the call.
	Scan(ctx context.Context, request ScanRequest) (Scan, error)
	Close() error
}

// A Table is a table that a source offers.
type Table struct {
	// Table is the shape. The capture loop fills in its Source.
	schemas.Table
	// ID is how a log names the table. It should outlast a rename, where the source has such a thing.
	// It is "schema.name" by default.
	ID string
	// NoLog is why the log cannot carry this table, in a few words, or empty if it can.
	NoLog string
	// InDefaultSchema lets SQL name the table without its schema.
	InDefaultSchema bool
	// Version changes when rows may have changed in a way that no cursor or log shows,
	// such as a rewrite. The table is then reconciled.
	Version string
	// Rows is an estimate, for progress and for the choice of mode.
	Rows int64
	// Serial names an integer column that the database counts up on insert, if there is one.
	Serial string
}

// A ScanRequest says what to read.
type ScanRequest struct {
	// Table is as Tables gave it, less any excluded columns.
	Table Table
	// After is the Resume of the last page of an interrupted scan, or empty.
	After string
	// Any, if it is not empty, keeps the rows that meet one of its bounds. Only a Poller gets it.
	Any []Bound
}

// A Bound takes the rows whose column is at least a value.
type Bound struct {
	Column  string
	AtLeast string
	OrNull  bool
}

// A Scan reads one table in pages.
type Scan interface {
	// Next returns a page of a few megabytes at most, which the caller keeps. The last page has
	// Done set, and vouches that no row was missed: rows that were not read will be deleted.
	Next(ctx context.Context) (Page, error)
	Close() error
}

// A Page is some rows, with the columns of the request's table.
type Page struct {
	Rows []schemas.Row
	// Resume lets a later scan go on after these rows. It is empty if the scan must start over.
	Resume string
	Done   bool
}

// ErrInterrupted, wrapped in a scan's error, means that nothing is wrong: the table changed
// its shape, or the scan gave way to other work. The scan is tried again.
var ErrInterrupted = errors.New("the scan was interrupted")

// A Poller is a source that can scan by bounds, for poll mode.
type Poller interface {
	// Moment reads the source's clock and lists its open transactions.
	Moment(ctx context.Context) (Moment, error)
}

// A Moment is what a source says of its present.
type Moment struct {
	Now time.Time
	// Offset is how far the source's own time zone is ahead of UTC.
	Offset time.Duration
	// Open has an id for each open transaction that could still commit a row. The value is true
	// for one that may have begun under another id, as a prepared transaction does.
	Open map[string]bool
}

// A Checker is a source that can tell what stands in the way of capture.
type Checker interface {
	// Check changes nothing. It gives the findings for every mode.
	Check(ctx context.Context, tables []Table) ([]Finding, error)
}

// A Finding is one missing right or setting.
type Finding struct {
	Cause string `json:"cause"`
	// Cure is a statement to run where there is one, and otherwise advice.
	Cure string `json:"cure"`
	Need Need   `json:"need" doc:"always, log, table-log or advice"`
}

// A Need says what a finding stands in the way of.
type Need string

const (
	// Always is a finding that no mode can do without.
	Always Need = "always"
	// ForLog is a right or setting that log mode needs. A source that asks for that mode is refused.
	ForLog Need = "log"
	// ForTableLog keeps one table, by its own shape, out of log mode. It is captured in another.
	ForTableLog Need = "table-log"
	// Advice makes log mode safer for the source.
	Advice Need = "advice"
)
