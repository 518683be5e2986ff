package mysql

import (
	"fmt"
	"slices"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// A layout is how a table's rows were stored when they were logged. It comes from the log itself,
// since the catalog may have changed by the time they are read.
type layout struct {
	*contract.Layout
	columns []loggedColumn
}

type loggedColumn struct {
	format
	// storage is the server's code for the type, and meta its modifiers.
	storage  byte
	meta     int
	unsigned bool
	labels   [][]byte
	// needed is false of a column that is neither captured nor referred to by a foreign key.
	needed bool
}

// newLayout takes the followed table, which may be empty, and the columns that cascades start from.
func (l *binlog) newLayout(id string, event *replication.TableMapEvent, followed contract.Table, referenced []string) (_ *layout, err error) {
	defer recoverAsUnreadable(&err)
	if len(event.ColumnName) == 0 {
		return nil, unreadable("the rows were logged without binlog_row_metadata=FULL")
	}
	made := &layout{Layout: &contract.Layout{Table: id, Columns: event.ColumnNameString()}}
	unsigned, labelCollations := event.UnsignedMap(), event.EnumSetCollationMap()
	enums, sets, strings := event.EnumStrValue, event.SetStrValue, 0
	for i, name := range made.Columns {
		c := loggedColumn{storage: event.ColumnType[i], meta: int(event.ColumnMeta[i]), unsigned: unsigned[i]}
		c.needed, c.inKey = followed.Index(name) >= 0 || slices.Contains(referenced, name), slices.Contains(followed.Key, name)
		if c.storage == wire.MYSQL_TYPE_STRING {
			// The true type is in the first byte, with two bits of the length folded in.
			c.storage, c.meta = byte(c.meta>>8)|0x30, c.meta&0xff|(c.meta>>8&0x30^0x30)<<4
		}
		var supported bool
		if c.kind, supported = loggedKinds[c.storage]; !supported {
			return nil, unreadable(fmt.Sprintf("column %s has type %d, which is not supported", quote(name), c.storage))
		}
		switch c.storage {
		case wire.MYSQL_TYPE_ENUM:
			c.labels, enums, c.charset = enums[0], enums[1:], l.collations[labelCollations[i]]
		case wire.MYSQL_TYPE_SET:
			c.labels, sets, c.charset = sets[0], sets[1:], l.collations[labelCollations[i]]
		case wire.MYSQL_TYPE_BIT:
			c.bits = c.meta>>8*8 + c.meta&0xff
		}
		// The library's own list of collations overlooks that vectors have one.
		if event.IsCharacterColumn(i) || c.storage == wire.MYSQL_TYPE_VECTOR {
			if c.charset, strings = l.collations[nthCollation(event, strings)], strings+1; c.charset != nil && c.charset.isBinary() {
				c.kind = kindBytes
			}
		}
		if c.charset == nil && (c.kind == kindText || c.kind == kindChar) {
			return nil, unreadable(fmt.Sprintf("column %s has an unknown character set", quote(name)))
		}
		if at := followed.Index(name); at >= 0 {
			c.takeDeclaredKind(followed.Columns[at].Type.SQL)
		}
		made.columns = append(made.columns, c)
	}
	return made, nil
}

// nthCollation returns that of the nth column that has one.
func nthCollation(event *replication.TableMapEvent, n int) uint64 {
	if len(event.DefaultCharset) == 0 {
		return event.ColumnCharset[n]
	}
	for exceptions := event.DefaultCharset[1:]; len(exceptions) > 0; exceptions = exceptions[2:] {
		if exceptions[0] == uint64(n) {
			return exceptions[1]
		}
	}
	return event.DefaultCharset[0]
}

// takeDeclaredKind tells apart MariaDB's UUID, INET4 and INET6, which it logs as BINARY.
func (c *loggedColumn) takeDeclaredKind(declared string) {
	if c.storage != wire.MYSQL_TYPE_STRING || c.kind != kindBytes {
		return
	}
	if declared == "uuid" && c.meta == 16 {
		c.kind = kindUUID
	} else if declared == "inet" && (c.meta == 4 || c.meta == 16) {
		c.kind = kindInet
	}
}

var loggedKinds = map[byte]kind{
	wire.MYSQL_TYPE_TINY: kindInteger, wire.MYSQL_TYPE_SHORT: kindInteger, wire.MYSQL_TYPE_INT24: kindInteger,
	wire.MYSQL_TYPE_LONG: kindInteger, wire.MYSQL_TYPE_LONGLONG: kindInteger, wire.MYSQL_TYPE_YEAR: kindInteger,
	wire.MYSQL_TYPE_NEWDECIMAL: kindDecimal, wire.MYSQL_TYPE_FLOAT: kindFloat, wire.MYSQL_TYPE_DOUBLE: kindFloat,
	wire.MYSQL_TYPE_BIT: kindBits, wire.MYSQL_TYPE_DATE: kindDate, wire.MYSQL_TYPE_DATETIME2: kindDateTime,
	wire.MYSQL_TYPE_TIMESTAMP2: kindTimestamp, wire.MYSQL_TYPE_TIME2: kindTime,
	wire.MYSQL_TYPE_STRING: kindChar, wire.MYSQL_TYPE_VARCHAR: kindText, wire.MYSQL_TYPE_BLOB: kindText,
	wire.MYSQL_TYPE_ENUM: kindText, wire.MYSQL_TYPE_SET: kindText, wire.MYSQL_TYPE_JSON: kindJSON,
	wire.MYSQL_TYPE_GEOMETRY: kindBytes, wire.MYSQL_TYPE_VECTOR: kindBytes,
}
