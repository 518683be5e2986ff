package pile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFoldGivesEachKeyItsValuesInOrder(t *testing.T) {
	dir, chance := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	p := New(dir)
	defer p.Close()
	p.budget = 4 << 10
	want, padding := map[string]string{}, strings.Repeat("k", 200)
	for i := range 60_000 {
		key, value := fmt.Sprint(chance.IntN(20_000), padding), fmt.Sprint(i, " ")
		want[key] += value
		require.NoError(t, p.Add([]byte(key), []byte(value)))
	}
	require.Positive(t, p.size, "nothing was spilled")
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, files)

	got := map[string]string{}
	require.NoError(t, Fold(t.Context(), p, func(state *string, value []byte) { *state += string(value) }, func(key string, state *string) error {
		got[key] += *state
		return nil
	}))
	require.Equal(t, want, got)
}
