package streams

import (
	"regexp"

	"github.com/data-sponge/datasponge/streams/internal/names"
)

// The length leaves room for a version's suffix within Postgres's 63 bytes.
var plainName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// SplitName takes apart SOURCE.TABLE, whose table may be quoted as in SQL.
func SplitName(name string) (source, table string) { return names.Split(name) }

// CheckName refuses a name for a source or view that would need quotes in SQL or escapes in Kafka.
func CheckName(what, name string) error {
	if !plainName.MatchString(name) {
		// The name is not quoted, as it may be a URL with a password, given in the wrong place.
		return Refuse("that is no name for a %s; use up to 48 lower-case letters, digits and underscores, starting with a letter", what)
	}
	return nil
}
