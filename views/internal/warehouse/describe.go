package warehouse

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// describeStatement has Postgres check a statement without running it, and returns its columns.
func describeStatement(ctx context.Context, tx pgx.Tx, sql string) ([]pgconn.FieldDescription, error) {
	description, err := tx.Conn().PgConn().Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	return description.Fields, nil
}

type columnType struct {
	// SQL has the type's modifiers, and Base does not.
	SQL, Base string
	Enum      bool
	// Custom is true for our enums and composites, and for arrays of them.
	Custom bool
}

func describeTypes(ctx context.Context, tx pgx.Tx, columns []pgconn.FieldDescription) ([]columnType, error) {
	return selectAll[columnType](ctx, tx, fixed("type_describe"),
		mapped(columns, func(c pgconn.FieldDescription) uint32 { return c.DataTypeOID }),
		mapped(columns, func(c pgconn.FieldDescription) int32 { return c.TypeModifier }))
}
