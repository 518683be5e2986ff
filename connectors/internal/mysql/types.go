package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/schemas"
)

// A column is a row of information_schema.columns.
type column struct {
	name, dataType, spelling, extra string
	nullable                        bool
	length, precision, scale        int64
	charset, collation              string
}

// A kind is a way to spell values.
type kind uint8

const (
	kindBytes kind = iota
	kindText
	// kindChar is text whose trailing spaces are padding.
	kindChar
	kindInteger
	kindDecimal
	kindFloat
	kindBits
	kindDate
	kindDateTime
	kindTimestamp
	kindTime
	kindJSON
	kindUUID
	kindInet
)

// kinds leaves out what is bytes: binary strings, geometry, vectors and any type that we do not know.
var kinds = map[string]kind{
	"tinyint": kindInteger, "smallint": kindInteger, "mediumint": kindInteger, "int": kindInteger, "bigint": kindInteger, "year": kindInteger,
	"decimal": kindDecimal, "float": kindFloat, "double": kindFloat, "bit": kindBits,
	"date": kindDate, "datetime": kindDateTime, "timestamp": kindTimestamp, "time": kindTime,
	"char": kindChar, "varchar": kindText, "tinytext": kindText, "text": kindText, "mediumtext": kindText, "longtext": kindText,
	"enum": kindText, "set": kindText, "json": kindJSON, "uuid": kindUUID, "inet4": kindInet, "inet6": kindInet,
}

// integerTypes hold each integer type when it is signed, and when it is not.
var integerTypes = map[string][2]string{
	"tinyint": {"smallint", "smallint"}, "year": {"smallint", "smallint"}, "smallint": {"smallint", "integer"},
	"mediumint": {"integer", "integer"}, "int": {"integer", "bigint"}, "bigint": {"bigint", "numeric(20,0)"},
}

var plainTypes = map[kind]string{kindBytes: "bytea", kindDate: "date", kindTime: "interval", kindJSON: "jsonb", kindUUID: "uuid", kindInet: "inet"}

func (c *column) kind() kind { return kinds[c.dataType] }

func (c *column) ledgerType() schemas.Type {
	name := plainTypes[c.kind()]
	switch c.kind() {
	case kindText, kindChar:
		return c.textType()
	case kindInteger:
		if name = integerTypes[c.dataType][0]; strings.Contains(c.spelling, "unsigned") {
			name = integerTypes[c.dataType][1]
		}
	case kindDecimal:
		name = fmt.Sprintf("numeric(%d,%d)", c.precision, c.scale)
	case kindFloat:
		if name = "double precision"; c.dataType == "float" {
			name = "real"
		}
	case kindBits:
		name = fmt.Sprintf("bit(%d)", c.precision)
	case kindDateTime:
		name = fmt.Sprintf("timestamp(%d) without time zone", c.scale)
	case kindTimestamp:
		name = fmt.Sprintf("timestamp(%d) with time zone", c.scale)
	}
	return schemas.Type{SQL: name}
}

func (c *column) textType() schemas.Type {
	text := schemas.Type{SQL: "text", Collation: "mysql:" + c.collation}
	if c.collation == "" || c.collation == "binary" || strings.HasSuffix(c.collation, "_bin") {
		text.Collation = "libc:C"
	}
	switch c.dataType {
	case "char", "varchar":
		if c.length > 0 {
			text.SQL = fmt.Sprintf("character varying(%d)", c.length)
		}
	case "set":
		text.Name = "set"
	case "enum":
		if text.Name, text.Labels = "enum", c.enumLabels(); text.Labels != nil {
			text.Collation = ""
		}
	}
	return text
}

// enumLabels returns nil if the catalog may not have the true labels: it shows a question mark
// for a character that takes four bytes.
func (c *column) enumLabels() (labels []string) {
	for _, token := range tokenize(c.spelling, true) {
		if label := strings.ReplaceAll(token.text, "\x00", string(nulStandIn)); token.kind == tokenString && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	wide := slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}, c.charset)
	if c.charset == "" || c.charset == "binary" || wide && strings.Contains(c.spelling, "?") {
		return nil
	}
	if !slices.Contains(labels, "") {
		// Outside strict mode, a wrong label is stored as the empty one, which sorts first.
		labels = slices.Insert(labels, 0, "")
	}
	return labels
}

// comparesBytewise reports whether two values are equal to the server exactly when we spell them alike.
func (c *column) comparesBytewise() bool {
	switch c.kind() {
	case kindInteger, kindDecimal, kindBytes, kindBits, kindUUID, kindInet, kindTime:
		return true
	case kindText:
		// Other binary collations ignore trailing spaces.
		return c.dataType == "varchar" && (strings.HasSuffix(c.collation, "_nopad_bin") || strings.HasSuffix(c.collation, "_0900_bin"))
	}
	return false
}

// hasOddFormat is true of MariaDB's compressed columns, and of times that were never converted from an old release.
func (c *column) hasOddFormat() bool {
	return c.dataType != "enum" && c.dataType != "set" && strings.Contains(c.spelling, "/*")
}
