package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hamba/avro/v2"

	"github.com/data-sponge/datasponge/schemas/internal/avroschema"
	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

// Properties of the envelope's schema. Any change to the schemas that a table gets needs a new format version.
const (
	formatProperty = "datasponge.format"
	tableProperty  = "datasponge.table"
	formatVersion  = 1
)

// Schemas returns the Avro schemas of a table's keys and values.
func Schemas(table model.Table) (keySchema, valueSchema string, err error) {
	key, envelope, err := build(table)
	if err != nil {
		return "", "", err
	}
	keyJSON, keyErr := json.Marshal(key)
	valueJSON, valueErr := json.Marshal(envelope)
	return string(keyJSON), string(valueJSON), errors.Join(keyErr, valueErr)
}

// Parse returns the codec of two registered schemas. Its errors wrap ErrUndecodable, except
// for a newer format: such a record is sound, and must not be set aside.
func Parse(keyID int, keySchema string, valueID int, valueSchema string) (*Codec, error) {
	table, err := tableOf(keySchema, valueSchema)
	if errors.Is(err, errNewer) {
		return nil, fmt.Errorf("schema %d %w", valueID, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: schemas %d and %d are not the key and value of a ledger table: %w",
			ErrUndecodable, keyID, valueID, err)
	}
	return newCodec(table, keyID, valueID), nil
}

var errNewer = errors.New("upgrade Data Sponge")

func tableOf(keySchema, valueSchema string) (table model.Table, err error) {
	key, keyErr := avroschema.Parse(keySchema)
	parsed, valueErr := avroschema.Parse(valueSchema)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return table, err
	}
	envelope, ok := parsed.(*avro.RecordSchema)
	if !ok || envelope.Prop(formatProperty) == nil {
		return table, errors.New("another producer wrote the value's schema; keep it off the ledger's topics")
	}
	if format, _ := envelope.Prop(formatProperty).(float64); format > formatVersion {
		return table, fmt.Errorf("has format %v, and this build reads up to %d; %w", format, formatVersion, errNewer)
	} else if format != formatVersion {
		return table, fmt.Errorf("property %s is no format", formatProperty)
	}
	described, err := json.Marshal(envelope.Prop(tableProperty))
	if err != nil {
		return table, err
	}
	if err := json.Unmarshal(described, &table); err != nil {
		return table, fmt.Errorf("property %s: %w", tableProperty, err)
	}

	// We decode by the table, and everybody else by the fields, so the two must agree.
	// A registry may have respelled the JSON, which the canonical form ignores.
	wantKey, wantEnvelope, err := build(table)
	switch {
	case err != nil:
		return table, err
	case envelope.String() != wantEnvelope.String():
		return table, fmt.Errorf("the value's fields do not match its property %s", tableProperty)
	case key.String() != wantKey.String():
		return table, fmt.Errorf("the key's schema does not belong to this version of table %q", table.Name)
	}
	return table, nil
}

func build(table model.Table) (key, envelope avro.Schema, err error) {
	if err := model.CheckTable(table); err != nil {
		return nil, nil, err
	}
	b := builder{namespace: avroName(table.Source) + "." + avroName(table.Schema) + "." + avroName(table.Name)}
	key, envelope = b.key(table), b.envelope(table)
	return key, envelope, b.err
}

// A builder keeps hamba's errors, so that the schemas below read as they will look.
type builder struct {
	namespace string
	err       error
}

func (b *builder) key(table model.Table) avro.Schema {
	if len(table.Key) == 0 {
		return b.record("Key", nil, b.field("row_digest", plain(avro.String)), b.field("row_copy", plain(avro.Long)))
	}
	var fields []*avro.Field
	for _, name := range table.Key {
		schema, alwaysFits := b.typed(table.Columns[table.Index(name)].Type)
		if !alwaysFits {
			schema = b.union(schema, plain(avro.String))
		}
		fields = append(fields, b.field(avroName(name), schema))
	}
	return b.record("Key", nil, fields...)
}

func (b *builder) row(table model.Table) *avro.RecordSchema {
	fields := make([]*avro.Field, len(table.Columns))
	for i, column := range table.Columns {
		if schema, alwaysFits := b.typed(column.Type); alwaysFits && slices.Contains(table.Key, column.Name) {
			fields[i] = b.field(avroName(column.Name), schema)
		} else {
			fields[i] = b.nullable(avroName(column.Name), schema)
		}
	}
	return b.record("Value", nil, fields...)
}

func (b *builder) envelope(table model.Table) avro.Schema {
	row, text, long := b.row(table), plain(avro.String), plain(avro.Long)
	if b.err != nil {
		return nil
	}
	return b.record("Envelope", map[string]any{formatProperty: formatVersion, tableProperty: table},
		b.nullable("before", row),
		b.nullable("after", avro.NewRefSchema(row)),
		b.field("op", text),
		b.field("source", b.record("Source", nil,
			b.field("connector", text),
			b.field("name", text),
			b.field("schema", text),
			b.field("table", text),
			b.field("snapshot", plain(avro.Boolean)),
			b.nullable("txId", text),
			b.nullable("ts_ms", long),
			b.nullable("ts_us", long),
			b.field("sequence", long),
		)),
		b.field("ts_ms", long),
		b.nullable("exact", b.record("Exact", nil,
			b.field("before", avro.NewMapSchema(text)),
			b.field("after", avro.NewMapSchema(text)),
		)),
	)
}

func plain(t avro.Type) avro.Schema { return avro.NewPrimitiveSchema(t, nil) }

func (b *builder) typed(t model.Type) (_ avro.Schema, alwaysFits bool) {
	format := value.FormatOf(t)
	schema, err := format.Schema()
	b.err = errors.Join(b.err, err)
	return schema, format.AlwaysFits()
}

func (b *builder) record(name string, properties map[string]any, fields ...*avro.Field) *avro.RecordSchema {
	record, err := avro.NewRecordSchema(name, b.namespace, fields, avro.WithProps(properties))
	b.err = errors.Join(b.err, err)
	return record
}

func (b *builder) field(name string, schema avro.Schema, options ...avro.SchemaOption) *avro.Field {
	field, err := avro.NewField(name, schema, options...)
	b.err = errors.Join(b.err, err)
	return field
}

func (b *builder) nullable(name string, schema avro.Schema) *avro.Field {
	return b.field(name, b.union(avro.NewNullSchema(), schema), avro.WithDefault(nil))
}

func (b *builder) union(first, second avro.Schema) avro.Schema {
	union, err := avro.NewUnionSchema([]avro.Schema{first, second})
	b.err = errors.Join(b.err, err)
	return union
}
