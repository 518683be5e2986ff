// Package codec writes a table's rows as Avro keys and envelopes in the Confluent wire format, and reads them back.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

// ErrUndecodable marks a fault in the record itself, which trying again cannot cure.
var ErrUndecodable = errors.New("undecodable record")

// A Codec encodes and decodes the records of one version of a table. It is safe for concurrent use.
type Codec struct {
	table          model.Table
	keyID, valueID int
	fields         []field
	key            []int          // positions in fields, in key order
	byAvroName     map[string]int // only for reading exact values
	tableName      []byte         // source.name, source.schema and source.table, encoded
}

type field struct {
	value.Format
	column, avroName string
	inKey            bool
	required         bool // it is in the key and always fits, so it is written without a union
}

func newCodec(table model.Table, keyID, valueID int) *Codec {
	c := &Codec{table: table, keyID: keyID, valueID: valueID, byAvroName: map[string]int{}}
	for i, column := range table.Columns {
		f := field{Format: value.FormatOf(column.Type), column: column.Name, avroName: avroName(column.Name)}
		f.inKey = slices.Contains(table.Key, column.Name)
		f.required = f.inKey && f.AlwaysFits()
		c.fields = append(c.fields, f)
		c.byAvroName[f.avroName] = i
	}
	for _, name := range table.Key {
		c.key = append(c.key, table.Index(name))
	}
	for _, part := range []string{table.Source, table.Schema, table.Name} {
		c.tableName = value.AppendString(c.tableName, part)
	}
	return c
}

// Table returns the table's shape. Callers share its slices, and must not change them.
func (c *Codec) Table() model.Table { return c.table }

// KeyID returns the registry's id of the key schema.
func (c *Codec) KeyID() int { return c.keyID }

// ValueID returns the registry's id of the envelope's schema.
func (c *Codec) ValueID() int { return c.valueID }

func (c *Codec) checkWidth(row model.Row) error {
	if len(row) != len(c.fields) {
		return fmt.Errorf("a row has %d values, but table %q has %d columns; register the table's present shape",
			len(row), c.table.Name, len(c.fields))
	}
	return nil
}

// checkMisfit reports why a value that has no typed form cannot travel as text or NULL either.
// Its errors leave the value out, because they end up in logs.
func (c *Codec) checkMisfit(position int, text []byte) error {
	switch f := &c.fields[position]; {
	case text == nil:
		return fmt.Errorf("key column %q of table %q is NULL; fill it in, or choose another key", f.column, c.table.Name)
	case !utf8.Valid(text):
		return fmt.Errorf("column %q of table %q has text that is not UTF-8; repair the value at the source",
			f.column, c.table.Name)
	case f.required:
		return fmt.Errorf("key column %q of table %q has a value that is no %s; repair it, or declare the column as text",
			f.column, c.table.Name, c.table.Columns[position].Type.SQL)
	default:
		return nil
	}
}

// The wire format is a zero byte, the schema's id in four bytes, and the Avro value.
const headerSize = 5

func appendHeader(dst []byte, id int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(id))
}

// SchemaID returns the id that a key or value starts with.
func SchemaID(record []byte) (int, error) {
	if len(record) >= headerSize && record[0] == 0 {
		if id := binary.BigEndian.Uint32(record[1:]); id <= math.MaxInt32 {
			return int(id), nil
		}
	}
	return 0, fmt.Errorf("%w: it does not start with a zero byte and a schema id; "+
		"keep other producers off the ledger's topics", ErrUndecodable)
}

func open(record []byte, wantID int) (value.Reader, error) {
	id, err := SchemaID(record)
	if err != nil {
		return value.Reader{}, err
	}
	if id != wantID {
		return value.Reader{}, fmt.Errorf("%w: it has schema %d, and this codec reads %d; get its codec from the registry",
			ErrUndecodable, id, wantID)
	}
	return value.NewReader(record[headerSize:]), nil
}

func (c *Codec) undecodable(what string, cause error) error {
	return fmt.Errorf("%w: %s of table %q does not match its schema: %w", ErrUndecodable, what, c.table.Name, cause)
}
