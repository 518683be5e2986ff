package graph

import (
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/schemas"
)

// A rowType is a struct whose fields are a table's columns.
type rowType struct {
	of     reflect.Type
	fields []field
}

type field struct {
	name, column string
	index        []int
	// sql is the column's type where the struct makes the table. It is empty if the Go type does not tell.
	sql schemas.Type
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

func snakeCase(name string) string {
	for wordStart.MatchString(name) {
		name = wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}")
	}
	return strings.ToLower(name)
}

func describeRow(t reflect.Type) (*rowType, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("a row must be a struct with a field for each column, and %s is none", t)
	}
	row := &rowType{of: t}
	for found := range t.Fields() {
		column := cmp.Or(found.Tag.Get("db"), snakeCase(found.Name))
		switch {
		case column == "-":
			continue
		case !found.IsExported() || found.Anonymous:
			return nil, fmt.Errorf("field %s.%s is unexported or embedded; make it a plain exported field, or tag it `db:\"-\"`", t.Name(), found.Name)
		case slices.Contains(row.names(), column):
			return nil, fmt.Errorf("two fields of %s stand for column %q; give one another `db` tag", t.Name(), column)
		}
		sql := sqlTypeOf(found.Type)
		if tag := found.Tag.Get("sql"); tag != "" {
			sql.SQL, sql.Array = strings.CutSuffix(tag, "[]")
			if err := sql.Validate(); err != nil {
				return nil, fmt.Errorf("field %s.%s: %w", t.Name(), found.Name, err)
			}
		}
		row.fields = append(row.fields, field{found.Name, column, found.Index, sql})
	}
	return row, nil
}

// maxNameBytes is where Postgres cuts a name.
const maxNameBytes = 63

func describeOutput(t reflect.Type) (*rowType, error) {
	row, err := describeRow(t)
	if err != nil {
		return nil, err
	}
	if len(row.fields) == 0 {
		return nil, fmt.Errorf("%s has no column; give it an exported field", t)
	}
	for _, field := range row.fields {
		switch {
		case field.sql.SQL == "":
			return nil, fmt.Errorf("the type of field %s.%s does not tell its column's; name that in a tag such as `sql:\"numeric(12,2)\"`", t.Name(), field.name)
		case strings.HasPrefix(field.column, "datasponge_") || len(field.column) > maxNameBytes:
			return nil, fmt.Errorf("column %q starts with datasponge_ or is longer than %d bytes; give it another `db` tag", field.column, maxNameBytes)
		}
	}
	return row, nil
}

func (r *rowType) names() []string {
	names := make([]string, len(r.fields))
	for i, field := range r.fields {
		names[i] = field.column
	}
	return names
}

func (r *rowType) columns() []schemas.Column {
	columns := make([]schemas.Column, len(r.fields))
	for i, field := range r.fields {
		columns[i] = schemas.Column{Name: field.column, Type: field.sql}
	}
	return columns
}

const timestampWithZone = "timestamp with time zone"

var (
	sqlByType = map[reflect.Type]string{
		reflect.TypeFor[time.Time](): timestampWithZone, reflect.TypeFor[time.Duration](): "interval",
		reflect.TypeFor[[]byte](): "bytea", reflect.TypeFor[json.RawMessage](): "jsonb", reflect.TypeFor[[16]byte](): "uuid",
	}
	sqlByKind = map[reflect.Kind]string{
		reflect.Bool: "boolean", reflect.String: "text", reflect.Float32: "real", reflect.Float64: "double precision",
		reflect.Int8: "smallint", reflect.Int16: "smallint", reflect.Int32: "integer", reflect.Int: "bigint", reflect.Int64: "bigint",
		reflect.Uint8: "smallint", reflect.Uint16: "integer", reflect.Uint32: "bigint", reflect.Uint: "numeric", reflect.Uint64: "numeric",
		reflect.Struct: "jsonb", reflect.Map: "jsonb",
	}
)

func sqlTypeOf(t reflect.Type) schemas.Type {
	switch {
	case sqlByType[t] != "":
		return schemas.Type{SQL: sqlByType[t]}
	case t.Kind() == reflect.Pointer:
		return sqlTypeOf(t.Elem())
	case t.Implements(reflect.TypeFor[driver.Valuer]()):
		return schemas.Type{}
	case t.Kind() == reflect.Slice:
		element := sqlTypeOf(t.Elem())
		if element.Array || element.SQL == "jsonb" {
			return schemas.Type{SQL: "jsonb"}
		}
		return schemas.Type{SQL: element.SQL, Array: true}
	}
	return schemas.Type{SQL: sqlByKind[t.Kind()]}
}
