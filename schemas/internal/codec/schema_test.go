package codec

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/schemas/internal/model"
)

// Stored records outlive releases, and a key's schema id is part of its bytes. Never update these expectations.
func TestFormatOneIsStable(t *testing.T) {
	keySchema, valueSchema, err := Schemas(orders)
	require.NoError(t, err)
	assert.Equal(t, `{"name":"shop.public.orders.Key","type":"record","fields":[{"name":"id","type":"long"}]}`, keySchema)
	envelope := newFixture(t, orders).envelope(t, 'u', odd, usual)
	_ = os.WriteFile("testdata/orders-value.avsc", []byte(valueSchema), 0o644)
	stored, err := os.ReadFile("testdata/orders-value.avsc")
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), valueSchema)
	stored, err = os.ReadFile("testdata/orders-update.hex")
	require.NoError(t, err)
	assert.Equal(t, strings.Join(strings.Fields(string(stored)), ""), hex.EncodeToString(envelope))
}

func TestSchemasCarryTheTable(t *testing.T) {
	shape := table("*a b:integer", "a_b:text", "a-b:text", "a_x20_b:text", "1st:date", "名前:text", `"<\>":text`, ":text")
	shape.Source, shape.Schema, shape.Name = "my-shop", "", "order.lines"
	shape.Columns[1].Type = model.Type{SQL: "text", Array: true, Name: "mood", Labels: []string{"sad", "", "ok"}}
	shape.Columns[2].Type = model.Type{SQL: "text", Collation: "icu:de-DE", Fields: table("x:numeric(3,-2)").Columns}
	for _, shape := range []model.Table{shape, table()} {
		assert.Equal(t, shape, newFixture(t, shape).Table())
	}
}

func TestAvroNamesAreLegalAndDistinct(t *testing.T) {
	assert.Equal(t, "pos_x10", avroName("pos_x10"))
	assert.Equal(t, "unit_x20_price", avroName("unit price"))
	seen := map[string]string{}
	var visit func(name string, parts int)
	visit = func(name string, parts int) {
		escaped := avroName(name)
		if other, taken := seen[escaped]; taken && other != name {
			t.Fatalf("%q and %q are both %s", name, other, escaped)
		}
		seen[escaped] = name
		_, err := avro.NewField(escaped, plain(avro.Int))
		require.NoError(t, err)
		for _, part := range []string{"_", "x20", "x5F", "x00", "x32", " ", "2"} {
			if parts > 0 {
				visit(name+part, parts-1)
			}
		}
	}
	visit("", 5)
}

func TestOtherColumnsComeAndGoFreely(t *testing.T) {
	old := newFixture(t, table("*id:integer", "a b:text", "a-b:date"))
	changed := newFixture(t, table("added:numeric(5,2)[]", "*id:bigint", "a-b:date"))
	assert.Equal(t, old.keySchema.String(), changed.keySchema.String())
	assert.NoError(t, avro.NewSchemaCompatibility().Compatible(old.valueSchema, changed.valueSchema))
	assert.NoError(t, avro.NewSchemaCompatibility().Compatible(changed.valueSchema, old.valueSchema))
}

func TestParseRefusesOtherSchemas(t *testing.T) {
	key, value, err := Schemas(orders)
	require.NoError(t, err)
	for want, pair := range map[string][2]string{
		"another producer": {key, key},
		"does not belong":  {`"long"`, value},
		"not JSON":         {key, "syntax = proto3"},
		"do not match":     {key, strings.Replace(value, `"scale":2`, `"scale":3`, 1)},
		"not a built-in":   {key, strings.Replace(value, `"sql":"jsonb"`, `"sql":"jsonb DEFAULT 1"`, 1)},
	} {
		_, err := Parse(1, pair[0], 2, pair[1])
		assert.ErrorIs(t, err, ErrUndecodable)
		assert.ErrorContains(t, err, want)
	}
	_, err = Parse(1, key, 2, strings.Replace(value, `"datasponge.format":1`, `"datasponge.format":2`, 1))
	assert.ErrorContains(t, err, "schema 2 has format 2, and this build reads up to 1; upgrade")
	assert.NotErrorIs(t, err, ErrUndecodable)
}
