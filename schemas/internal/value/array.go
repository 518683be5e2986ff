package value

import "bytes"

func (f *Format) encodeArray(dst, text []byte) (_ []byte, fits bool) {
	// An array with other lower bounds starts with them, as in [0:1]={a,b}.
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return dst, false
	}
	body := text[1 : len(text)-1]
	if len(body) == 0 {
		return append(dst, EndOfBlocks), true
	}

	count := 0
	for at := 0; at <= len(body); count++ {
		size := f.elementSize(body[at:])
		if size == 0 {
			return dst, false
		}
		at += size + 1
	}
	dst = AppendLong(dst, int64(count))
	for at := 0; at < len(body); {
		size := f.elementSize(body[at:])
		if dst, fits = f.encodeElement(dst, body[at:at+size]); !fits {
			return dst, false
		}
		at += size + 1
	}
	return append(dst, EndOfBlocks), true
}

// elementSize measures the first element, quotes included. It gives 0 for a nested array or a malformed one.
func (f *Format) elementSize(body []byte) int {
	size := 0
	if len(body) > 0 && body[0] == '"' {
		for size = 1; size < len(body) && body[size] != '"'; size++ {
			if body[size] == '\\' {
				size++
			}
		}
		size++
	} else {
		for size < len(body) && !f.special(body[size]) {
			size++
		}
	}
	if size > len(body) || size < len(body) && body[size] != f.delimiter {
		return 0
	}
	return size
}

// special reports whether Postgres quotes an element that has this byte.
func (f *Format) special(c byte) bool {
	switch c {
	case '"', '\\', '{', '}', ' ', '\t', '\n', '\r', '\v', '\f':
		return true
	default:
		return c == f.delimiter
	}
}

func spellsNull(text []byte) bool { return len(text) == 4 && bytes.EqualFold(text, []byte("NULL")) }

func (f *Format) encodeElement(dst, element []byte) (_ []byte, fits bool) {
	if spellsNull(element) {
		return append(dst, FirstBranch), true
	}
	dst = append(dst, SecondBranch)
	if element[0] != '"' {
		return f.encodeScalar(dst, element)
	}
	start := len(dst)
	for i := 1; i < len(element)-1; i++ {
		if element[i] == '\\' {
			i++
		}
		dst = append(dst, element[i])
	}
	end := len(dst)
	dst, fits = f.encodeScalar(dst, dst[start:end])
	return moveDown(dst, start, end), fits
}

func (f *Format) decodeArray(dst []byte, r *Reader) []byte {
	dst = append(dst, '{')
	first := len(dst)
	for count := r.Block(); count > 0; count = r.Block() {
		for range count {
			if len(dst) > first {
				dst = append(dst, f.delimiter)
			}
			if r.Second() {
				dst = f.quote(f.decodeScalar(dst, r), len(dst))
			} else {
				dst = append(dst, "NULL"...)
			}
		}
	}
	return append(dst, '}')
}

// quote puts the element at dst[start:] in quotes if Postgres would.
func (f *Format) quote(dst []byte, start int) []byte {
	element, end := dst[start:], len(dst)
	needed := len(element) == 0 || spellsNull(element)
	for i := 0; i < len(element) && !needed; i++ {
		needed = f.special(element[i])
	}
	if !needed {
		return dst
	}
	dst = append(dst, '"')
	for _, c := range element {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return moveDown(append(dst, '"'), start, end)
}
