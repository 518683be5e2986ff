// Package changelog gives a table's changes the shape of rows, for history."<source>.<table>".
package changelog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/schemas"
)

// Source is the name that SQL and checkpoints have for all history tables.
const Source = "history"

const beforePrefix = "_before_"

var moment = schemas.Type{SQL: "timestamp with time zone"}

// about are the columns that tell of the change. The table's own follow, and then their values before it.
var about = []schemas.Column{
	{Name: "_sequence", Type: schemas.Type{SQL: "bigint"}},
	{Name: "_op", Type: schemas.Type{SQL: "text"}},
	{Name: "_time", Type: moment},
	{Name: "_committed", Type: moment},
	{Name: "_transaction", Type: schemas.Type{SQL: "text"}},
}

func ownColumns(history schemas.Table) []schemas.Column {
	if len(history.Columns) == 0 {
		return nil
	}
	rest := history.Columns[len(about):]
	return rest[:len(rest)/2]
}

// Widen returns the shape of a table's history that holds all of history's rows, and those of one version of the table.
func Widen(history schemas.Table, source, table string, version schemas.Table) schemas.Table {
	own := slices.Clone(ownColumns(history))
	for _, column := range renamed(version).Columns {
		if at := (schemas.Table{Columns: own}).Index(column.Name); at >= 0 {
			own[at].Type = holdsBoth(own[at].Type, column.Type)
		} else {
			own = append(own, column)
		}
	}
	columns := slices.Concat(about, own)
	for _, column := range own {
		columns = append(columns, schemas.Column{Name: beforePrefix + column.Name, Type: column.Type})
	}
	return schemas.Table{Source: Source, Schema: source, Name: table, Columns: columns, Key: []string{about[0].Name}}
}

// renamed puts an underscore after each name that could be one of ours.
func renamed(version schemas.Table) schemas.Table {
	version.Columns = slices.Clone(version.Columns)
	for i, column := range version.Columns {
		if strings.HasPrefix(column.Name, beforePrefix) || (schemas.Table{Columns: about}).Index(column.Name) >= 0 {
			version.Columns[i].Name += "_"
		}
	}
	return version
}

// holdsBoth returns a type that takes every value of two, unchanged.
func holdsBoth(a, b schemas.Type) schemas.Type {
	both := func(is func(sql string) bool) bool { return a.Array == b.Array && is(a.SQL) && is(b.SQL) }
	isInteger := func(sql string) bool { return sql == "smallint" || sql == "integer" || sql == "bigint" }
	hasLabels := func(t, of schemas.Type) bool {
		return t.Array == of.Array && len(of.Labels) > 0 && !slices.ContainsFunc(of.Labels, func(label string) bool { return !slices.Contains(t.Labels, label) })
	}
	switch {
	case a.Equal(b) || hasLabels(a, b):
		return a
	case hasLabels(b, a):
		return b
	case both(isInteger):
		return schemas.Type{SQL: "bigint", Array: a.Array}
	case both(func(sql string) bool { return isInteger(sql) || strings.HasPrefix(sql, "numeric") }):
		return schemas.Type{SQL: "numeric", Array: a.Array}
	}
	return schemas.Type{SQL: "text"}
}

// A Mapping turns the changes of one version of a table into rows of its history.
type Mapping struct {
	// places has, for each of the history's own columns, its place in the version, or -1.
	places []int
}

// Map needs a history that Widen has made wide enough for the version.
func Map(history, version schemas.Table) Mapping {
	var m Mapping
	version = renamed(version)
	for _, column := range ownColumns(history) {
		m.places = append(m.places, version.Index(column.Name))
	}
	return m
}

// Row returns a change as a row. A delete shows the row that went.
func (m Mapping) Row(change schemas.Change) schemas.Row {
	row := make(schemas.Row, len(about)+2*len(m.places))
	origin := change.Origin
	row[0], row[1], row[2], row[3] = strconv.AppendInt(nil, origin.Sequence, 10), []byte{change.Op}, spell(change.Time), spell(origin.Committed)
	if origin.Transaction != "" {
		row[4] = []byte(origin.Transaction)
	}
	shown := change.After
	if shown == nil {
		shown = change.Before
	}
	for side, values := range []schemas.Row{shown, change.Before} {
		for i, place := range m.places {
			if place >= 0 && values != nil {
				row[len(about)+side*len(m.places)+i] = values[place]
			}
		}
	}
	return row
}

func spell(at time.Time) []byte {
	if at.IsZero() {
		return nil
	}
	return at.UTC().AppendFormat(nil, "2006-01-02 15:04:05.999999+00")
}
