package codec

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/schemas/internal/avroschema"
	"github.com/data-sponge/datasponge/schemas/internal/model"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

const null = "<null>"

var (
	captured = time.Date(2026, 3, 4, 5, 6, 7, 8e6, time.UTC)
	origin   = Origin{Connector: "postgres", Transaction: "731", Committed: captured.Add(-1500 * time.Microsecond), Sequence: 42}
)

// table takes columns as "name:type" or "name:type[]", with a * before those of the key.
func table(columns ...string) model.Table {
	t := model.Table{Source: "shop", Schema: "public", Name: "orders"}
	for _, column := range columns {
		column, inKey := strings.CutPrefix(column, "*")
		column, array := strings.CutSuffix(column, "[]")
		name, sql, _ := strings.Cut(column, ":")
		t.Columns = append(t.Columns, model.Column{Name: name, Type: model.Type{SQL: sql, Array: array}})
		if inKey {
			t.Key = append(t.Key, name)
		}
	}
	return t
}

func row(values ...string) model.Row {
	r := make(model.Row, len(values))
	for i, v := range values {
		if v != null {
			r[i] = []byte(v)
		}
	}
	return r
}

func texts(r model.Row) (values []string) {
	for _, v := range r {
		if v == nil {
			v = []byte(null)
		}
		values = append(values, string(v))
	}
	return values
}

// A fixture has a codec, and its schemas as hamba reads them.
type fixture struct {
	*Codec
	keySchema, valueSchema avro.Schema
}

func newFixture(t require.TestingT, shape model.Table) fixture {
	keyText, valueText, err := Schemas(shape)
	require.NoError(t, err)
	var f fixture
	f.Codec, err = Parse(1, keyText, 2, valueText)
	require.NoError(t, err)
	f.keySchema, err = avroschema.Parse(keyText)
	require.NoError(t, err)
	f.valueSchema, err = avroschema.Parse(valueText)
	require.NoError(t, err)
	return f
}

func (f fixture) image(t require.TestingT, r model.Row) Image {
	if r == nil {
		return nil
	}
	image, err := f.AppendImage(nil, r)
	require.NoError(t, err)
	return image
}

func (f fixture) envelope(t require.TestingT, op byte, before, after model.Row) []byte {
	return f.AppendEnvelope(nil, op, f.image(t, before), f.image(t, after), origin, captured)
}

// independently decodes a record with hamba alone.
func independently(t require.TestingT, schema avro.Schema, record []byte) map[string]any {
	r := avro.NewReader(nil, 0).Reset(append(slices.Clone(record[headerSize:]), 0x54))
	decoded := r.ReadNext(schema)
	require.EqualValues(t, 42, r.ReadLong(), "hamba stopped elsewhere than at the record's end")
	require.NoError(t, r.Error)
	return decoded.(map[string]any)
}

// branch unwraps hamba's form of a union.
func branch(union any) any {
	wrapped, _ := union.(map[string]any)
	for _, v := range wrapped {
		return v
	}
	return nil
}

var (
	orders = table("*id:bigint", "note:text", "price:numeric(12,2)", "paid:boolean", "weight:real", "ratio:double precision",
		"photo:bytea", "ref:uuid", "due:date", "slot:time without time zone", "placed:timestamp with time zone",
		"local:timestamp(3) without time zone", "tags:text[]", "doc:jsonb", "free:numeric")
	usual = row("7", "", "-1234.50", "t", "1.5", "1e+100", `\x00ff`, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "1969-12-31",
		"13:14:15.5", "2024-02-29 10:00:00.000001+00", "1901-01-01 00:00:00", `{a,"b \"c\"",NULL}`, "{\"a\": [1,\n2]}", "1.10")
	odd = row("7", null, "NaN", "f", "NaN", "-Infinity", `\x`, null, "infinity",
		"24:00:00", "0044-03-15 12:00:00+00 BC", "10000-01-01 00:00:00", "{{a},{b}}", "null", "Infinity")
)

