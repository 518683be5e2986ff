package plan

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A Resolved is a query as Postgres prints it back, with stars expanded and casts spelled out.
type Resolved struct {
	root *pg.SelectStmt
}

// Resolve reads the output of pg_get_viewdef.
func Resolve(sql string) (*Resolved, error) {
	root, err := parseSelect(sql)
	if err != nil {
		return nil, fmt.Errorf("read the query as the warehouse prints it: %w", err)
	}
	return &Resolved{root: root}, nil
}

// NeedsEveryColumn reports whether the query takes a table's rows whole, or its columns by position.
// Postgres records neither as a use of those columns.
func (r *Resolved) NeedsEveryColumn(table string) bool {
	var whole []string
	for _, column := range all[*pg.ColumnRef](r.root) {
		if parts := names(column.Fields); len(parts) > 1 && parts[len(parts)-1] == "" {
			whole = append(whole, parts[len(parts)-2])
		}
	}
	isTable := func(use *pg.RangeVar) bool { return use.Schemaname != "" && use.Relname == table }
	for _, join := range all[*pg.JoinExpr](r.root) {
		byPosition := join.Alias != nil && (len(join.Alias.Colnames) > 0 || slices.Contains(whole, join.Alias.Aliasname))
		if byPosition && slices.ContainsFunc(all[*pg.RangeVar](join), isTable) {
			return true
		}
	}
	return slices.ContainsFunc(all[*pg.RangeVar](r.root), func(use *pg.RangeVar) bool {
		return isTable(use) && (len(use.Alias.GetColnames()) > 0 || slices.Contains(whole, visibleName(use)))
	})
}

// ClockWords is like Query.ClockWords. A word that is gone here was frozen into a constant.
func (r *Resolved) ClockWords() []string {
	return clockWords(r.root)
}

// CastsClockWord reports whether a string such as 'now' may become a time while the query runs.
func (r *Resolved) CastsClockWord() bool {
	for _, cast := range all[*pg.TypeCast](r.root) {
		if !slices.Contains([]string{"date", "time", "timetz", "timestamp", "timestamptz"}, lastName(cast.TypeName.Names)) {
			continue
		}
		for _, constant := range all[*pg.A_Const](cast) {
			if clockWord.MatchString(constant.GetSval().GetSval()) {
				return true
			}
		}
	}
	return false
}
