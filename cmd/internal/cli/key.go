package cli

import (
	"context"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/data-sponge/datasponge/streams"
)

func keyCommand() *cobra.Command {
	rotate := reporting("rotate", "Encrypt every stored password under a new key", "datasponge key rotate",
		func(ctx context.Context, _ []string) (streams.Rotation, error) {
			return call[streams.Rotation](ctx, http.MethodPost, "/key/rotate", nil)
		}, func(rotation streams.Rotation) {
			say("Every stored password is under key %s. That changed %s.", rotation.Key, count(int64(rotation.Resealed), "definition"))
			if rotation.Made {
				say("The new key is in the file `key` in the server's --data folder; keep a copy. The file `old-keys` beside it can go.")
			} else {
				say("No node needs key %s any more, so DATASPONGE_OLD_KEYS can go.", strings.Join(rotation.OldKeys, " or "))
			}
			say("Keep the old key elsewhere for as long as you may restore an archive to a time before now.")
		})
	rotate.Long = rotate.Short + ".\n\nFirst restart the nodes one by one, with the new key as DATASPONGE_KEY and the old one in\n" +
		"DATASPONGE_OLD_KEYS. A single server that has its key in a file, as `dev` does, makes the new one itself."
	return group("key", "Look after the key that encrypts stored passwords", rotate)
}

// oldKeys reads them one a line if there are lines, so that a key may have a comma.
func oldKeys() (keys []string) {
	list, separator := os.Getenv("DATASPONGE_OLD_KEYS"), ","
	if strings.Contains(list, "\n") {
		separator = "\n"
	}
	for key := range strings.SplitSeq(list, separator) {
		if trimmed := strings.TrimSpace(key); trimmed != "" {
			keys = append(keys, trimmed)
		}
	}
	// DATASPONGE_KEY counts the newline of a value that came from a file.
	if len(keys) == 1 && keys[0] != list {
		keys = append(keys, list)
	}
	return keys
}
