package catalog

import (
	"regexp"
	"strings"

	"github.com/data-sponge/datasponge/streams"
)

// These take the place of a source in a Ref.
const (
	viewsSource    = streams.ViewsSource
	subjectsSource = "subject:"
)

const maxNameBytes = 2500

// A Ref names a source, one of its tables, or a column of that.
type Ref struct{ Source, Table, Column string }

func viewRef(name string) Ref    { return Ref{Source: viewsSource, Table: name} }
func subjectRef(name string) Ref { return Ref{Source: subjectsSource, Table: name} }

func (r Ref) entry() Ref             { return Ref{Source: r.Source, Table: r.Table} }
func (r Ref) column(name string) Ref { return Ref{r.Source, r.Table, name} }

// Kind is that of the entry which the name is of, or in.
func (r Ref) Kind() string {
	switch {
	case r.Source == viewsSource:
		return View
	case r.Source == subjectsSource:
		return Subject
	case r.Table == "":
		return Source
	}
	return Table
}

// String spells the name as SQL does. A subject, which SQL cannot read, is subject:NAME.
func (r Ref) String() string {
	name := r.Source
	switch {
	case r.Source == subjectsSource && r.Column == "" && !strings.HasPrefix(r.Table, `"`):
		return name + r.Table
	case r.Source == subjectsSource:
		name += quote(r.Table)
	case r.Table != "":
		name += "." + Spell(r.Table)
	}
	if r.Column != "" {
		name += "." + Spell(r.Column)
	}
	return name
}

var plainWord = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// Spell puts quotes around a name that needs them in SQL.
func Spell(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return quote(name)
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var namePart = regexp.MustCompile(`^(?:"((?:[^"]|"")+)"|([^".]+))(\.|$)`)

// ParseRef reads what String writes. A part without quotes keeps its case.
func ParseRef(name string) (Ref, error) {
	malformed := streams.Refuse(`that is no name in the catalog; write SOURCE, SOURCE.TABLE, views.NAME or subject:NAME, ` +
		`with .COLUMN after a table, and double quotes around a part that has a dot, as in shop."sales.orders".total`)
	if len(name) > maxNameBytes || checkLine(name) != nil {
		return Ref{}, malformed
	}
	var parts []string
	rest, isSubject := strings.CutPrefix(name, subjectsSource)
	if isSubject {
		if parts = append(parts, subjectsSource); rest != "" && rest[0] != '"' {
			return subjectRef(rest), nil
		}
	}
	for more := true; more; {
		match := namePart.FindStringSubmatch(rest)
		if match == nil {
			return Ref{}, malformed
		}
		parts, rest, more = append(parts, strings.ReplaceAll(match[1], `""`, `"`)+match[2]), rest[len(match[0]):], match[3] != ""
	}
	if !isSubject && (streams.CheckName("", parts[0]) != nil || len(parts) == 1 && parts[0] == viewsSource) {
		return Ref{}, malformed
	}
	parts = append(parts, "")
	return Ref{parts[0], parts[1], strings.Join(parts[2:max(2, len(parts)-1)], ".")}, nil
}
