package definition

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams"
)

// SmallTable is the row count up to which reading a whole table counts as cheap.
const SmallTable = 100_000

// A Choice is how one table is captured.
type Choice struct {
	// Name is the table's name in SQL, after the source's.
	Name  string
	Table contract.Table
	Mode  string
	// Why says how the mode came to be chosen.
	Why string
	// Stamp and Counter name the columns that a poll follows. One may be empty.
	Stamp, Counter string
}

// stampNames are column names, without case and underscores, that say "set on every write".
// A creation time is not among them: following it would miss every update.
var stampNames = []string{
	"updatedat", "updatedon", "updated", "updatetime", "updatedtime", "updatedate", "updateddate", "updatedts", "dateupdated",
	"modifiedat", "modifiedon", "modified", "modifiedtime", "modifieddate", "datemodified", "modtime", "mtime",
	"lastupdate", "lastupdated", "lastupdatedat", "lastmodified", "lastmodifiedat", "lastmodifieddate",
	"changedat", "lastchanged",
}

// Choose picks the tables to capture from those that a source offers, and a mode for each.
func (s Source) Choose(offered []contract.Table, canPoll bool) []Choice {
	var choices []Choice
	for i, name := range sqlNames(offered) {
		table := offered[i]
		if len(s.Tables) > 0 && !slices.ContainsFunc(s.Tables, matcher(name, table)) {
			continue
		}
		table.Source = s.Name
		choice := Choice{Name: name, Table: table}
		s.chooseMode(&choice, canPoll)
		choices = append(choices, choice)
	}
	return choices
}

func sqlNames(tables []contract.Table) []string {
	qualified := map[string]bool{}
	for _, table := range tables {
		qualified[table.Schema+"."+table.Name] = true
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Schema + "." + table.Name
		if table.InDefaultSchema && !qualified[table.Name] {
			names[i] = table.Name
		}
	}
	return names
}

// matcher tells whether a name or pattern takes a table, with or without its default schema.
func matcher(name string, table contract.Table) func(pattern string) bool {
	return func(pattern string) bool {
		return matches(pattern, name) || matches(pattern, table.Schema+"."+table.Name)
	}
}

func matches(pattern, name string) bool {
	// To path.Match a slash is special, and to us it is not.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched || pattern == name
}

func (s Source) chooseMode(choice *Choice, canPoll bool) {
	table := choice.Table
	stamp, counter := namedColumn(s.TimestampColumns, choice, isStamp), namedColumn(s.IncrementingColumns, choice, isInteger)
	named := stamp != "" || counter != ""
	if !named {
		if stamp = guessStamp(table.Table); stamp != "" && table.Index(table.Serial) >= 0 {
			counter = table.Serial
		}
	}
	choice.Mode = Diff
	switch {
	case s.Mode == Diff:
		choice.Why = "asked for"
	case !canPoll:
		choice.Why = "this kind of source cannot be polled"
	case len(table.Key) == 0:
		choice.Why = "no key"
	case stamp == "" && counter == "":
		choice.Why = "no column is named like an update time; name one with --timestamp-column"
	case s.Mode != Poll && !named && table.Rows <= SmallTable:
		choice.Why = "small enough to read whole, which finds deletes at once"
	default:
		choice.Mode, choice.Stamp, choice.Counter = Poll, stamp, counter
		choice.Why = "follows " + strings.Join(slices.DeleteFunc([]string{stamp, counter}, func(c string) bool { return c == "" }), " and ")
		if stamp == "" {
			choice.Why += "; an update that does not raise it waits for a reconcile"
		}
	}
}

// namedColumn returns the table's first fitting column among names. TABLE.COLUMN goes before COLUMN.
func namedColumn(names []string, choice *Choice, fits func(schemas.Type) bool) string {
	for _, prefix := range []string{choice.Name + ".", ""} {
		for _, name := range names {
			column, applies := strings.CutPrefix(name, prefix)
			if i := choice.Table.Index(column); applies && i >= 0 && fits(choice.Table.Columns[i].Type) {
				return column
			}
		}
	}
	return ""
}

func guessStamp(table schemas.Table) string {
	for _, column := range table.Columns {
		if isStamp(column.Type) && slices.Contains(stampNames, strings.ToLower(strings.ReplaceAll(column.Name, "_", ""))) {
			return column.Name
		}
	}
	return ""
}

func isStamp(t schemas.Type) bool { return !t.Array && strings.HasPrefix(t.SQL, "timestamp") }

func isInteger(t schemas.Type) bool {
	return !t.Array && slices.Contains([]string{"smallint", "integer", "bigint"}, t.SQL)
}

// CheckNames refuses an option that names a table or column which the source lacks.
func (s Source) CheckNames(offered []contract.Table) error {
	names := sqlNames(offered)
	for _, pattern := range s.Tables {
		found := false
		for i, table := range offered {
			found = found || matcher(names[i], table)(pattern)
		}
		if !found {
			return streams.Unknown("table", pattern, names, "`datasponge source check URL` lists the tables")
		}
	}
	choices := s.Choose(offered, true)
	if err := checkColumns(s.TimestampColumns, choices, isStamp, "a timestamp"); err != nil {
		return err
	}
	return checkColumns(s.IncrementingColumns, choices, isInteger, "an integer")
}

func checkColumns(names []string, choices []Choice, fits func(schemas.Type) bool, kind string) error {
	var all, fitting []string
	for _, choice := range choices {
		for _, column := range choice.Table.Columns {
			spellings := []string{column.Name, choice.Name + "." + column.Name}
			all = append(all, spellings...)
			if fits(column.Type) {
				fitting = append(fitting, spellings...)
			}
		}
	}
	for _, name := range names {
		switch {
		case slices.Contains(fitting, name):
		case slices.Contains(all, name):
			return streams.Refuse("column %q is not %s; name one that is, or use --mode diff", name, kind)
		default:
			return streams.Unknown("column", name, fitting, fmt.Sprintf("name %s column as COLUMN or TABLE.COLUMN", kind))
		}
	}
	return nil
}
