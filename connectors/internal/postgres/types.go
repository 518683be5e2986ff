package postgres

import (
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/schemas"
)

var (
	//go:embed sql/types_list.sql
	typesList string
	//go:embed sql/collations_list.sql
	collationsList string
)

type catalogType struct {
	OID          uint32
	Name         string
	Kind         string
	Base         uint32
	BaseSpelling string
	Element      uint32
	Labels       []string
	Fields       []attribute
	// Bound is the type of a range's ends.
	Bound uint32
	// LabelEdits changes whenever a label is renamed, also if it is then renamed back.
	LabelEdits string
}

type typeCatalog struct {
	types      map[uint32]catalogType
	collations map[uint32]string
}

func loadTypes(ctx context.Context, tx pgx.Tx, attributes []attribute) (typeCatalog, error) {
	catalog := typeCatalog{types: map[uint32]catalogType{}, collations: map[uint32]string{}}
	var oids, collations []uint32
	for _, attribute := range attributes {
		oids, collations = append(oids, attribute.Type), append(collations, attribute.Collation)
	}
	rows, _ := tx.Query(ctx, typesList, distinct(oids))
	types, err := pgx.CollectRows(rows, pgx.RowToStructByPos[catalogType])
	if err != nil {
		return catalog, err
	}
	for _, found := range types {
		catalog.types[found.OID] = found
		for _, field := range found.Fields {
			collations = append(collations, field.Collation)
		}
	}
	var oid uint32
	var name string
	rows, _ = tx.Query(ctx, collationsList, distinct(collations))
	_, err = pgx.ForEachRow(rows, []any{&oid, &name}, func() error {
		catalog.collations[oid] = name
		return nil
	})
	return catalog, err
}

func distinct(oids []uint32) []uint32 {
	slices.Sort(oids)
	return slices.Compact(oids)
}

func (c typeCatalog) columns(attributes []attribute) []schemas.Column {
	columns := make([]schemas.Column, len(attributes))
	for i, attribute := range attributes {
		columns[i] = schemas.Column{Name: attribute.Name, Type: c.resolve(attribute.Type, attribute.Spelling)}
		columns[i].Type.Collation = c.collations[attribute.Collation]
	}
	return columns
}

// edition changes when an ALTER TYPE respells a type's stored values, which no log or cursor shows.
// It is empty for a type that cannot be altered so.
func (c typeCatalog) edition(oid uint32) string {
	found, known := c.types[oid]
	if !known {
		return ""
	}
	edition := found.LabelEdits + c.edition(found.Base) + c.edition(found.Element) + c.edition(found.Bound)
	for _, field := range found.Fields {
		edition += "." + strconv.Itoa(int(field.Number)) + c.edition(field.Type)
	}
	return edition
}

// resolve takes a type as format_type spells it down to what the ledger knows.
func (c typeCatalog) resolve(oid uint32, spelling string) schemas.Type {
	found := c.types[oid]
	asText := schemas.Type{SQL: "text", Name: found.Name}
	switch {
	case found.Kind == "d":
		return c.resolve(found.Base, found.BaseSpelling)
	case found.Element != 0:
		element := c.resolve(found.Element, strings.TrimSuffix(spelling, "[]"))
		if element.Array {
			// An array of a domain over an array has no counterpart without the domain.
			return asText
		}
		element.Array = true
		return element
	case found.Kind == "e" && len(found.Labels) > 0:
		asText.Labels = found.Labels
	case found.Kind == "c" && len(found.Fields) > 0:
		asText.Fields = c.columns(found.Fields)
	case (schemas.Type{SQL: spelling}).Validate() == nil:
		return schemas.Type{SQL: spelling}
	}
	return asText
}
