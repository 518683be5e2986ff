package job

import (
	"context"
	"maps"
	"slices"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/plan"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// PlanAhead plans a version against the ledger as it will be once some sources have registered
// their coming tables, which are given by source and name.
func PlanAhead(ctx context.Context, lake *streams.Lake, store *warehouse.Warehouse, definition Definition, coming map[string]map[string]schemas.Table) (planned *warehouse.Plan, err error) {
	inlined, err := definition.Inline()
	if err != nil {
		return nil, err
	}
	defer func() { err = inlined.Trace(err) }()
	spec := definition.Spec()
	spec.SQL = inlined.SQL
	query, err := plan.Parse(spec.SQL)
	if err != nil {
		return nil, err
	}
	_, shapes, err := resolveAll(ctx, lake, query, slices.DeleteFunc(query.Refs(), func(ref plan.Ref) bool { return coming[ref.Source] != nil }))
	if err != nil {
		return nil, err
	}
	for _, ref := range query.Refs() {
		if tables := coming[ref.Source]; tables != nil {
			if shapes[ref], err = resolveAhead(query, ref, tables); err != nil {
				return nil, err
			}
		}
	}
	if err := store.Setup(ctx, lake.ID()); err != nil {
		return nil, err
	}
	return store.Plan(ctx, spec, shapes)
}

func resolveAhead(query *plan.Query, ref plan.Ref, tables map[string]schemas.Table) (schemas.Table, error) {
	if shape, exists := tables[ref.Table]; exists {
		return shape, nil
	}
	for _, shape := range tables {
		if shape.Schema+"."+shape.Name == ref.Table {
			return shape, nil
		}
	}
	cure := "its source captures no table"
	if nearest := plan.Nearest(ref.Table, slices.Sorted(maps.Keys(tables))); nearest != "" {
		cure = "did you mean " + plan.Ref{Source: ref.Source, Table: nearest}.String() + ", or does its source leave it out?"
	}
	return schemas.Table{}, query.RefuseTable(ref, "there is no table "+ref.String(), cure)
}
