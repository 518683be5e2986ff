package mysql

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// storedObject is {"a": [1, "x"]}.
var storedObject = []byte("\x00\x01\x00\x18\x00\x0b\x00\x01\x00\x02\x0c\x00a\x02\x00\x0c\x00\x05\x01\x00\x0c\x0a\x00\x01x")

func spellDocument(stored, diffs []byte) (text []byte, err error) {
	defer recoverAsUnreadable(&err)
	document := parseJSON(stored[:len(stored):len(stored)])
	if err := document.applyDiffs(diffs[:len(diffs):len(diffs)]); err != nil {
		return nil, err
	}
	return appendJSON(nil, document.appendText(nil))
}

func FuzzBinaryJSON(f *testing.F) {
	f.Add(storedObject, []byte{})
	f.Add(storedObject, []byte("\x00\x06$.a[1]\x02\x04\x01\x02\x09$.a[last]\x01\x03$.b\x03\x05\x07\x00"))
	f.Add([]byte("\x0b\x00\x00\x00\x00\x00\x00\xf0\x3f"), []byte{})
	f.Add([]byte("\x0f\xf6\x04\x04\x02\x8c\x22"), []byte{})
	f.Fuzz(func(t *testing.T, stored, diffs []byte) {
		text, err := spellDocument(stored, diffs)
		if err != nil {
			require.True(t, isUnreadable(err), err)
			return
		}
		require.True(t, json.Valid(text), "%q", text)
		// A double of 8 bytes has up to about 330 digits.
		require.LessOrEqual(t, len(text), 40*(len(stored)+len(diffs))+4)
	})
}

func FuzzJSONText(f *testing.F) {
	f.Add([]byte(`{"a\u0000": [1e3, -0.0, "\\"]}`))
	f.Fuzz(func(t *testing.T, sent []byte) {
		if text, err := appendJSON(nil, sent); err == nil && json.Valid(sent) {
			require.True(t, json.Valid(text), "%q", text)
		}
	})
}

func FuzzRowImage(f *testing.F) {
	f.Add([]byte{wire.MYSQL_TYPE_LONG, 0, 0, wire.MYSQL_TYPE_VARCHAR, 0, 20}, byte(3), []byte("\x00\x01\x00\x00\x00\x02hi"), false)
	f.Add([]byte{wire.MYSQL_TYPE_NEWDECIMAL, 4, 2, wire.MYSQL_TYPE_DATETIME2, 0, 0}, byte(3), []byte("\x00\x8c\x22\x99\xb2\x42\x00\x00"), false)
	f.Add([]byte{wire.MYSQL_TYPE_JSON, 0, 1}, byte(1), []byte("\x01\x01\x00\x06\x00\x01$\x02\x04\x01"), true)
	f.Fuzz(func(t *testing.T, types []byte, present byte, data []byte, partial bool) {
		table, followed := &replication.TableMapEvent{DefaultCharset: []uint64{1}}, contract.Table{}
		for ; len(types) >= 3 && table.ColumnCount < 8; types = types[3:] {
			table.ColumnName = append(table.ColumnName, []byte{'a' + byte(table.ColumnCount)})
			table.ColumnType, table.ColumnMeta = append(table.ColumnType, types[0]), append(table.ColumnMeta, binary.BigEndian.Uint16(types[1:]))
			table.ColumnCount++
		}
		var needed []string
		for i, name := range table.ColumnName {
			if isSet([]byte{present}, i) {
				needed = append(needed, string(name))
			}
		}
		l := &binlog{collations: map[uint64]*charset{1: {name: "utf8mb4"}}}
		layout, err := l.newLayout("t", table, followed, needed)
		reader := imageReader{layout: layout, data: data, builder: &l.builder}
		for err == nil && len(reader.data) > 0 {
			left := len(reader.data)
			row, failure := reader.read(t.Context(), []byte{present}, partial)
			if err = failure; err == nil {
				require.Less(t, len(reader.data), left, "the event would give rows for ever")
				require.Len(t, row, len(layout.columns))
				requireStorable(t, bytes.Join(row, nil))
			}
		}
		require.True(t, err == nil || isUnreadable(err), err)
	})
}

