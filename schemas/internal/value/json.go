package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
)

// AppendJSON appends text as the plainest JSON value that loses nothing, on one line.
func (f *Format) AppendJSON(dst, text []byte) []byte {
	if text == nil {
		return append(dst, "null"...)
	}
	start := len(dst)
	dst, fits := f.Encode(dst, text)
	if !fits {
		return AppendJSONString(dst[:start], string(text))
	}
	end, r := len(dst), NewReader(dst[start:])
	if !f.array {
		return moveDown(f.scalarJSON(dst, &r), start, end)
	}
	dst = append(dst, '[')
	for i := range r.Block() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if r.Second() {
			dst = f.scalarJSON(dst, &r)
		} else {
			dst = append(dst, "null"...)
		}
	}
	return moveDown(append(dst, ']'), start, end)
}

func (f *Format) scalarJSON(dst []byte, r *Reader) []byte {
	switch f.kind {
	case kindBool:
		return strconv.AppendBool(dst, r.Bool())
	case kindTimestamp:
		return append(decodeTimestamp(append(dst, '"'), r, 'T'), '"')
	case kindInstant:
		return append(decodeTimestamp(append(dst, '"'), r, 'T'), 'Z', '"')
	case kindJSON:
		text, out := r.Bytes(), bytes.NewBuffer(dst)
		if json.Compact(out, text) != nil {
			return AppendJSONString(dst, string(text))
		}
		return out.Bytes()
	default:
		start := len(dst)
		dst = f.decodeScalar(dst, r)
		isNumber := f.kind == kindLong || f.kind == kindFloat || f.kind == kindDouble
		if isNumber && isDigit(dst[len(dst)-1]) { // not NaN or an infinity
			return dst
		}
		return AppendJSONString(dst[:start], string(dst[start:]))
	}
}

// AppendJSONString appends text in quotes, escaping no more than JSON requires.
func AppendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', byte(c))
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, string(c)...)
		}
	}
	return append(dst, '"')
}
