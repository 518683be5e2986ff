package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDamagedDiskIsFilledAgainAndEmitsNothingWrong(t *testing.T) {
	t.Parallel()
	c := openCounter(t)
	c.OK("source", "add", "twin", c.source.Reader().String(), "--mode", "diff")
	c.Wait()
	flip := func(content []byte) []byte { content[20] ^= 0xff; return content }
	for _, damage := range []struct {
		files string
		// change returns nil to remove a file.
		change func([]byte) []byte
	}{
		{"*.sst", flip},
		{"*.sst", func(content []byte) []byte { return content[:len(content)/2] }},
		{"*.sst", func([]byte) []byte { return nil }},
		{"*", func(content []byte) []byte { return bytes.Repeat([]byte{0xa5}, len(content)) }},
	} {
		before := map[string]int{"shop.orders": len(tailAll(t, c.Lake, "shop.orders")), "twin.orders": len(tailAll(t, c.Lake, "twin.orders"))}
		c.Stop(syscall.SIGTERM)
		for _, folder := range []string{"rows", "processors/*/*"} {
			files, err := filepath.Glob(filepath.Join(c.Data, folder, damage.files))
			require.NoError(t, err)
			require.NotEmpty(t, files, folder)
			for _, file := range files {
				content, err := os.ReadFile(file)
				require.NoError(t, err)
				if content = damage.change(content); content == nil {
					require.NoError(t, os.Remove(file))
				} else {
					require.NoError(t, os.WriteFile(file, content, 0o600))
				}
			}
		}
		require.NoError(t, os.WriteFile(filepath.Join(c.Data, "node"), []byte("\x00\xff no name"), 0o600))
		old := c.source.Value("SELECT cents FROM orders WHERE id = 7")
		c.source.Exec("UPDATE orders SET cents = cents + 1 WHERE id = 7")
		c.Start()
		c.Wait()
		c.requireExact()
		for table, count := range before {
			changes := tailAll(t, c.Lake, table)[count:]
			require.Len(t, changes, 1, table)
			require.Equal(t, "u "+old, fmt.Sprint(changes[0].Op, " ", changes[0].Before["cents"]))
		}
	}
	require.Equal(t, 4, strings.Count(c.Log(), "the row store is filled again"))
	require.Equal(t, 1, strings.Count(c.Log(), "starting a processor afresh"), "a cache needs no rebuild")
}

func TestDamagedKeyFileHoldsOnlyWhatNeedsTheKey(t *testing.T) {
	t.Parallel()
	lake := smallLake(t)
	lake.Key = ""
	lake.Restart(syscall.SIGTERM)
	s := openShop(t, lake)
	file := filepath.Join(s.Data, "key")
	require.NoError(t, os.Truncate(file, 9))
	s.Restart(syscall.SIGTERM)
	awaitFault(t, s.Lake, "source shop", "DATASPONGE_KEY", "source update")
	require.FileExists(t, file+".damaged")
	s.OK("source", "update", "shop", s.source.Reader().String())
	s.requireFollows()
}
