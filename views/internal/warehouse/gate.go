package warehouse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A confined transaction runs what Exec is given as a role. Its other methods from pgx.Tx do not.
//
// SET ROLE would not do: set_config('role', 'none', true) undoes that from inside any SELECT.
// Postgres refuses it within a SECURITY DEFINER function, so statements go through one, the role's gate.
type confined struct {
	pgx.Tx
	role role
}

func (c confined) call(answers bool, columns string) string {
	return fmt.Sprintf("SELECT * FROM %s($1, %t) AS answer (%s)", c.role.Gate, answers, columns)
}

func (c confined) callToCount() string { return c.call(false, "touched bigint") }

// Exec takes no arguments.
func (c confined) Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error) {
	if !c.role.ready {
		return c.Tx.Exec(ctx, sql, arguments...)
	}
	var touched int64
	err := c.QueryRow(ctx, c.callToCount(), append([]any{sql}, arguments...)...).Scan(&touched)
	if rejection, is := errors.AsType[*pgconn.PgError](err); is && rejection.InternalQuery == sql {
		rejection.Position = rejection.InternalPosition
	}
	return pgconn.NewCommandTag(fmt.Sprint("EXECUTE ", touched)), err
}

// selectConfined runs a query whose columns are as declared.
func selectConfined[T any](ctx context.Context, c confined, sql, columns string) ([]T, error) {
	if !c.role.ready {
		return selectAll[T](ctx, c.Tx, sql, unprepared)
	}
	return selectAll[T](ctx, c.Tx, c.call(true, columns), sql)
}

// A signature declares what a batch's statement takes and gives.
type signature struct{ parameters, columns string }

var (
	foldSignature = signature{"(integer[], bigint[], bigint[])", "changed bigint, growth bigint, consistent boolean"}
	stepSignature = signature{"", "consistent boolean"}
)

// queue adds a statement to a batch. Like pgx, it keeps the statement prepared on the connection.
// The arguments are slices of integers.
func (c confined) queue(batch *pgx.Batch, sql string, declared signature, arguments ...any) *pgx.QueuedQuery {
	if !c.role.ready {
		return batch.Queue(sql, arguments...)
	}
	execute := "EXECUTE " + c.prepare(batch, sql, declared)
	if len(arguments) > 0 {
		execute += "(" + commas(mapped(arguments, arrayLiteral)) + ")"
	}
	return batch.Queue(c.call(true, declared.columns), execute)
}

func arrayLiteral(integers any) string {
	spelled := fmt.Sprint(integers)
	return "'{" + strings.ReplaceAll(spelled[1:len(spelled)-1], " ", ",") + "}'"
}

// maxPrepared is as many statements as pgx keeps.
const maxPrepared = 512

// prepared has the names of a connection's statements, by their text. No name is used twice, since
// a batch that fails does not say whether its PREPARE took effect.
type prepared struct {
	names map[string]string
	made  int
}

func (c confined) prepare(batch *pgx.Batch, sql string, declared signature) (name string) {
	data := c.Conn().PgConn().CustomData()
	kept, known := data["prepared"].(*prepared)
	if !known {
		kept = &prepared{names: map[string]string{}}
		data["prepared"] = kept
	}
	if name, known = kept.names[sql]; known {
		return name
	}
	for other, name := range kept.names {
		if len(kept.names) < maxPrepared {
			break
		}
		delete(kept.names, other)
		batch.Queue(c.callToCount(), "DEALLOCATE "+name)
	}
	kept.made++
	name = fmt.Sprint(reserved, kept.made)
	batch.Queue(c.callToCount(), fmt.Sprintf("PREPARE %s %s AS %s", name, declared.parameters, sql)).Exec(func(pgconn.CommandTag) error {
		kept.names[sql] = name
		return nil
	})
	return name
}
