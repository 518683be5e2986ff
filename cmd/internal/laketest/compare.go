package laketest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/stretchr/testify/require"
)

// ViewEquals requires views.<view> to hold what the source answers to query, whose tables are named <name>.<table>.
func (l *Lake) ViewEquals(view string, source *Database, name, query string) {
	l.t.Helper()
	SameRows(l.t, source.Rows(RenameSource(query, name, "public")), l.Warehouse.Rows("TABLE views."+view), "views."+view)
}

// RenameSource changes the source that a query's table names start with.
func RenameSource(query, from, to string) string {
	return regexp.MustCompile(`\b`+regexp.QuoteMeta(from)+`\.`).ReplaceAllLiteralString(query, to+".")
}

// SameRows compares two multisets, and shows a few of the rows in which they differ.
func SameRows(t require.TestingT, want, got []string, what string) {
	if test, isTest := t.(interface{ Helper() }); isTest {
		test.Helper()
	}
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	maps.DeleteFunc(surplus, func(_ string, count int) bool { return count == 0 })
	if len(surplus) == 0 {
		return
	}
	report := fmt.Sprintf("%s has %d rows and should have %d; %d differ (+ extra, - missing):", what, len(got), len(want), len(surplus))
	for _, row := range slices.Sorted(maps.Keys(surplus))[:min(10, len(surplus))] {
		report += fmt.Sprintf("\n%+d %.600s", surplus[row], row)
	}
	require.Fail(t, report)
}
