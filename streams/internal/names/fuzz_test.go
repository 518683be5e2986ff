package names

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var legalInKafka = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// Every name is legal, and distinct tables, views and folders never share one.
func FuzzNames(f *testing.F) {
	f.Add("", "a.b", "c", "a", "b.c")
	f.Add("lake", "a-2e", "é", "a.", "é")
	f.Add("x", "a", "..", "a-v1", ".")
	f.Add("p", "s", strings.Repeat("é", 60)+"a", "s", strings.Repeat("é", 60)+"b")
	f.Fuzz(func(t *testing.T, prefix, schema, table, otherSchema, otherTable string) {
		if table == "" || otherTable == "" {
			return
		}
		n := Namer{Prefix: prefix}
		for _, name := range []func(schema, table string) string{
			func(schema, table string) string { return n.Table("shop", schema, table) },
			func(schema, table string) string { return n.SpareTable("shop", schema, table) },
		} {
			require.Regexp(t, legalInKafka, name(schema, table))
			require.Equal(t, schema == otherSchema && table == otherTable, name(schema, table) == name(otherSchema, otherTable))
		}
		for _, name := range []func(string) string{
			n.Checkpoints, n.Transaction, Folder,
			func(view string) string { return n.Group(view, 1) },
			func(view string) string { return n.Processor(view, 1).Topic("g", "loop") },
		} {
			require.Regexp(t, legalInKafka, name(table))
			require.Equal(t, table == otherTable, name(table) == name(otherTable))
		}
		require.True(t, filepath.IsLocal(Folder(table)) && Folder(table) != ".")
		require.Equal(t, table == otherTable, n.Processor(table, 1).Owns(n.Processor(otherTable, 1).Topic("g", "loop")))
		require.NotEqual(t, n.Definitions(), Namer{Prefix: prefix + table}.Definitions())
	})
}
