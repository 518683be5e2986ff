package lakefile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/views"
)

// No file makes a message show a variable's value, and one that cannot be read says why.
func FuzzRead(f *testing.F) {
	const secret = "hunter2hunter2"
	f.Add("format: 1\nsources:\n  shop: &s\n    url: postgres://u:${PW}@h/d\n    interval: ${PW}\n    tables: [a, \"${PW}\"]\n  copy:\n    <<: *s\n")
	f.Add("format: 1\nviews:\n  a:\n    sql: |\n      SELECT 1\n    indexes: [[x]]\n  b:\n    versions:\n      - {version: 2, file: b.sql, promoted: true}\n")
	f.Add("format: 1\nsources: {shop: {url: 'mysql://h/d', password: '${PW}', mode: log}}\nviews: {a: {sql: \"SELECT\\n 1\"}}")
	f.Fuzz(func(t *testing.T, text string) {
		document := Read("f.yaml", text, given{"PW": secret, "b.sql": "SELECT 2"})
		problems := document.Problems()
		require.False(t, document.Unreadable && len(problems) == 0)
		if strings.Contains(text, secret) {
			return
		}
		for _, problem := range append(problems, document.Warnings...) {
			require.NotContains(t, problem.String(), secret)
		}
	})
}

func FuzzExport(f *testing.F) {
	f.Add("SELECT 1\n  -- ${A}\n", "a: b")
	f.Add(" \n\t", "\u0085")
	f.Fuzz(func(t *testing.T, sql, role string) {
		if sql == "" || role == "" || !utf8.ValidString(sql) || !utf8.ValidString(role) || len(sql)+len(role) > MaxBytes/16 {
			return
		}
		versions := []views.Declaration{{Request: views.Request{Name: "a", SQL: sql, Grants: []string{role}}}}
		exported, err := Describe(nil, versions).YAML()
		require.NoError(t, err)
		require.Equal(t, versions, read(t, exported, nil).Versions, exported)
	})
}
