// Package value turns one column's Postgres text into Avro's binary encoding and back, without allocating.
//
// The parsers know what Postgres prints, and a few other spellings that are sure to mean the same.
// They never guess: any other text does not fit, and the caller sends it on as it is.
package value

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hamba/avro/v2"

	"github.com/data-sponge/datasponge/schemas/internal/model"
)

type kind uint8

const (
	kindText kind = iota
	kindJSON
	kindUUID
	kindBytes
	kindBool
	kindLong
	kindFloat
	kindDouble
	kindDecimal
	kindDate
	kindTime
	kindTimestamp
	kindInstant
)

var kinds = map[string]kind{
	"json": kindJSON, "jsonb": kindJSON, "uuid": kindUUID, "bytea": kindBytes, "boolean": kindBool,
	"smallint": kindLong, "integer": kindLong, "bigint": kindLong, "real": kindFloat, "double precision": kindDouble,
	"date": kindDate, "time without time zone": kindTime,
	"timestamp without time zone": kindTimestamp, "timestamp with time zone": kindInstant,
}

// A Format is how the values of one type are written.
type Format struct {
	kind             kind
	array            bool
	delimiter        byte
	precision, scale int
}

// FormatOf returns the format of a valid type.
func FormatOf(t model.Type) Format {
	f := Format{array: t.Array, delimiter: ','}
	if t.SQL == "box" {
		f.delimiter = ';'
	}
	if precision, scale, ok := model.NumericModifiers(t.SQL); ok {
		// Avro wants 0 <= scale <= precision: numeric(2,-3) is a decimal(5,0), and numeric(2,5) a decimal(5,5).
		f.kind, f.precision, f.scale = kindDecimal, max(precision, precision-scale, scale), max(scale, 0)
		return f
	}
	name, rest, _ := strings.Cut(t.SQL, "(")
	_, suffix, _ := strings.Cut(rest, ")")
	f.kind = kinds[name+suffix]
	return f
}

// AlwaysFits reports whether the Avro type holds every value of the Postgres type.
func (f *Format) AlwaysFits() bool {
	switch f.kind {
	case kindDecimal, kindDate, kindTime, kindTimestamp, kindInstant:
		return false
	default:
		return !f.array
	}
}

// Schema returns the Avro type.
func (f *Format) Schema() (avro.Schema, error) {
	if !f.array {
		return f.scalarSchema(), nil
	}
	element, err := avro.NewUnionSchema([]avro.Schema{avro.NewNullSchema(), f.scalarSchema()})
	if err != nil {
		return nil, err
	}
	return avro.NewArraySchema(element), nil
}

func (f *Format) scalarSchema() avro.Schema {
	logical := func(t avro.Type, l avro.LogicalType) avro.Schema {
		return avro.NewPrimitiveSchema(t, avro.NewPrimitiveLogicalSchema(l))
	}
	switch f.kind {
	case kindUUID:
		return logical(avro.String, avro.UUID)
	case kindBytes:
		return avro.NewPrimitiveSchema(avro.Bytes, nil)
	case kindBool:
		return avro.NewPrimitiveSchema(avro.Boolean, nil)
	case kindLong:
		return avro.NewPrimitiveSchema(avro.Long, nil)
	case kindFloat:
		return avro.NewPrimitiveSchema(avro.Float, nil)
	case kindDouble:
		return avro.NewPrimitiveSchema(avro.Double, nil)
	case kindDecimal:
		return avro.NewPrimitiveSchema(avro.Bytes, avro.NewDecimalLogicalSchema(f.precision, f.scale))
	case kindDate:
		return logical(avro.Int, avro.Date)
	case kindTime:
		return logical(avro.Long, avro.TimeMicros)
	case kindTimestamp:
		return logical(avro.Long, avro.LocalTimestampMicros)
	case kindInstant:
		return logical(avro.Long, avro.TimestampMicros)
	default:
		return avro.NewPrimitiveSchema(avro.String, nil)
	}
}

// Encode appends the Avro value of text. If that does not fit, the caller must cut off what was appended.
// Text that is not UTF-8 never fits.
func (f *Format) Encode(dst, text []byte) (_ []byte, fits bool) {
	if f.array {
		return f.encodeArray(dst, text)
	}
	return f.encodeScalar(dst, text)
}

