package codec

import (
	"encoding/json"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/schemas/internal/model"
	"github.com/data-sponge/datasponge/schemas/internal/value"
)

var fuzzedTable = table("*id:bigint", "*day:date", "note:text", "price:numeric(12,2)", "tags:text[]", "at:timestamp with time zone")

// Any bytes are either refused as undecodable, or read alike by the whole and the partial decoder.
func FuzzRecords(f *testing.F) {
	keyed, keyless := newFixture(f, fuzzedTable), newFixture(f, table("note:text"))
	for _, sample := range []model.Row{
		row("1", "2026-01-02", "é", "1.50", `{a,NULL,""}`, "2026-01-02 03:04:05+00"),
		row("2", "infinity", null, "NaN", "{{a},{b}}", null),
	} {
		image, imageErr := keyed.AppendImage(nil, sample)
		key, keyErr := keyed.AppendKey(nil, sample)
		require.NoError(f, errors.Join(imageErr, keyErr))
		f.Add(image)
		f.Add(key)
		f.Add(keyed.AppendEnvelope(nil, 'u', image, image, origin, captured))
	}
	f.Add(keyless.AppendCopyKey(nil, [16]byte{1}, 2))
	partial := keyed.NewDecoder([]string{"tags", "gone", "day"})
	f.Fuzz(func(t *testing.T, record []byte) {
		_, keyErr := keyed.DecodeKey(record)
		_, copyErr := keyless.DecodeKey(record)
		_, imageErr := keyed.DecodeImage(record)
		whole, wholeErr := keyed.DecodeEnvelope(record)
		part, partErr := partial.Decode(record)
		for _, err := range []error{keyErr, copyErr, imageErr, wholeErr, partErr} {
			require.True(t, err == nil || errors.Is(err, ErrUndecodable), "%v", err)
		}
		if wholeErr != nil {
			return
		}
		require.NoError(t, partErr)
		require.True(t, json.Valid(keyed.AppendJSON(nil, whole)))
		if whole.After != nil {
			require.Equal(t, texts(model.Row{whole.After[4], nil, whole.After[1]}), texts(part.After))
		}
	})
}

// A row's image is stable, and its key is that of the row that comes back.
func FuzzRows(f *testing.F) {
	c := newFixture(f, fuzzedTable)
	f.Add("1", "2026-01-02", "é", "1.5", `{a,NULL,""}`, "2026-01-02T03:04:05Z")
	f.Add("-2", "infinity", null, "NaN", "{{a},{b}}", "")
	f.Fuzz(func(t *testing.T, id, day, note, price, tags, at string) {
		given := row(id, day, note, price, tags, at)
		image, err := c.AppendImage(nil, given)
		if err != nil {
			return
		}
		change, err := c.DecodeEnvelope(c.AppendEnvelope(nil, 'c', nil, image, origin, captured))
		require.NoError(t, err)
		require.Equal(t, note, texts(change.After)[2])
		again, againErr := c.AppendImage(nil, change.After)
		key, keyErr := c.AppendKey(nil, given)
		sameKey, sameErr := c.AppendKey(nil, change.After)
		keyRow, decodeErr := c.DecodeKey(key)
		require.NoError(t, errors.Join(againErr, keyErr, sameErr, decodeErr))
		require.Equal(t, image, again)
		require.Equal(t, key, sameKey)
		require.Equal(t, texts(change.After[:2]), texts(keyRow))
	})
}

// Any two valid column names make a schema, so they never share an Avro name.
func FuzzColumnNames(f *testing.F) {
	f.Add("a b", "a_x20_b")
	f.Add("_x20 ", " x20_")
	f.Add("", "_x00_")
	f.Fuzz(func(t *testing.T, a, b string) {
		text := model.Type{SQL: "text"}
		shape := model.Table{Source: "shop", Schema: a, Name: b, Columns: []model.Column{{Name: a, Type: text}, {Name: b, Type: text}}}
		if model.CheckTable(shape) != nil {
			return
		}
		require.NotEqual(t, avroName(a), avroName(b))
		require.True(t, shape.Equal(newFixture(t, shape).Table()))
	})
}

// Schemas that make a codec are, in canonical form, those of its table.
func FuzzParse(f *testing.F) {
	key, envelope, err := Schemas(table("*id:date", "tags:numeric(5,2)[]"))
	require.NoError(f, err)
	f.Add(key, envelope)
	f.Fuzz(func(t *testing.T, key, envelope string) {
		c, err := Parse(1, key, 2, envelope)
		if err != nil {
			require.True(t, errors.Is(err, ErrUndecodable) || errors.Is(err, errNewer), "%v", err)
			return
		}
		given, err := avro.ParseWithCache(envelope, "", &avro.SchemaCache{})
		require.NoError(t, err)
		require.Equal(t, newFixture(t, c.Table()).valueSchema.String(), given.String())
	})
}

// These are the inputs of the findings that docs/security.md keeps against hamba/avro.
func TestHugeCountsAndLengthsAllocateNothing(t *testing.T) {
	c := newFixture(t, fuzzedTable)
	image, err := c.AppendImage(nil, row("1", "infinity", "a", "NaN", "{a,b}", null))
	require.NoError(t, err)
	record := c.AppendEnvelope(nil, 'u', image, image, origin, captured)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for at := headerSize; at < len(record); at++ {
		for _, count := range []int64{1 << 28, -1 << 28, math.MaxInt64, math.MinInt64} {
			_, err := c.DecodeEnvelope(slices.Concat(value.AppendLong(slices.Clone(record[:at]), count), record[at+1:]))
			require.True(t, err == nil || errors.Is(err, ErrUndecodable), "%v", err)
		}
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<26))
}