func TestAnotherDecoderReadsTheEnvelope(t *testing.T) {
	f := newFixture(t, orders)
	record := f.envelope(t, 'u', odd, usual)
	require.Equal(t, []byte{0, 0, 0, 0, 2}, record[:headerSize])
	envelope := independently(t, f.valueSchema, record)

	after := branch(envelope["after"]).(map[string]any)
	assert.Equal(t, int64(7), after["id"])
	for name, want := range map[string]any{
		"note": "", "price": big.NewRat(-2469, 2), "paid": true, "weight": float32(1.5), "ratio": 1e100,
		"photo": []byte{0, 255}, "ref": string(usual[7]), "due": time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC),
		"slot": 13*time.Hour + 14*time.Minute + 15500*time.Millisecond, "free": "1.10",
		"placed": time.Date(2024, 2, 29, 10, 0, 0, 1000, time.UTC),
		"tags":   []any{map[string]any{"string": "a"}, map[string]any{"string": `b "c"`}, nil},
	} {
		assert.Equal(t, want, branch(after[name]), name)
	}
	assert.Nil(t, branch(envelope["before"]).(map[string]any)["price"])
	assert.Equal(t, map[string]any{"after": map[string]any{}, "before": map[string]any{
		"price": "NaN", "due": "infinity", "slot": "24:00:00", "placed": "0044-03-15 12:00:00+00 BC",
		"local": "10000-01-01 00:00:00", "tags": "{{a},{b}}",
	}}, branch(envelope["exact"]))
	assert.Equal(t, "u", envelope["op"])
	assert.Equal(t, captured.UnixMilli(), envelope["ts_ms"])
	assert.Equal(t, map[string]any{
		"connector": "postgres", "name": "shop", "schema": "public", "table": "orders", "snapshot": false,
		"txId":  map[string]any{"string": "731"},
		"ts_ms": map[string]any{"long": origin.Committed.UnixMilli()},
		"ts_us": map[string]any{"long": origin.Committed.UnixMicro()}, "sequence": int64(42),
	}, envelope["source"])
}

