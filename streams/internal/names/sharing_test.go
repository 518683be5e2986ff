package names

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryNameKeepsTheLongestPrefix(t *testing.T) {
	n := Namer{Prefix: strings.Repeat("p", MaxPrefix)}
	require.True(t, n.PrefixFits())
	require.False(t, Namer{Prefix: strings.Repeat(".", MaxPrefix/2)}.PrefixFits())
	name, long := strings.Repeat("n", 48), strings.Repeat("é", 200)
	processor := n.Processor(name, math.MaxInt32)
	for _, made := range []string{
		n.Table(name, long, long), n.SpareTable(name, long, long), n.Checkpoints(name), n.Transaction(name), n.Group(name, math.MaxInt32),
		n.Checkpoints(processor.Source), processor.Topic("abcdefgh", "output"), processor.Transaction(1023), processor.Subject(),
	} {
		require.True(t, strings.HasPrefix(made, n.Prefix+"."), made)
	}
}

func TestNoOtherPrefixGivesNamesUnderALakesACL(t *testing.T) {
	for _, other := range []string{"ab", "a.b", "a.", "a_"} {
		require.NotRegexp(t, `^a\.`, Namer{Prefix: other}.Definitions())
	}
}
