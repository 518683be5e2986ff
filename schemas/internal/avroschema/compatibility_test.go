package avroschema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIncompatibilities(t *testing.T) {
	decimal := func(precision, scale int) string {
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
	}
	long := func(logical string) string { return `{"type":"long","logicalType":"` + logical + `"}` }
	record := func(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }
	list := func(item string) string {
		return record(`{"name":"item","type":"` + item + `"},{"name":"next","type":["null","R"]}`)
	}
	const uuid = `{"type":"string","logicalType":"uuid"}`

	for _, tc := range []struct{ writer, reader, want string }{
		{`"int"`, `"long"`, ""},
		{`"long"`, `"int"`, "long cannot be read as int"},
		{`"string"`, `["null","bytes"]`, ""},
		{`["null","string"]`, `"string"`, "null cannot be read as string"},
		{`["int","string"]`, `["null","string","double"]`, ""},
		{decimal(10, 2), decimal(12, 2), ""},
		{decimal(12, 2), decimal(10, 2), "meaning"},
		{decimal(10, 2), decimal(12, 3), "decimal(10,2) would change its meaning if read as decimal(12,3)"},
		{decimal(10, 2), `"string"`, "meaning"},
		{long("timestamp-millis"), long("timestamp-micros"), "meaning"},
		{long("timestamp-nanos"), long("local-timestamp-nanos"), "meaning"},
		{long("timestamp-micros"), `["null","long"]`, "meaning"},
		{uuid, `"string"`, ""},
		{`"string"`, uuid, "meaning"},
		{`{"type":"array","items":"long"}`, `{"type":"array","items":"int"}`, "[]: long"},
		{`{"type":"map","values":"long"}`, `{"type":"map","values":"int"}`, "{}: long"},
		{`{"type":"fixed","name":"F","size":4}`, `{"type":"fixed","name":"F","size":8}`, "4 fixed bytes"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `{"type":"enum","name":"E","symbols":["A"]}`, "lacks B"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `{"type":"enum","name":"E","symbols":["A"],"default":"A"}`, ""},
		{record(``), record(`{"name":"a","type":"int","default":1}`), ""},
		{record(``), record(`{"name":"a","type":"int"}`), "R.a: the writer lacks this field"},
		{record(`{"name":"a","type":"int"}`), record(`{"name":"b","aliases":["a"],"type":"int"}`), ""},
		{record(``), `{"type":"record","name":"S","fields":[]}`, "record R cannot be read as record S"},
		{record(``), `{"type":"record","name":"S","aliases":["R"],"fields":[]}`, ""},
		{list("int"), list("long"), ""},
		{list("long"), list("int"), "R.item"},
	} {
		writer, err := Parse(tc.writer)
		require.NoError(t, err)
		reader, err := Parse(tc.reader)
		require.NoError(t, err)
		faults := Incompatibilities(reader, writer)
		if tc.want == "" {
			assert.Empty(t, faults, "%s as %s", tc.writer, tc.reader)
		} else if assert.Len(t, faults, 1, "%s as %s", tc.writer, tc.reader) {
			assert.Contains(t, faults[0], tc.want)
		}
	}
}

func TestParseRefusesBadSchemas(t *testing.T) {
	_, err := Parse(`{"type":"record","name":"Elsewhere","fields":[]}`)
	require.NoError(t, err)
	for _, text := range []string{
		``, `null`, `string`, `"int" "int"`, `"Elsewhere"`,
		`{"type":"fixed","name":"F","size":100000}`,
		`{"type":"record","name":"R","fields":[{"name":"a","type":"R","default":{}}]}`,
		strings.Repeat(`{"type":"array","items":`, maxDepth+1) + `"int"` + strings.Repeat("}", maxDepth+1),
	} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}
