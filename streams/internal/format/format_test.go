package format

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachFormatGetsOnlyTheStepsAfterIt(t *testing.T) {
	rename := func(from, to string) Step {
		return func(_ string, fields map[string]json.RawMessage) error {
			fields[to] = fields[from]
			return nil
		}
	}
	steps := Steps{rename("a", "b"), rename("b", "c")}
	type third struct{ Format, C int64 }
	// A float64 cannot hold this number.
	for _, stored := range []string{`{"format":1,"a":9007199254740993}`, `{"format":2,"b":9007199254740993}`, `{"format":3,"c":9007199254740993}`} {
		var read third
		require.NoError(t, steps.Read("key", []byte(stored), &read))
		require.Equal(t, third{3, 9007199254740993}, read)
	}
	require.ErrorContains(t, steps.Read("key", []byte(`{"format":4,"c":"text"}`), new(third)), "key has format 4, and this build reads up to 3; upgrade")
	for _, foreign := range []string{"", "{}", "text", `{"format":-1}`, `{"format":3,"c":"text"}`} {
		require.ErrorIs(t, steps.Read("key", []byte(foreign), new(third)), ErrForeign)
	}
}
