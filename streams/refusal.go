package streams

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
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
