package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// hashColumn lets a delta find a result's rows. It hashes the row's text, or a grouped row's key.
const hashColumn = reserved + "hash"

func (c Column) declaration() string {
	return quote(storedName(c.Name)) + " " + collated(c.Type, c.Collation)
}

func storedList(columns []string) string {
	return commas(mapped(columns, func(name string) string { return quote(storedName(name)) }))
}

var errReaderInTheWay = errors.New("a reader holds a view whose columns must change")

// publish creates the result, or brings a live one to the plan's columns and the wanted rows.
// It takes no lock that a reader could hold unless the columns have changed.
func publish(ctx context.Context, writer confined, p *Plan, wanted string) error {
	prog, tx := p.program, writer.Tx
	stored, err := selectAll[Column](ctx, tx, fixed("column_list"), prog.result.Table)
	if err != nil {
		return err
	}
	fresh := len(stored) == 0
	if fresh {
		if err := run(ctx, tx, prog.createResult(p.Columns), writer.role.grant("SELECT, INSERT, UPDATE, DELETE", prog.result.Table)); err != nil {
			return err
		}
		if err := run(ctx, writer, "INSERT INTO "+prog.result.Table+"\n"+wanted); err != nil {
			return err
		}
		if stored, err = selectAll[Column](ctx, tx, fixed("column_list"), prog.result.Table); err != nil {
			return err
		}
	}
	if err := reshape(ctx, tx, p, stored); hasCode(err, lockNotAvailable) {
		return errReaderInTheWay
	} else if err != nil {
		return err
	}
	if !fresh {
		if err := run(ctx, writer, prog.reconcile(wanted)); err != nil {
			return err
		}
	}
	if len(prog.deltas) > 0 {
		err = ensureIndex(ctx, tx, prog.objects, "result_by_hash", hashColumn)
	}
	if err == nil && fresh {
		err = run(ctx, tx, "ANALYZE "+prog.result.Table)
	}
	return err
}

// createResult declares the types itself, so that they do not depend on how the rows are computed.
func (prog *program) createResult(columns []Column) string {
	return fmt.Sprintf("CREATE TABLE %s (%s bigint, %s)", prog.result.Table, hashColumn, commas(mapped(columns, Column.declaration)))
}

func ensureIndex(ctx context.Context, tx pgx.Tx, o objects, suffix, columns string) error {
	// IF NOT EXISTS would wait for a lock before it looked.
	var exists bool
	if err := tx.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", o.private(suffix)).Scan(&exists); err != nil || exists {
		return err
	}
	return run(ctx, tx, fmt.Sprintf("CREATE INDEX %s%s ON %s (%s)", o.prefix(), suffix, o.result(), columns))
}

// reshape gives the result's table, and our views over it, the plan's columns.
func reshape(ctx context.Context, tx pgx.Tx, p *Plan, stored []Column) error {
	o := p.program.objects
	shown, err := selectAll[Column](ctx, tx, fixed("column_list"), o.versioned())
	if err != nil {
		return err
	}
	exposed, err := readExposure(ctx, tx, o)
	if err != nil {
		return err
	}
	if len(shown) > 0 && !exposed.Versioned {
		return &plan.Refusal{Cause: o.String() + " already exists in the warehouse and is not ours", Cure: "rename or drop it"}
	}
	alterations := alterColumns(stored, p.Columns)
	if len(alterations) == 0 && slices.Equal(shown, p.Columns) {
		return nil
	}
	views := []string{o.versioned()}
	if exposed.pointsAt(o) {
		// Readers lock the outer view first, and so must we.
		views = []string{o.promoted(), o.versioned()}
	}
	statements := []string{impatient}
	var grants []string
	if !extends(p.Columns, shown) {
		staying := mapped(p.Columns, func(c Column) string { return c.Name })
		if grants, err = selectColumn[string](ctx, tx, fixed("grant_list"), views, staying); err != nil {
			return err
		}
		statements = append(statements, "DROP VIEW "+commas(views))
	} else if len(shown) > 0 {
		statements = append(statements, "LOCK "+commas(views))
	}
	if len(alterations) > 0 {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s %s", o.result(), commas(alterations)))
	}
	columns := mapped(p.Columns, func(c Column) string { return quote(storedName(c.Name)) + " AS " + quote(c.Name) })
	create := "CREATE VIEW"
	if len(shown) > 0 {
		create = "CREATE OR REPLACE VIEW"
	}
	statements = append(statements, fmt.Sprintf("%s %s AS SELECT %s FROM %s", create, o.versioned(), commas(columns), o.result()))
	if exposed.pointsAt(o) {
		statements = append(statements, point(o))
	}
	return run(ctx, tx, slices.Concat(statements, grants, []string{patient})...)
}

// extends reports whether CREATE OR REPLACE VIEW can turn the old columns into the new ones.
func extends(columns, old []Column) bool {
	return len(old) <= len(columns) && slices.Equal(old, columns[:len(old)])
}

// alterColumns drops and adds a retyped column. ALTER TYPE would rewrite the table,
// and a reader with an older snapshot would find it empty.
func alterColumns(stored, columns []Column) []string {
	wanted := append(mapped(columns, func(c Column) Column {
		c.Name = storedName(c.Name)
		return c
	}), Column{Name: hashColumn, Type: "bigint"})
	var alterations []string
	for _, column := range stored {
		if !slices.Contains(wanted, column) {
			alterations = append(alterations, "DROP "+quote(column.Name))
		}
	}
	for _, column := range wanted {
		if !slices.Contains(stored, column) {
			alterations = append(alterations, "ADD "+quote(column.Name)+" "+collated(column.Type, column.Collation))
		}
	}
	return alterations
}
