package catalog

import (
	"context"
	"regexp"
	"strings"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/schemas"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([a-zA-Z])([0-9])`)
	notWord   = regexp.MustCompile(`[^a-z0-9]+`)

	personalWords = regexp.MustCompile(`\b(e ?mail|phone|telephone|mobile|fax|(first|last|middle|full|given|family|maiden|nick|user|sur|fore) ?name|[fl]name|` +
		`birth ?(date|day|place)?|dob|ssn|social security|passport|(national|tax) (id|number)|licen[cs]e (number|no|plate)|iban|(card|account) (number|no)|credit card|` +
		`address|street|post(al)? ?code|zip ?(code)?|ip|salary|gender|sex|ethnicity|religion|nationality|disability|diagnosis|password|passwd)\b`)
	// These words make a column one about the personal thing, as in email_verified.
	aboutWords = regexp.MustCompile(`\b(count|type|status|verified|enabled|at)$|^address id$| address id$`)
	people     = regexp.MustCompile(`\b(people|(person|customer|client|user|student|teacher|employee|staff|patient|member|contact|account|author|guest)s?)\b`)
)

func wordsOf(name string) string {
	return strings.TrimSpace(notWord.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4")), " "))
}

// LooksPersonal goes by English names and by types, never by values.
func LooksPersonal(table, column, sqlType string) bool {
	words := wordsOf(column)
	if sqlType == "boolean" || aboutWords.MatchString(words) {
		return false
	}
	owner, isName := strings.CutSuffix(words, "name")
	if isName && owner == "" {
		owner = wordsOf(table)
	}
	return sqlType == "inet" || personalWords.MatchString(words) || isName && people.MatchString(owner)
}

// LikelyPersonal names the columns of a source that look personal and have no tag, as TABLE.COLUMN.
func (c *Catalog) LikelyPersonal(ctx context.Context, source string) (names []string) {
	lake := c.config.Lake
	tables := map[string][]schemas.Column{}
	for name, table := range lake.History(source).Newest().Tables {
		if codec, err := lake.Registry().Codec(ctx, table.KeySchema, table.ValueSchema); err == nil && !table.Dropped {
			tables[name] = codec.Table().Columns
		}
	}
	return c.stored().likelyPersonal(source, tables)
}

// LikelyPersonalIn is LikelyPersonal for a source that has only been checked.
func LikelyPersonalIn(verdict connectors.Verdict) []string {
	tables := map[string][]schemas.Column{}
	for _, table := range verdict.Tables {
		tables[table.Name] = table.Columns
	}
	return state{}.likelyPersonal("checked", tables)
}

func (s state) likelyPersonal(source string, tables map[string][]schemas.Column) (names []string) {
	for table, columns := range tables {
		said := s.describes(Ref{Source: source, Table: table})
		for _, column := range columns {
			if said.column(column.Name).Tags == nil && column.Type.Protection == "" && LooksPersonal(table, column.Name, column.Type.SQL) {
				names = append(names, Spell(table)+"."+Spell(column.Name))
			}
		}
	}
	return sortedSet(names)
}
