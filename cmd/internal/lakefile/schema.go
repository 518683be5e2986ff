package lakefile

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/data-sponge/datasponge/connectors"
)

// Schema returns the format's JSON Schema, for editors.
func Schema() map[string]any {
	registry := huma.NewMapRegistry("#/$defs/", func(t reflect.Type, hint string) string {
		if t == reflect.TypeFor[connectors.StreamSettings]() {
			return "Stream"
		}
		return huma.DefaultSchemaNamer(t, hint)
	})
	top := registry.Schema(reflect.TypeFor[Definitions](), true, "")
	types := registry.Map()
	for _, schema := range types {
		refuseNull(schema)
	}
	sections := types["Definitions"].Properties
	sections["format"].Maximum = new(float64(Format))
	for _, name := range []string{"sources", "warehouses", "views", "objects", "streams", "inlets", "routes", "screens"} {
		sections[name].Nullable = true
		sections[name].Extensions = map[string]any{"propertyNames": map[string]string{"pattern": "^[a-z][a-z0-9_]{0,47}$"}}
	}
	source := types["Source"].Properties
	source["mode"].AnyOf = []*huma.Schema{{Enum: []any{"auto", "log", "poll", "diff"}}, {Pattern: `\$\{`}}
	for _, key := range []string{"max_log", "overlap", "reconcile"} {
		// YAML reads an unquoted 0 as a number.
		source[key].Type, source[key].AnyOf = "", []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeInteger}}
	}
	types["Version"].OneOf = []*huma.Schema{{Required: []string{"sql"}}, {Required: []string{"file"}}}
	types["View"].OneOf = append([]*huma.Schema{{Required: []string{"versions"}}}, types["Version"].OneOf...)
	types["View"].Extensions = map[string]any{"dependentSchemas": map[string]any{
		"versions": map[string]any{"propertyNames": map[string]any{"enum": []string{"versions", "publish", "per_transaction", "events"}}},
	}}
	return map[string]any{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": DefaultName, "$ref": top.Ref, "$defs": types}
}

// refuseNull undoes Huma's leave for a nil slice or pointer, which the reader does not give.
func refuseNull(schema *huma.Schema) {
	if schema == nil {
		return
	}
	schema.Nullable, schema.Format = false, ""
	refuseNull(schema.Items)
	for _, property := range schema.Properties {
		refuseNull(property)
	}
}
