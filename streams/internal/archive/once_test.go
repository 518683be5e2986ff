package archive

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneOfSeveralWritersGetsAManifestInAFolder(t *testing.T) {
	address, err := ParseAddress("file://" + t.TempDir())
	require.NoError(t, err)
	for number := range int64(20) {
		var writers sync.WaitGroup
		winners := make(chan string, 4)
		for writer := range cap(winners) {
			bucket, err := address.Open(t.Context(), true)
			require.NoError(t, err)
			writers.Go(func() {
				defer bucket.Close()
				if content := fmt.Sprint(writer); bucket.put(t.Context(), manifestKey(number), []byte(content), true) == nil {
					winners <- content
				}
			})
		}
		writers.Wait()
		require.Len(t, winners, 1)
		stored, err := os.ReadFile(filepath.Join(address.url.Path, manifestKey(number)))
		require.NoError(t, err)
		require.Equal(t, <-winners, string(stored))
	}
}
