package cli

import (
	"errors"
	"strings"
	"time"
)

// A moment is a flag that takes a time, or how long ago it was.
type moment struct{ at *time.Time }

func (m moment) Type() string { return "time" }

func (m moment) String() string {
	if m.at.IsZero() {
		return ""
	}
	return m.at.Format(time.RFC3339)
}

func (m moment) Set(text string) error {
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil && text != "0" {
		*m.at = time.Now().Add(-ago.Abs())
		return nil
	}
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z07", "Z0700"} {
			if at, err := time.Parse(time.DateOnly+clock+zone, strings.Replace(text, " ", "T", 1)); err == nil && !at.IsZero() {
				*m.at = at
				return nil
			}
		}
	}
	return errors.New("write a time such as 2026-03-01T09:30:00Z, which is in UTC unless it has an offset, or how long ago, such as 90m")
}
