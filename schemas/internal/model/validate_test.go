package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValidateRefusesAllButBuiltInTypes(t *testing.T) {
	for _, sql := range []string{
		"", "money", "int4", "INTEGER", "integer[]", "integer NOT NULL", "text\n", "text; DROP TABLE t", "public.mood",
		"character", "bit", "character(0)", "character varying(10485761)", "bit(83886081)", "bit(01)", "text(5)",
		"numeric(5)", "numeric(0,0)", "numeric(1001,0)", "numeric(5,-1001)", "numeric(5, 2)", "numeric(5,-0)",
		"timestamp", "timestamp(7) with time zone", "interval year(3)", "interval month to day", "interval ",
	} {
		assert.ErrorContains(t, Type{SQL: sql}.Validate(), "declare it as text", sql)
	}
	composite := Type{SQL: "text", Fields: []Column{{Name: "price", Type: Type{SQL: "money"}}}}
	assert.ErrorContains(t, composite.Validate(), `column "price"`)
}

func TestCheckTable(t *testing.T) {
	id := Column{Name: "id", Type: Type{SQL: "integer"}}
	assert.NoError(t, CheckTable(Table{Name: "t", Columns: []Column{id}, Key: []string{"id"}}))
	for want, table := range map[string]Table{
		"two columns":      {Columns: []Column{id, id}},
		"not in the table": {Columns: []Column{id}, Key: []string{"ID"}},
		"twice":            {Columns: []Column{id}, Key: []string{"id", "id"}},
		"not UTF-8":        {Name: "caf\xe9"},
	} {
		assert.ErrorContains(t, CheckTable(table), want)
	}
}
