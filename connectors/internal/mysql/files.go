package mysql

import (
	"context"
	"fmt"
	"strings"
)

// filesSeparator stands between a Version's definition and its files.
const filesSeparator = "#"

// files has a digest of InnoDB's ids for each table and its partitions. TRUNCATE, a rebuild and
// an exchange of partitions each change it.
type files map[string]uint64

func (s *source) listFiles(ctx context.Context, setup setup) (files, error) {
	if !setup.may("PROCESS", "") {
		return nil, nil
	}
	query := "SELECT name, table_id FROM information_schema.innodb_tables"
	if s.mariaDB {
		query = "SELECT name, table_id FROM information_schema.innodb_sys_tables"
	}
	found := files{}
	var name string
	var id uint64
	return found, eachRow(ctx, s.catalog, query, []any{&name, &id}, func() {
		table, _, _ := strings.Cut(name, "#")
		found[table] += id * id
	})
}

// of is empty for a table that is not found, as one with a letter outside ASCII in its name is not.
func (f files) of(table *relation) string {
	digest, found := f[fileName(table.schema)+"/"+fileName(table.name)]
	if !found {
		return ""
	}
	return fmt.Sprintf("%x", digest)
}

func fileName(name string) string {
	var encoded strings.Builder
	for _, r := range name {
		if r < 0x80 && r != '$' && isWordByte(byte(r)) {
			encoded.WriteRune(r)
		} else {
			fmt.Fprintf(&encoded, "@%04x", r)
		}
	}
	return encoded.String()
}
