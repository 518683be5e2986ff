package schemas

import "github.com/data-sponge/datasponge/schemas/internal/model"

type (
	// A Table is the shape of one ledger table.
	Table = model.Table
	// A Column has the source's exact name.
	Column = model.Column
	// A Type is a column's type, in Postgres's terms whatever the source is.
	Type = model.Type
	// A Row has one value for each column, in Postgres's text form. A nil value is NULL.
	Row = model.Row
)