func TestEnvelopeRoundTrip(t *testing.T) {
	f := newFixture(t, orders)
	for _, want := range []Change{
		{Op: 'r', After: usual, Origin: Origin{Connector: "csv", Snapshot: true}, Time: captured},
		{Op: 'u', Before: usual, After: odd, Origin: origin, Time: captured},
		{Op: 'd', Before: odd, Origin: origin, Time: captured},
	} {
		got, err := f.DecodeEnvelope(f.AppendEnvelope(nil, want.Op, f.image(t, want.Before), f.image(t, want.After), want.Origin, want.Time))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestDecoderPicksColumns(t *testing.T) {
	f := newFixture(t, orders)
	decoder := f.NewDecoder([]string{"price", "added later", "note", "id", "price"})
	change, err := decoder.Decode(f.envelope(t, 'u', usual, odd))
	require.NoError(t, err)
	assert.Equal(t, Change{Op: 'u', After: row("NaN", null, null, "7", "NaN"), Origin: origin, Time: captured}, change)

	change, err = decoder.Decode(f.envelope(t, 'u', odd, usual))
	require.NoError(t, err)
	assert.Equal(t, []string{"-1234.50", null, "", "7", "-1234.50"}, texts(change.After))

	change, err = decoder.Decode(f.envelope(t, 'd', odd, nil))
	require.NoError(t, err)
	assert.Nil(t, change.After)

	change, err = f.NewDecoder(nil).Decode(f.envelope(t, 'c', nil, usual))
	require.NoError(t, err)
	assert.NotNil(t, change.After, "count(*) needs no column, but must tell a row from a delete")

	change, err = f.NewDecoder([]string{"note"}).Decode(f.envelope(t, 'c', nil, usual))
	require.NoError(t, err)
	assert.Equal(t, []string{""}, texts(change.After))
}

func TestKeys(t *testing.T) {
	shape := table("day:date", "note:text", "id:integer")
	shape.Key = []string{"id", "day"}
	f := newFixture(t, shape)
	for day, want := range map[string]any{"1970-01-02": time.Unix(86400, 0).UTC(), "infinity": "infinity"} {
		key, err := f.AppendKey(nil, row(day, "not read \xff", "5"))
		require.NoError(t, err)
		assert.Equal(t, want, branch(independently(t, f.keySchema, key)["day"]))
		decoded, err := f.DecodeKey(key)
		require.NoError(t, err)
		assert.Equal(t, row("5", day), decoded)
	}

	keyless := newFixture(t, table("note:text"))
	key, digest := keyless.AppendCopyKey(nil, [16]byte{0xab, 15: 1}, 3), "ab000000000000000000000000000001"
	assert.Equal(t, map[string]any{"row_digest": digest, "row_copy": int64(3)}, independently(t, keyless.keySchema, key))
	decoded, err := keyless.DecodeKey(key)
	require.NoError(t, err)
	assert.Equal(t, row(digest, "3"), decoded)
	_, err = keyless.AppendKey(nil, row("x"))
	assert.ErrorContains(t, err, "has no key")
}

func TestBadRowsAreRefused(t *testing.T) {
	f := newFixture(t, table("*id:integer", "*day:date", "*tags:text[]"))
	for want, bad := range map[string]model.Row{
		"has 3 columns": row("1"),
		`key column "id" of table "orders" is NULL`:                        row(null, "2024-01-01", "{}"),
		`key column "day" of table "orders" is NULL`:                       row("1", null, "{}"),
		`key column "id" of table "orders" has a value that is no integer`: row("one", "2024-01-01", "{}"),
		`column "tags" of table "orders" has text that is not UTF-8`:       row("1", "2024-01-01", "{caf\xe9}"),
	} {
		for _, encode := range []func([]byte, model.Row) ([]byte, error){f.AppendImage, f.AppendKey} {
			dst, err := encode([]byte("kept"), bad)
			assert.ErrorContains(t, err, want)
			assert.Equal(t, "kept", string(dst))
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	f := newFixture(t, orders)
	key, err := f.AppendKey(nil, usual)
	require.NoError(t, err)
	envelope, decoder := f.envelope(t, 'u', odd, usual), f.NewDecoder([]string{"price"})
	for name, tc := range map[string]struct {
		record []byte
		decode func([]byte) error
	}{
		"envelope": {envelope, func(b []byte) error { _, err := f.DecodeEnvelope(b); return err }},
		"decoder":  {envelope, func(b []byte) error { _, err := decoder.Decode(b); return err }},
		"key":      {key, func(b []byte) error { _, err := f.DecodeKey(b); return err }},
		"image":    {f.image(t, odd), func(b []byte) error { _, err := f.DecodeImage(b); return err }},
	} {
		require.NoError(t, tc.decode(tc.record), name)
		require.ErrorIs(t, tc.decode(append(slices.Clone(tc.record), 0)), ErrUndecodable, name)
		for i := range tc.record {
			if err := tc.decode(tc.record[:i]); name != "image" || err != nil { // an image's first part is a row too
				require.ErrorIs(t, err, ErrUndecodable, "%s cut at %d", name, i)
			}
			// A changed byte may spell another value. It must never panic, or give another kind of error.
			for _, patch := range []string{"\x00", "\x01", "\x7f", "\xff", "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"} {
				if err := tc.decode(slices.Concat(tc.record[:i], []byte(patch), tc.record[i+1:])); err != nil {
					require.ErrorIs(t, err, ErrUndecodable)
				}
			}
		}
	}
	for _, bad := range [][]byte{f.envelope(t, 'x', nil, usual), f.envelope(t, 'c', nil, nil), f.envelope(t, 'd', nil, usual), key} {
		_, err := f.DecodeEnvelope(bad)
		assert.ErrorIs(t, err, ErrUndecodable)
	}
}

func TestHugeValue(t *testing.T) {
	f := newFixture(t, table("body:text"))
	huge := bytes.Repeat([]byte("x"), 64<<20)
	change, err := f.NewDecoder([]string{"body"}).Decode(f.envelope(t, 'c', nil, model.Row{huge}))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(huge, change.After[0]))
}

func TestJSON(t *testing.T) {
	f := newFixture(t, orders)
	got := f.AppendJSON(nil, Change{Op: 'u', Before: odd, After: usual, Origin: origin, Time: captured})
	assert.Equal(t, `{"before":{"id":7,"note":null,"price":"NaN","paid":false,"weight":"NaN","ratio":"-Infinity",`+
		`"photo":"\\x","ref":null,"due":"infinity","slot":"24:00:00","placed":"0044-03-15 12:00:00+00 BC",`+
		`"local":"10000-01-01 00:00:00","tags":"{{a},{b}}","doc":null,"free":"Infinity"},`+
		`"after":{"id":7,"note":"","price":"-1234.50","paid":true,"weight":1.5,"ratio":1e+100,"photo":"\\x00ff",`+
		`"ref":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","due":"1969-12-31","slot":"13:14:15.5",`+
		`"placed":"2024-02-29T10:00:00.000001Z","local":"1901-01-01T00:00:00","tags":["a","b \"c\"",null],`+
		`"doc":{"a":[1,2]},"free":"1.10"},"op":"u","source":{"connector":"postgres","name":"shop","schema":"public",`+
		`"table":"orders","snapshot":false,"txId":"731","ts_ms":1772600767006,"ts_us":1772600767006500,"sequence":42},`+
		`"ts_ms":1772600767008}`, string(got))
}

// hotPaths returns what capture and a view do for each row.
func hotPaths(t require.TestingT, r model.Row) (encode, decode func()) {
	f := newFixture(t, orders)
	var columns []string
	for _, column := range orders.Columns {
		columns = append(columns, column.Name)
	}
	var key, image []byte
	record, decoder := f.envelope(t, 'c', nil, r), f.NewDecoder(columns)
	return func() {
			key, _ = f.AppendKey(key[:0], r)
			image, _ = f.AppendImage(image[:0], r)
			record = f.AppendEnvelope(record[:0], 'c', nil, image, origin, captured)
		}, func() {
			if _, err := decoder.Decode(record); err != nil {
				t.Errorf("decode: %v", err)
			}
		}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for _, r := range []model.Row{usual, odd} {
		encode, decode := hotPaths(t, r)
		assert.Zero(t, testing.AllocsPerRun(100, encode))
		assert.Zero(t, testing.AllocsPerRun(100, decode))
	}
}

func BenchmarkRow(b *testing.B) {
	encode, decode := hotPaths(b, usual)
	for name, step := range map[string]func(){"encode": encode, "decode": decode} {
		b.Run(fmt.Sprintf("%s/%d_columns", name, len(usual)), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}
