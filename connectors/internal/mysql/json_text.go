package mysql

import (
	"bytes"
	"strconv"
)

// appendJSON respells MySQL's JSON text as Postgres prints jsonb. They agree on spacing, escapes
// and the order of keys, which leaves numbers and NUL.
func appendJSON(dst, text []byte) (_ []byte, err error) {
	start := len(dst)
	if dst, err = appendUTF8(dst, text); err != nil {
		return dst, err
	}
	for dst = dst[:start]; len(text) > 0; {
		length := 1
		switch c := text[0]; {
		case c == '"':
			dst, length = appendJSONString(dst, text)
		case c == '-' || isDigit(c):
			length = len(text) - len(bytes.TrimLeft(text, "0123456789+-.eE"))
			dst = appendJSONNumber(dst, text[:length])
		default:
			dst = append(dst, c)
		}
		text = text[length:]
	}
	return dst, nil
}

// appendJSONString copies the string that text starts with, and returns its length there.
func appendJSONString(dst, text []byte) ([]byte, int) {
	const escapedNUL = `\u0000`
	dst = append(dst, '"')
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return append(dst, c), i + 1
		case c == '\n':
			// Older releases leave a line break of base64 as it is.
			dst = append(dst, `\n`...)
		case c != '\\' || i+1 == len(text):
			dst = append(dst, c)
		case bytes.HasPrefix(text[i:], []byte(escapedNUL)):
			dst, i = append(dst, encodedStandIn...), i+len(escapedNUL)-1
		default:
			dst, i = append(dst, c, text[i+1]), i+1
		}
	}
	return dst, len(text)
}

func appendJSONNumber(dst, text []byte) []byte {
	if bytes.ContainsAny(text, "eE") {
		if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			text = appendJSONDouble(nil, number)
		}
	}
	return appendDecimal(dst, text)
}

// appendJSONDouble gives a whole number a fraction, as MySQL does to keep it apart from an integer.
func appendJSONDouble(dst []byte, number float64) []byte {
	start := len(dst)
	if dst = strconv.AppendFloat(dst, number, 'f', -1, 64); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