func requireStorable(t *testing.T, text []byte) {
	require.True(t, utf8.Valid(text) && !bytes.Contains(text, []byte{0}), "%q", text)
}

func FuzzCharsets(f *testing.F) {
	f.Add([]byte("\x00a\xd8\x3d\xde\x00"))
	f.Add([]byte("\x00\x00\x00\xe9"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		for _, name := range []string{"utf8mb4", "utf16", "utf32"} {
			text, err := (&charset{name: name}).appendText(t.Context(), nil, stored)
			if err != nil {
				continue
			}
			requireStorable(t, text)
			meant := strings.ReplaceAll(string(text), string(nulStandIn), "\x00")
			again := []byte(meant)
			switch name {
			case "utf16":
				again, _ = binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(meant)))
			case "utf32":
				again, _ = binary.Append(nil, binary.BigEndian, []rune(meant))
			}
			require.Equal(t, string(stored), string(again), name)
		}
	})
}

func FuzzStatement(f *testing.F) {
	for _, sql := range []string{"ALTER TABLE `a``b`.t RENAME TO u", "/*!80000 DROP */ DATABASE x -- y", `SET STATEMENT a='\'' FOR TRUNCATE .t`, "RENAME TABLE a TO b, c.d TO e"} {
		f.Add(sql, true)
	}
	f.Fuzz(func(t *testing.T, sql string, escapes bool) {
		classify(tokenize(sql, escapes), "db")
		require.Equal(t, tokens{{tokenString, sql}}, tokenize(literal(sql), true))
		require.Equal(t, statement{verb: truncates, tables: []tableName{{"db", sql}}}, classify(tokenize("TRUNCATE TABLE "+quote(sql), escapes), "db"))
	})
}

func FuzzPosition(f *testing.F) {
	f.Add(`{"file":"binlog.000002","offset":4,"server":"1","executed":""}`, "4 0-1-2 true binlog.000002")
	f.Fuzz(func(t *testing.T, text, marked string) {
		found := markOf(&contract.Transaction{Position: marked})
		require.Equal(t, found, markOf(&contract.Transaction{Position: found.encode()}))
		if at, ok := parsePosition(text); ok {
			again, _ := parsePosition(at.String())
			require.Equal(t, at, again)
			require.True(t, new(binlog).Reached(text, text))
			require.False(t, at.isBefore(found.place) && found.isBefore(at.place))
		}
	})
}

func FuzzEventFraming(f *testing.F) {
	header := []byte("\x00\x00\x00\x00\x10\x01\x00\x00\x00\x13\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	f.Add(bytes.Join([][]byte{header, []byte("\x02\x03\xfc\xff\x00\x00"), header}, nil), false)
	f.Fuzz(func(t *testing.T, data []byte, checksums bool) {
		if len(data) > feedEvents {
			return
		}
		next, err := (&dump{checksums: checksums}).place(data)
		if err != nil {
			return
		}
		inflating := &feed{events: make(chan event, feedEvents), room: semaphore.NewWeighted(feedBytes)}
		_ = inflating.sendInflated(t.Context(), next)
		for inflating.isReady() {
			inner := <-inflating.events
			require.Len(t, inner.data, int(binary.LittleEndian.Uint32(inner.data[9:])))
		}
	})
}

func FuzzAddress(f *testing.F) {
	f.Add("mysql://user:word@[::1]:3307/db?tls=skip-verify")
	f.Add("mysql://user@host?tls=true")
	f.Fuzz(func(t *testing.T, text string) {
		given, err := url.Parse(text)
		if err != nil || strings.Contains(text, "tls-") {
			return
		}
		if found, err := parseAddress(given); err == nil && strings.Contains("&"+given.RawQuery, "&tls=true") {
			require.True(t, found.tls != nil && !found.tls.InsecureSkipVerify && !found.mayBePlain, "TLS was asked for")
		}
	})
}
