package names

import "strings"

// Split takes apart SOURCE.TABLE, whose table may be quoted as in SQL.
func Split(name string) (source, table string) {
	source, table, _ = strings.Cut(name, ".")
	if len(table) > 1 && table[0] == '"' && table[len(table)-1] == '"' {
		table = strings.ReplaceAll(table[1:len(table)-1], `""`, `"`)
	}
	return source, table
}
