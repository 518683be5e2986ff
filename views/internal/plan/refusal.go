package plan

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A Refusal rejects what a user asked for. Trying the same thing again is useless.
type Refusal struct {
	Cause string
	Cure  string
	// Line and Column count from 1. They are 0 where no one place in the SQL is at fault.
	Line, Column int
}

func (r *Refusal) Error() string {
	message := r.Cause
	if r.Line > 0 {
		message += fmt.Sprintf(" (line %d, column %d)", r.Line, r.Column)
	}
	if r.Cure != "" {
		message += "; " + r.Cure
	}
	return message
}

// refuseAt points at a byte of sql, or nowhere if offset is negative.
func refuseAt(sql string, offset int, cause, cure string) *Refusal {
	refusal := &Refusal{Cause: cause, Cure: cure}
	if offset >= 0 && offset <= len(sql) {
		before := sql[:offset]
		refusal.Line = 1 + strings.Count(before, "\n")
		refusal.Column = 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	}
	return refusal
}

// offsetIn undoes refuseAt.
func (r *Refusal) offsetIn(sql string) int {
	start := 0
	for range r.Line - 1 {
		start += strings.IndexByte(sql[start:], '\n') + 1
	}
	return start + byteOffset(sql[start:], r.Column)
}

// byteOffset converts one of Postgres's error positions, which count characters from 1.
func byteOffset(sql string, position int) int {
	if position < 1 {
		return -1
	}
	for offset := range sql {
		if position--; position == 0 {
			return offset
		}
	}
	return len(sql)
}

// Nearest returns the candidate that name most likely misspells, or "" if there are no candidates.
func Nearest(name string, candidates []string) string {
	nearest, least := "", -1
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if least < 0 || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
