package codec

import (
	"fmt"
	"regexp"
	"strings"
)

// escapeLookalike matches text that would be written the way an escape is.
var escapeLookalike = regexp.MustCompile(`^_x[0-9A-F]{2}[^A-Za-z0-9]`)

// avroName writes each byte that Avro forbids as _xHH_. No two names give the same result, and a name's
// result depends on nothing else: numbering collisions would rename a field when its neighbour is dropped.
func avroName(name string) string {
	if name == "" {
		return "_x00_" // no identifier has a NUL byte
	}
	var out strings.Builder
	for i, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9' && i > 0,
			c == '_' && !escapeLookalike.MatchString(name[i:]):
			out.WriteByte(c)
		default:
			fmt.Fprintf(&out, "_x%02X_", c)
		}
	}
	return out.String()
}
