package streams

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/data-sponge/datasponge/streams/internal/names"
)

// A Refusal is an error in what the user asked for, as opposed to a fault of a server.
// Nothing was changed.
type Refusal struct {
	// Missing is true where the thing that was named does not exist.
	Missing bool
	cause   error
}

func (r *Refusal) Error() string { return r.cause.Error() }
func (r *Refusal) Unwrap() error { return r.cause }

// Refuse returns a Refusal, formatted as by fmt.Errorf.
func Refuse(format string, args ...any) error { return &Refusal{cause: fmt.Errorf(format, args...)} }

// Unknown refuses a name that is not among known, and suggests the nearest one or else the cure.
func Unknown(what, name string, known []string, cure string) error {
	if len(name) > 200 {
		return Refuse("no %s has a name of %d bytes; %s", what, len(name), cure)
	}
	nearest, best := "", len(name)/2+2
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < best {
			nearest, best = candidate, distance
		}
	}
	if nearest != "" {
		cure = fmt.Sprintf("did you mean %q?", nearest)
	}
	return &Refusal{Missing: true, cause: fmt.Errorf("there is no %s %q; %s", what, name, cure)}
}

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
