package streams

import (
	"context"
	"maps"
	"strings"
	"time"
)

func isToken(key string, _ []byte) bool { return strings.HasPrefix(key, "token/") }

// chooseTokens takes the tokens from the archive's end, since going back must not undo a revocation.
// Those that the new lake has stay as they are: one of them may be running the restore.
func (r *restore) chooseTokens(ctx context.Context) error {
	newest, err := r.catalog.ReadDefinitions(ctx, time.Now().AddDate(1000, 0, 0))
	if err != nil {
		return err
	}
	maps.DeleteFunc(newest, func(key string, value []byte) bool {
		return !isToken(key, value) || r.Lake.definitions.get(key).revision > 0
	})
	maps.DeleteFunc(r.definitions, isToken)
	maps.Copy(r.definitions, newest)
	if len(newest) > 0 {
		r.result.Notes = append(r.result.Notes, "the archive's tokens come back too, and every request then needs a token; "+
			"one that was revoked after the archive's last copy works again, so check `datasponge token list`")
	}
	return nil
}
