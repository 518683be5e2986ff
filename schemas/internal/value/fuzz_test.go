package value

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/schemas/internal/model"
)

var samples = []struct{ sql, text string }{
	{"text", `é\`}, {"box", "(1,1),(0,0)"}, {"jsonb", `[1.0]`}, {"uuid", "A0EEBC99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {"bytea", `\x00ff`},
	{"boolean", "true"}, {"bigint", "-9223372036854775808"}, {"real", "1e-45"}, {"double precision", "-Infinity"},
	{"numeric(12,2)", "-128.50"}, {"numeric(2,-3)", "99000"}, {"numeric(2,5)", "0.00099"}, {"numeric(60,20)", "10000000000000000.00000000000000001"},
	{"date", "2024-02-29"}, {"time without time zone", "23:59:59.999999"},
	{"timestamp without time zone", "0001-01-01 00:00:00"}, {"timestamp with time zone", "9999-12-31T23:59:59.5+05:30"},
}

func sampleFormat(number uint8, array bool) Format {
	return FormatOf(model.Type{SQL: samples[int(number)%len(samples)].sql, Array: array})
}

func decodeAll(format Format, encoded []byte) ([]byte, error) {
	r := NewReader(encoded)
	text := format.Decode([]byte{}, &r)
	return text, r.Close()
}

// Text that fits comes back in a spelling with the same bytes, and leaves what was before it alone.
func FuzzEncode(f *testing.F) {
	for i, sample := range samples {
		f.Add(uint8(i), false, []byte(sample.text))
		f.Add(uint8(i), true, []byte(`{NULL,"`+sample.text+`"}`))
	}
	f.Fuzz(func(t *testing.T, number uint8, array bool, text []byte) {
		format := sampleFormat(number, array)
		line := format.AppendJSON(nil, text)
		require.True(t, json.Valid(line) && !bytes.ContainsAny(line, "\r\n"), "%q", line)

		encoded, fits := format.Encode([]byte("before"), text)
		encoded, kept := bytes.CutPrefix(encoded, []byte("before"))
		require.True(t, kept)
		if !fits {
			return
		}
		decoded, err := decodeAll(format, encoded)
		require.NoError(t, err)
		again, fits := format.Encode(nil, decoded)
		require.True(t, fits, "%q", decoded)
		require.Equal(t, encoded, again, "%q", decoded)
	})
}

// Bytes that decode can be skipped too, and give text that survives another trip.
func FuzzDecode(f *testing.F) {
	for i, sample := range samples {
		for array, text := range map[bool]string{false: sample.text, true: `{"` + sample.text + `"}`} {
			format := sampleFormat(uint8(i), array)
			encoded, _ := format.Encode(nil, []byte(text))
			f.Add(uint8(i), array, encoded)
		}
	}
	f.Fuzz(func(t *testing.T, number uint8, array bool, encoded []byte) {
		format, skipped := sampleFormat(number, array), NewReader(encoded)
		format.Skip(&skipped)
		text, err := decodeAll(format, encoded)
		if err != nil {
			return
		}
		require.NoError(t, skipped.Close())
		again, fits := format.Encode(nil, text)
		require.True(t, fits, "%q", text)
		same, err := decodeAll(format, again)
		require.NoError(t, err)
		require.Equal(t, string(text), string(same))
	})
}
