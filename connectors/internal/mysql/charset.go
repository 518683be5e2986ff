package mysql

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	wire "github.com/go-mysql-org/go-mysql/mysql"
)

// nulStandIn takes the place of NUL, which Postgres cannot store. Unicode reserves it for such
// uses. Text that has it already is refused, so the replacement can always be undone.
const nulStandIn = '\uFDD0'

const (
	errHasStandIn unreadable = "it holds U+FDD0, which stands for NUL here"
	errNotUnicode unreadable = "it holds bytes that are no character of its character set"
)

// charsets has one server's character sets.
type charsets struct {
	server *sql.DB
	byName sync.Map
}

// A charset turns stored text into UTF-8. For all but Unicode's own encodings it asks the server,
// whose tables differ from the standards: latin1 is cp1252 with its gaps filled, for one.
type charset struct {
	name   string
	server *sql.DB
	// pages maps all but the last byte of a character to a *page.
	pages sync.Map
}

// A page has the character for each last byte, or -1.
type page [256]rune

func (c *charsets) named(name string) *charset {
	found, _ := c.byName.LoadOrStore(name, &charset{name: name, server: c.server})
	return found.(*charset)
}

// byCollation returns the character set of each collation id, which is how the log names them.
func (c *charsets) byCollation(ctx context.Context) (map[uint64]*charset, error) {
	found := map[uint64]*charset{}
	var id uint64
	var name string
	read := func(view string) error {
		query := "SELECT id, character_set_name FROM information_schema." + view + " WHERE id IS NOT NULL"
		return eachRow(ctx, c.server, query, []any{&id, &name}, func() { found[id] = c.named(name) })
	}
	// Since MariaDB 10.10, only this view has them all. Elsewhere it has no ids.
	err := read("collation_character_set_applicability")
	if hasCode(err, wire.ER_BAD_FIELD_ERROR) {
		err = read("collations")
	}
	return found, err
}

func (c *charset) isBinary() bool { return c.name == "binary" }

func (c *charset) appendText(ctx context.Context, dst, stored []byte) (_ []byte, err error) {
	switch c.name {
	case "utf8", "utf8mb3", "utf8mb4", "binary", "":
		return appendUTF8(dst, stored)
	case "ucs2", "utf16":
		return appendUTF16(dst, stored, binary.BigEndian)
	case "utf16le":
		return appendUTF16(dst, stored, binary.LittleEndian)
	case "utf32":
		for ; len(stored) >= 4 && err == nil; stored = stored[4:] {
			dst, err = appendCharacter(dst, rune(binary.BigEndian.Uint32(stored)))
		}
		return dst, orCutShort(err, stored)
	}
	var current *page
	var prefix []byte
	for len(stored) > 0 && err == nil {
		last := min(c.characterLength(stored), len(stored)) - 1
		if current == nil || !bytes.Equal(prefix, stored[:last]) {
			prefix = stored[:last]
			if current, err = c.page(ctx, prefix); err != nil {
				return dst, err
			}
		}
		dst, err = appendCharacter(dst, current[stored[last]])
		stored = stored[last+1:]
	}
	return dst, err
}

func (c *charset) characterLength(stored []byte) int {
	lead := stored[0]
	if lead <= 0x80 {
		return 1
	}
	switch c.name {
	case "sjis", "cp932":
		if 0xa0 <= lead && lead <= 0xdf {
			return 1
		}
	case "ujis", "eucjpms":
		if lead == 0x8f {
			return 3
		}
	case "gb18030":
		if len(stored) > 1 && isDigit(stored[1]) {
			return 4
		}
	case "big5", "euckr", "gb2312", "gbk":
	default:
		return 1
	}
	return 2
}

func (c *charset) page(ctx context.Context, prefix []byte) (*page, error) {
	if known, found := c.pages.Load(string(prefix)); found {
		return known.(*page), nil
	}
	var converted [256][]byte
	expressions, targets := make([]string, len(converted)), make([]any, len(converted))
	for last := range converted {
		expressions[last] = fmt.Sprintf("CONVERT(CONVERT(x'%x%02x' USING %s) USING utf8mb4)", prefix, last, c.name)
		targets[last] = &converted[last]
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	if err := c.server.QueryRowContext(ctx, "SELECT "+strings.Join(expressions, ", ")).Scan(targets...); err != nil {
		return nil, err
	}
	loaded := new(page)
	for last, text := range converted {
		r, size := utf8.DecodeRune(text)
		// The server gives a question mark for what it cannot convert.
		if size == 0 || size != len(text) || r == '?' && (len(prefix) > 0 || last != '?') {
			r = -1
		}
		loaded[last] = r
	}
	c.pages.Store(string(prefix), loaded)
	return loaded, nil
}

func appendCharacter(dst []byte, r rune) ([]byte, error) {
	switch {
	case r == 0:
		r = nulStandIn
	case r == nulStandIn:
		return dst, errHasStandIn
	case !utf8.ValidRune(r):
		return dst, errNotUnicode
	}
	return utf8.AppendRune(dst, r), nil
}

var encodedStandIn = []byte(string(nulStandIn))

func appendUTF8(dst, stored []byte) ([]byte, error) {
	switch {
	case !utf8.Valid(stored):
		return dst, errNotUnicode
	case bytes.Contains(stored, encodedStandIn):
		return dst, errHasStandIn
	case bytes.IndexByte(stored, 0) >= 0:
		stored = bytes.ReplaceAll(stored, []byte{0}, encodedStandIn)
	}
	return append(dst, stored...), nil
}

func appendUTF16(dst, stored []byte, order binary.ByteOrder) (_ []byte, err error) {
	for ; len(stored) >= 2 && err == nil; stored = stored[2:] {
		r := rune(order.Uint16(stored))
		if utf16.IsSurrogate(r) && len(stored) >= 4 {
			if pair := utf16.DecodeRune(r, rune(order.Uint16(stored[2:]))); pair != utf8.RuneError {
				r, stored = pair, stored[2:]
			}
		}
		dst, err = appendCharacter(dst, r)
	}
	return dst, orCutShort(err, stored)
}

// orCutShort takes bytes that are left over for a part of a character.
func orCutShort(err error, left []byte) error {
	if err == nil && len(left) > 0 {
		return errNotUnicode
	}
	return err
}
