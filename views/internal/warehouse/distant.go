package warehouse

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// ferryBytes is how much of a version is in memory on its way to the other warehouse.
const ferryBytes = 2 << 20

// A Comparer is a Meeting, in one warehouse or across two.
type Comparer interface {
	Limit(ctx context.Context, ceilings [2]Offsets, lifetime time.Duration) error
	Try(ctx context.Context, accept func(applied [2]Offsets) bool) (met bool, err error)
	Diff(ctx context.Context, key []string, samples int) (Diff, error)
	Close()
}

// Convene opens a meeting of two versions, each in its warehouse. The caller closes it.
func Convene(ctx context.Context, places [2]*Warehouse, specs [2]Spec) (Comparer, error) {
	if places[0] == places[1] {
		return places[0].Meet(ctx, specs)
	}
	// Every caller takes its connections in one order, so that no two wait for each other's.
	order := []int{0, 1}
	if places[1].Name < places[0].Name {
		order = []int{1, 0}
	}
	var halves distantMeeting
	for _, side := range order {
		var err error
		if halves[side], err = places[side].Meet(ctx, [2]Spec{specs[side], specs[side]}); err != nil {
			halves.Close()
			return nil, err
		}
	}
	return halves, nil
}

// A distantMeeting has, for each version, a meeting with itself. Snapshots at one checkpoint need not be taken at one time.
type distantMeeting [2]*Meeting

func (d distantMeeting) Close() {
	for _, half := range d {
		if half != nil {
			half.Close()
		}
	}
}

func (d distantMeeting) Limit(ctx context.Context, ceilings [2]Offsets, lifetime time.Duration) error {
	for side, half := range d {
		if err := half.Limit(ctx, [2]Offsets{ceilings[side], ceilings[side]}, lifetime); err != nil {
			return err
		}
	}
	return nil
}

func (d distantMeeting) Try(ctx context.Context, accept func(applied [2]Offsets) bool) (bool, error) {
	var secondErr error
	met, err := d[0].Try(ctx, func(first [2]Offsets) (met bool) {
		met, secondErr = d[1].Try(ctx, func(second [2]Offsets) bool { return accept([2]Offsets{first[0], second[0]}) })
		return met
	})
	if secondErr != nil {
		return false, secondErr
	}
	return met, err
}

// A ferried version is a copy in another warehouse, as text, which is how rows are compared.
type ferried struct {
	objects
	view string
}

func (f ferried) versioned() string { return f.view }

// Diff copies the first version into the second's transaction, which never commits.
func (d distantMeeting) Diff(ctx context.Context, key []string, samples int) (diff Diff, err error) {
	from, to := d[0], d[1]
	var columns [2][]Column
	for side, half := range d {
		if columns[side], err = selectAll[Column](ctx, half.snapshot, fixed("column_list"), half.specs[0].objects().versioned()); err != nil {
			return Diff{}, explain("compare versions", err)
		}
	}
	copied := ferried{from.specs[0].objects(), privateSchema + "." + scratchName()}
	if err := ferry(ctx, from, to, columns[0], copied.view); err != nil {
		return Diff{}, explain("copy "+copied.String()+" to the other warehouse", err)
	}
	c := comparison{tx: to.snapshot, versions: [2]side{copied, to.specs[0].objects()}, byValue: map[string]bool{}}
	diff.Columns = c.matchColumns(columns[0], columns[1])
	if diff.Key, err = c.chooseKey(ctx, diff.Columns.Shared, key); err == nil {
		err = c.compareRows(ctx, &diff, samples)
	}
	diff.conclude(key)
	return diff, explain("compare versions", err)
}

// ferry makes a view of a version's rows. A table's columns could not have every name.
func ferry(ctx context.Context, from, to *Meeting, columns []Column, view string) error {
	table := view + "_rows"
	// The second warehouse may have to wait for the first.
	err := run(ctx, to.snapshot, "SET LOCAL idle_in_transaction_session_timeout = 0",
		fmt.Sprintf("CREATE UNLOGGED TABLE %s (%s)", table, commas(mapped(columns, func(c Column) string { return quote(storedName(c.Name)) + " text" }))),
		fmt.Sprintf("CREATE VIEW %s AS SELECT %s FROM %s", view, commas(mapped(columns, func(c Column) string { return quote(storedName(c.Name)) + " AS " + quote(c.Name) })), table))
	if err != nil {
		return err
	}
	hold := &hold{ctx: ctx, tx: to.snapshot, table: table}
	texts := commas(mapped(columns, func(c Column) string { return quote(c.Name) + "::text" }))
	if _, err := from.snapshot.Conn().PgConn().CopyTo(ctx, hold, fmt.Sprintf("COPY (SELECT %s FROM %s) TO STDOUT", texts, from.specs[0].objects().versioned())); err != nil {
		return err
	}
	return hold.unload()
}

// A hold takes the rows of a COPY, each in one Write. It passes them on in batches, because a COPY that waits for its rows would look like a dead connection.
type hold struct {
	ctx   context.Context
	tx    pgx.Tx
	table string
	rows  bytes.Buffer
}

func (h *hold) Write(row []byte) (int, error) {
	if h.rows.Write(row); h.rows.Len() < ferryBytes {
		return len(row), nil
	}
	return len(row), h.unload()
}

func (h *hold) unload() error {
	_, err := h.tx.Conn().PgConn().CopyFrom(h.ctx, &h.rows, "COPY "+h.table+" FROM STDIN")
	return err
}
