package plan

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Renames says where a query's names are found in the warehouse. The zero value changes none.
type Renames struct {
	// Schemas replace the source in each table's name.
	Schemas map[Ref]string
	// Type returns the SQL that replaces a type's dotted name, or "" to keep it.
	// It looks among the types of the given tables.
	Type func(name []string, tables []Ref) (string, *Refusal)
}

// A Rewritten is a query's text with some names replaced.
// The rest is the user's own text, so a position in one of Postgres's errors can be traced back.
type Rewritten struct {
	SQL   string
	query *Query
	edits []edit
}

type edit struct {
	start, end int
	text       string
}

// Rewrite replaces names, and puts the query between a prefix and a suffix.
func (q *Query) Rewrite(prefix, suffix string, renames Renames) (*Rewritten, error) {
	edits, err := q.typeEdits(renames)
	if err != nil {
		return nil, err
	}
	edits = slices.Concat([]edit{{text: prefix}}, edits, q.schemaEdits(renames), q.existsEdits())
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var sql strings.Builder
	done := 0
	for _, e := range edits {
		sql.WriteString(q.text[done:e.start] + e.text)
		done = e.end
	}
	// The text may end in a comment.
	sql.WriteString(q.text[done:] + "\n" + suffix)
	return &Rewritten{SQL: sql.String(), query: q, edits: edits}, nil
}

// replace covers the first parts of the dotted name at a location.
func (q *Query) replace(location int32, parts int, text string) edit {
	last := q.tokens[q.tokenAt(location)+2*(parts-1)]
	return edit{start: int(location), end: int(last.End), text: " " + text + " "}
}

func (q *Query) schemaEdits(renames Renames) []edit {
	var edits []edit
	schemas := map[Ref]string{}
	for _, table := range q.tables {
		if schema, ok := renames.Schemas[q.ref(table)]; ok {
			edits = append(edits, q.replace(table.Location, 1, schema))
			schemas[Ref{table.Schemaname, table.Relname}] = schema
		}
	}
	for _, column := range all[*pg.ColumnRef](q.root) {
		if parts := names(column.Fields); len(parts) == 3 {
			if schema, ok := schemas[Ref{parts[0], parts[1]}]; ok {
				edits = append(edits, q.replace(column.Location, 1, schema))
			}
		}
	}
	return edits
}

func (q *Query) typeEdits(renames Renames) ([]edit, error) {
	var edits []edit
	tables := q.Refs()
	for _, name := range all[*pg.TypeName](q.root) {
		parts := names(name.Names)
		if renames.Type == nil || name.Location < 0 || parts[0] == "pg_catalog" {
			continue
		}
		replacement, refusal := renames.Type(parts, tables)
		if refusal != nil {
			if replacement = q.nearestType(name, renames); replacement == "" {
				return nil, q.refuse(name.Location, refusal.Cause, refusal.Cure)
			}
		}
		if replacement != "" {
			edits = append(edits, q.replace(name.Location, len(parts), replacement))
		}
	}
	return edits, nil
}

// nearestType settles a name that several types have, by the innermost SELECT around it whose
// tables have one. So a view's casts mean the same inside a query that reads other tables too.
func (q *Query) nearestType(name *pg.TypeName, renames Renames) string {
	for _, statement := range slices.Backward(all[*pg.SelectStmt](q.root)) {
		if !slices.Contains(all[*pg.TypeName](statement), name) {
			continue
		}
		var tables []Ref
		for _, table := range all[*pg.RangeVar](statement) {
			if table.Schemaname != "" {
				tables = append(tables, q.ref(table))
			}
		}
		if replacement, refusal := renames.Type(names(name.Names), tables); replacement != "" || refusal != nil {
			return replacement
		}
	}
	return ""
}

// existsEdits keeps EXISTS (SELECT * ...) from counting as a use of every column.
func (q *Query) existsEdits() []edit {
	var edits []edit
	for _, link := range all[*pg.SubLink](q.root) {
		inner := link.Subselect.GetSelectStmt()
		if link.SubLinkType != pg.SubLinkType_EXISTS_SUBLINK || len(inner.GetTargetList()) != 1 ||
			len(inner.GroupClause)+len(inner.SortClause)+len(inner.DistinctClause) > 0 {
			continue
		}
		star := inner.TargetList[0].GetResTarget().Val.GetColumnRef()
		if len(star.GetFields()) == 1 && lastName(star.Fields) == "" && star.Location >= 0 {
			edits = append(edits, q.replace(star.Location, 1, "1"))
		}
	}
	return edits
}

// origin returns the byte of the user's text behind a position in one of Postgres's errors, or -1.
func (r *Rewritten) origin(position int) int {
	offset := byteOffset(r.SQL, position)
	if offset < len(r.edits[0].text) {
		return -1
	}
	for _, e := range r.edits {
		if offset < e.start {
			break
		}
		if offset < e.start+len(e.text) {
			return e.start
		}
		offset -= len(e.text) - (e.end - e.start)
	}
	return offset
}

// Refuse returns a refusal that points at the user's text, given a position in r.SQL as Postgres reports it.
func (r *Rewritten) Refuse(position int, cause, cure string) *Refusal {
	return refuseAt(r.query.text, r.origin(position), cause, cure)
}

// ColumnAt returns the name of the column that is mentioned at a position in r.SQL, or "".
func (r *Rewritten) ColumnAt(position int) string {
	offset := r.origin(position)
	for _, column := range all[*pg.ColumnRef](r.query.root) {
		if int(column.Location) == offset {
			return lastName(column.Fields)
		}
	}
	return ""
}

// RefuseFunction returns a refusal that points at a call of the function, if the text spells one out.
func (q *Query) RefuseFunction(name, cause, cure string) *Refusal {
	for _, call := range all[*pg.FuncCall](q.root) {
		if lastName(call.Funcname) == name {
			return q.refuse(call.Location, cause, cure)
		}
	}
	return &Refusal{Cause: cause, Cure: cure}
}

var clockWord = regexp.MustCompile(`(?i)\b(now|today|tomorrow|yesterday)\b`)

// ClockWords returns the strings in the query that would read the clock if they were cast to a time.
func (q *Query) ClockWords() []string {
	return clockWords(q.root)
}

func clockWords(root *pg.SelectStmt) []string {
	var words []string
	for _, constant := range all[*pg.A_Const](root) {
		words = append(words, clockWord.FindAllString(constant.GetSval().GetSval(), -1)...)
	}
	return words
}