func (f *Format) encodeScalar(dst, text []byte) (_ []byte, fits bool) {
	var n int64
	switch f.kind {
	case kindText, kindJSON:
		return AppendString(dst, text), utf8.Valid(text)
	case kindUUID:
		return encodeUUID(dst, text)
	case kindBytes:
		return encodeBytea(dst, text)
	case kindBool:
		yes := string(text) == "t" || string(text) == "true"
		return AppendBool(dst, yes), yes || string(text) == "f" || string(text) == "false"
	case kindFloat:
		return encodeFloat(dst, text, 32)
	case kindDouble:
		return encodeFloat(dst, text, 64)
	case kindDecimal:
		return encodeDecimal(dst, text, f.precision, f.scale)
	case kindLong:
		n, fits = parseLong(text)
	case kindDate:
		n, fits = parseDate(text)
	case kindTime:
		n, fits = parseTime(text)
	case kindTimestamp:
		n, fits = parseTimestamp(text)
	case kindInstant:
		n, fits = parseInstant(text)
	}
	return AppendLong(dst, n), fits
}

// Decode reads one value and appends its Postgres text.
func (f *Format) Decode(dst []byte, r *Reader) []byte {
	if f.array {
		return f.decodeArray(dst, r)
	}
	return f.decodeScalar(dst, r)
}

func (f *Format) decodeScalar(dst []byte, r *Reader) []byte {
	switch f.kind {
	case kindUUID:
		text := r.Bytes()
		if !isUUID(text) {
			r.Fail(errors.New("a UUID is malformed"))
		}
		return append(dst, text...)
	case kindBytes:
		return hex.AppendEncode(append(dst, `\x`...), r.Bytes())
	case kindBool:
		if r.Bool() {
			return append(dst, 't')
		}
		return append(dst, 'f')
	case kindLong:
		return strconv.AppendInt(dst, r.Long(), 10)
	case kindFloat:
		return decodeFloat(dst, r, 32)
	case kindDouble:
		return decodeFloat(dst, r, 64)
	case kindDecimal:
		return decodeDecimal(dst, r, f.precision, f.scale)
	case kindDate:
		return appendDate(dst, r.between(firstDay, lastDay, "date"))
	case kindTime:
		return appendTime(dst, r.between(0, microsPerDay-1, "time"))
	case kindTimestamp:
		return decodeTimestamp(dst, r, ' ')
	case kindInstant:
		return append(decodeTimestamp(dst, r, ' '), "+00"...)
	default:
		return append(dst, r.Text()...)
	}
}

// Skip reads past one value.
func (f *Format) Skip(r *Reader) {
	if !f.array {
		f.skipScalar(r)
		return
	}
	for count := r.Block(); count > 0; count = r.Block() {
		for range count {
			if r.Second() {
				f.skipScalar(r)
			}
		}
	}
}

func (f *Format) skipScalar(r *Reader) {
	switch f.kind {
	case kindText, kindJSON, kindUUID, kindBytes, kindDecimal:
		r.Bytes()
	case kindBool:
		r.Bool()
	case kindFloat:
		r.take(4)
	case kindDouble:
		r.take(8)
	default:
		r.Long()
	}
}

func encodeBytea(dst, text []byte) (_ []byte, fits bool) {
	if len(text) < 2 || string(text[:2]) != `\x` {
		return dst, false
	}
	dst, err := hex.AppendDecode(AppendLong(dst, int64(len(text)/2-1)), text[2:])
	return dst, err == nil
}

func encodeUUID(dst, text []byte) (_ []byte, fits bool) {
	if !isUUID(text) {
		return dst, false
	}
	dst = AppendLong(dst, int64(len(text)))
	for _, c := range text {
		dst = append(dst, c|lowerCase)
	}
	return dst, true
}

// lowerCase is the bit that makes an ASCII letter small. Digits and '-' have it already.
const lowerCase = 0x20

func isUUID(text []byte) bool {
	const pattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(text) != len(pattern) {
		return false
	}
	for i, c := range text {
		isHex := isDigit(c) || 'a' <= c|lowerCase && c|lowerCase <= 'f'
		if c != '-' && !isHex || (c == '-') != (pattern[i] == '-') {
			return false
		}
	}
	return true
}
