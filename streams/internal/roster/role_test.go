package roster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// Two releases that disagreed here would both run a job during an upgrade, or neither would.
func TestOwnersNeverChange(t *testing.T) {
	owners := ""
	for _, name := range []string{"shop", "sales_v1", "sales_v2", "archive", "tables", "verify"} {
		owners += Owner([]string{"a", "b", "c"}, Job{"any", name})
	}
	require.Equal(t, "cbabcb", owners)
}

func TestOnlyTheJobsOfANodeThatLeavesMove(t *testing.T) {
	shares := map[string]int{}
	for number := range 3000 {
		job := Job{"view", fmt.Sprint("view_v", number)}
		owner := Owner([]string{"a", "b", "c"}, job)
		if shares[owner]++; owner != "b" {
			require.Equal(t, owner, Owner([]string{"c", "a"}, job))
		}
	}
	for _, node := range []string{"a", "b", "c"} {
		require.InDelta(t, 1000, shares[node], 100)
	}
}
