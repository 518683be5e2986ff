package mysql

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	wire "github.com/go-mysql-org/go-mysql/mysql"
)

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// maxJSONDepth is beyond the server's own limit, so that damage cannot exhaust the stack.
const maxJSONDepth = 1000

// A jsonValue is a document or a part of one.
type jsonValue struct {
	// scalar is the text of what is neither an object nor an array.
	scalar   []byte
	isObject bool
	// keys are ordered by length, and then by bytes.
	keys     []string
	elements []*jsonValue
}

func parseJSON(stored []byte) *jsonValue {
	if len(stored) == 0 {
		// Outside strict mode, this is what NULL becomes in a NOT NULL column.
		return &jsonValue{scalar: []byte("null")}
	}
	unread := jsonBudget(len(stored))
	return unread.parseValue(stored[0], stored[1:], 0)
}

// A jsonBudget counts the bytes of a document that are yet to be read. Parts are found by their
// offsets, and damaged ones that overlap could make gigabytes of a few bytes.
type jsonBudget int

func (b *jsonBudget) spend(part []byte) []byte {
	if *b -= jsonBudget(len(part)); *b < 0 {
		panic("parts of a JSON document overlap")
	}
	return part
}

func (b *jsonBudget) parseValue(kind byte, data cursor, depth int) *jsonValue {
	var text []byte
	switch kind {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return b.parseContainer(kind, data, depth)
	case jsonLiteral:
		text = []byte([]string{"null", "true", "false"}[data[0]])
	case jsonInt16, jsonInt32, jsonInt64:
		text = strconv.AppendInt(nil, data.signed(2<<((kind-jsonInt16)/2)), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		text = strconv.AppendUint(nil, data.unsigned(2<<((kind-jsonUint16)/2)), 10)
	case jsonDouble:
		number := math.Float64frombits(binary.LittleEndian.Uint64(b.spend(data.take(8))))
		if math.IsNaN(number) || math.IsInf(number, 0) {
			panic("a JSON number is not finite")
		}
		text = appendJSONDouble(nil, number)
	case jsonString:
		text = appendQuoted(nil, b.spend(takeJSONBytes(data)))
	case jsonOpaque:
		text = opaqueText(data[0], b.spend(takeJSONBytes(data[1:])))
	default:
		panic(fmt.Sprint("unknown JSON type ", kind))
	}
	return &jsonValue{scalar: text}
}

func takeJSONBytes(data cursor) []byte {
	length, size := binary.Uvarint(data)
	return data[size:][:length]
}

func (b *jsonBudget) parseContainer(kind byte, data cursor, depth int) *jsonValue {
	if depth > maxJSONDepth {
		panic("JSON nests too deeply")
	}
	width := 2
	if kind == jsonLargeObject || kind == jsonLargeArray {
		width = 4
	}
	value, entries := &jsonValue{isObject: kind == jsonSmallObject || kind == jsonLargeObject}, data
	count := entries.unsigned(width)
	entries.take(width)
	if value.isObject {
		for range count {
			offset, length := entries.unsigned(width), entries.unsigned(2)
			value.keys = append(value.keys, string(b.spend(data[offset:offset+length])))
		}
	}
	for range count {
		kind, entry := entries.take(1)[0], cursor(b.spend(entries.take(width)))
		inline := kind == jsonLiteral || kind == jsonInt16 || kind == jsonUint16 || width == 4 && (kind == jsonInt32 || kind == jsonUint32)
		if !inline {
			entry = data[entry.unsigned(width):]
		}
		value.elements = append(value.elements, b.parseValue(kind, entry, depth+1))
	}
	return value
}

// opaqueText spells a value of one of SQL's own types.
func opaqueText(sqlType byte, data cursor) []byte {
	var text []byte
	switch sqlType {
	case wire.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := data.unsigned(1), data.unsigned(1)
		return appendStoredDecimal(nil, &data, int(precision), int(scale))
	case wire.MYSQL_TYPE_DATE:
		text = appendPackedDateTime(nil, data.signed(8))[:len("0000-00-00")]
	case wire.MYSQL_TYPE_DATETIME, wire.MYSQL_TYPE_TIMESTAMP:
		text = appendPackedDateTime(nil, data.signed(8))
	case wire.MYSQL_TYPE_TIME:
		text = appendPackedTime(nil, data.signed(8))
	case wire.MYSQL_TYPE_VAR_STRING:
		text = data
	default:
		const lineBytes = 57
		for text = fmt.Appendf(nil, "base64:type%d:", sqlType); len(data) > 0; {
			if text = base64.StdEncoding.AppendEncode(text, data.take(min(lineBytes, len(data)))); len(data) > 0 {
				text = append(text, '\n')
			}
		}
	}
	return appendQuoted(nil, text)
}

var jsonEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case jsonEscapes[c] != 0:
			dst = append(dst, '\\', jsonEscapes[c])
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// appendText writes the value as the server would send it, but for exponents.
func (v *jsonValue) appendText(dst []byte) []byte {
	if v.scalar != nil {
		return append(dst, v.scalar...)
	}
	brackets := "[]"
	if v.isObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, element := range v.elements {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if v.isObject {
			dst = append(appendQuoted(dst, []byte(v.keys[i])), ": "...)
		}
		dst = element.appendText(dst)
	}
	return append(dst, brackets[1])
}
