package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// plainTypes need no modifier. Bare character and bit are left out because DDL reads them as length 1;
// format_type says bpchar and "bit". Money is left out because its text depends on the locale.
var plainTypes = []string{
	"smallint", "integer", "bigint", "numeric", "real", "double precision", "boolean", "bytea", "uuid",
	"text", "character varying", "bpchar", `"char"`, "name", `"bit"`, "bit varying", "date",
	"json", "jsonb", "jsonpath", "xml", "inet", "cidr", "macaddr", "macaddr8",
	"point", "line", "lseg", "box", "path", "polygon", "circle", "tsvector", "tsquery", "oid", "pg_lsn",
	"int4range", "int8range", "numrange", "tsrange", "tstzrange", "daterange",
	"int4multirange", "int8multirange", "nummultirange", "tsmultirange", "tstzmultirange", "datemultirange",
}

var (
	numericType  = regexp.MustCompile(`^numeric\(([1-9]\d{0,3}),(0|-?[1-9]\d{0,3})\)$`)
	sizedType    = regexp.MustCompile(`^(character|bit)(?: varying)?\(([1-9]\d{0,7})\)$`)
	timeType     = regexp.MustCompile(`^time(stamp)?(\([0-6]\))? with(out)? time zone$`)
	intervalType = regexp.MustCompile(`^interval( (year|month|day|hour|minute|year to month|day to hour|(day|hour) to minute)` +
		`|( ((day|hour|minute) to )?second)?(\([0-6]\))?)$`)
)

// Postgres's limits on type modifiers.
const (
	maxNumericDigits = 1000
	maxCharacters    = 10 << 20
	maxBits          = 8 * maxCharacters
)

// Validate reports whether SQL, here and in every field, is a known built-in type, and so is safe to put in DDL.
func (t Type) Validate() error {
	if !builtIn(t.SQL) {
		return fmt.Errorf("type %q is not a built-in Postgres type as format_type spells it; declare it as text", t.SQL)
	}
	for _, text := range append([]string{t.Name, t.Collation}, t.Labels...) {
		if err := checkText(text); err != nil {
			return err
		}
	}
	return checkColumns(t.Fields)
}

func builtIn(sql string) bool {
	if slices.Contains(plainTypes, sql) || timeType.MatchString(sql) || intervalType.MatchString(sql) {
		return true
	}
	if match := sizedType.FindStringSubmatch(sql); match != nil {
		size, _ := strconv.Atoi(match[2])
		return size <= maxCharacters || match[1] == "bit" && size <= maxBits
	}
	_, _, ok := NumericModifiers(sql)
	return ok
}

// NumericModifiers takes "numeric(p,s)" apart. The scale may be negative, or larger than the precision.
func NumericModifiers(sql string) (precision, scale int, ok bool) {
	match := numericType.FindStringSubmatch(sql)
	if match == nil {
		return 0, 0, false
	}
	precision, _ = strconv.Atoi(match[1])
	scale, _ = strconv.Atoi(match[2])
	return precision, scale, max(precision, scale, -scale) <= maxNumericDigits
}

// CheckTable reports why a table cannot be in the ledger, if so.
func CheckTable(t Table) error {
	if err := errors.Join(checkText(t.Source), checkText(t.Schema), checkText(t.Name)); err != nil {
		return err
	}
	for i, name := range t.Key {
		if t.Index(name) < 0 {
			return fmt.Errorf("key column %q is not in the table; choose the key from its columns", name)
		}
		if slices.Contains(t.Key[:i], name) {
			return fmt.Errorf("the key has column %q twice; name it once", name)
		}
	}
	return checkColumns(t.Columns)
}

func checkColumns(columns []Column) error {
	seen := make(map[string]bool, len(columns))
	for _, column := range columns {
		if seen[column.Name] {
			return fmt.Errorf("two columns are named %q; rename one", column.Name)
		}
		seen[column.Name] = true
		if err := errors.Join(checkText(column.Name), column.Type.Validate()); err != nil {
			return fmt.Errorf("column %q: %w", column.Name, err)
		}
	}
	return nil
}

// checkText refuses what JSON would alter or Postgres could not store.
func checkText(text string) error {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return fmt.Errorf("%q is not UTF-8 or has a NUL byte; rename it", text)
	}
	return nil
}
