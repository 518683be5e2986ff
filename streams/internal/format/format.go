// Package format reads the JSON that any earlier build stored in the lake's own topics.
//
// A topic keeps its records for ever, and so does the archive. So they are never rewritten, but
// brought up to date each time that they are read.
package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// ErrForeign means that a value is no JSON object with a format.
var ErrForeign = errors.New("it was not written by Data Sponge")

// A Step changes the fields of the record under key from one format to the next.
type Step func(key string, fields map[string]json.RawMessage) error

// Steps lead from format 1 to the present one. Adding a step is what makes a new format.
type Steps []Step

// Current is the format that this build writes.
func (s Steps) Current() int { return len(s) + 1 }

// Read decodes a stored value into its present form. It refuses a newer format.
func (s Steps) Read(key string, stored []byte, into any) error {
	// Only the format is read at first, since a newer one may have changed any other field.
	var found struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(stored, &found); {
	case err != nil || found.Format < 1:
		return ErrForeign
	case found.Format > s.Current():
		return fmt.Errorf("%s has format %d, and this build reads up to %d; upgrade Data Sponge", key, found.Format, s.Current())
	case found.Format < s.Current():
		if stored, err = s.upgrade(key, stored, found.Format); err != nil {
			return fmt.Errorf("upgrade %s from format %d: %w", key, found.Format, err)
		}
	}
	if json.Unmarshal(stored, into) != nil {
		return ErrForeign
	}
	return nil
}

func (s Steps) upgrade(key string, stored []byte, from int) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(stored, &fields); err != nil {
		return nil, err
	}
	for _, step := range s[from-1:] {
		if err := step(key, fields); err != nil {
			return nil, err
		}
	}
	fields["format"] = json.RawMessage(strconv.Itoa(s.Current()))
	return json.Marshal(fields)
}
