package streams_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/streams"
)

// A vault is a kind of definition that the lake knows nothing of.
type vault struct {
	Large  int64
	Nested map[string][]streams.Secret
}

var oldKey, newKey = strings.Repeat("o", 32), strings.Repeat("n", 32)

// member returns a node once the others can see it and its keys.
func member(t *testing.T, config streams.Config, name, key string, old ...string) *streams.Lake {
	config.Node, config.Version, config.Key, config.OldKeys = name, streams.NewID(), key, old
	lake := open(t, config)
	require.NoError(t, lake.Exclusively(t.Context(), "join", func(context.Context) error { return nil }))
	require.Eventually(t, func() bool {
		nodes, _ := lake.Nodes(t.Context())
		return slices.ContainsFunc(nodes, func(node streams.Node) bool { return node.Version == config.Version })
	}, 2*time.Minute, 10*time.Millisecond)
	return lake
}

func lockAway(t *testing.T, lake *streams.Lake, name string) error {
	return streams.NewStore[vault](lake, "vault").Update(t.Context(), name, func(*vault) (*vault, error) {
		return &vault{math.MaxInt64, map[string][]streams.Secret{"in": {{Env: "KEPT"}, lake.Seal("password of " + name)}}}, nil
	})
}

func requireOpens(t *testing.T, lake *streams.Lake, names ...string) {
	t.Helper()
	for _, name := range names {
		stored, _, err := streams.NewStore[vault](lake, "vault").Latest(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, int64(math.MaxInt64), stored.Large)
		require.Equal(t, streams.Secret{Env: "KEPT"}, stored.Nested["in"][0])
		password, err := lake.Reveal(stored.Nested["in"][1])
		require.NoError(t, err)
		require.Equal(t, "password of "+name, password)
	}
}

func TestKeyIsRotatedWhileNodesRestartInTurn(t *testing.T) {
	config, ctx := newConfig(t), t.Context()
	a, b := member(t, config, "a", oldKey), member(t, config, "b", oldKey)
	require.NoError(t, lockAway(t, a, "first"))
	_, err := a.RotateKey(ctx)
	require.ErrorContains(t, err, "node a has no new key")

	a.Close()
	a = member(t, config, "a", newKey, oldKey)
	require.NoError(t, lockAway(t, a, "second"))
	requireOpens(t, b, "first", "second")
	_, err = a.RotateKey(ctx)
	require.ErrorContains(t, err, "nodes a and b do not have the same DATASPONGE_KEY")

	b.Close()
	b = member(t, config, "b", newKey, oldKey)
	require.NoError(t, lockAway(t, b, "third"))
	require.Contains(t, strings.Join(b.KeyWarnings(nil), ""), "run `datasponge key rotate`")
	rotation, err := b.RotateKey(ctx)
	require.NoError(t, err)
	require.Equal(t, 3, rotation.Resealed)
	require.Len(t, rotation.OldKeys, 1)
	require.Empty(t, b.KeyWarnings(nil))
	require.NoError(t, lockAway(t, a, "fourth"))
	again, err := a.RotateKey(ctx)
	require.NoError(t, err)
	require.Zero(t, again.Resealed)

	a.Close()
	requireOpens(t, member(t, config, "a", newKey), "first", "second", "third", "fourth")
}

func TestNodeWithAnotherKeyStoresNoPassword(t *testing.T) {
	config := newConfig(t)
	a, stray := member(t, config, "a", oldKey), member(t, config, "stray", newKey)
	require.ErrorContains(t, lockAway(t, a, "first"), "node stray could not open this password")
	require.ErrorContains(t, lockAway(t, stray, "first"), "give every node the same DATASPONGE_KEY")
	stray.Close()
	require.NoError(t, lockAway(t, a, "first"))
	require.NoError(t, lockAway(t, a, "second"))

	stray = member(t, config, "stray", newKey)
	require.ErrorContains(t, lockAway(t, stray, "first"), "node a could not open this password")
	nodes, err := stray.Nodes(t.Context())
	require.NoError(t, err)
	require.Regexp(t, "^node stray lacks key .* vault first, vault second; [^\n]*$", strings.Join(stray.KeyWarnings(nodes), "\n"))

	// With a gone, its key may be lost, and the passwords can be given again.
	a.Close()
	require.ErrorContains(t, lockAway(t, stray, "third"), "not the lake's key")
	for _, name := range []string{"first", "second", "third"} {
		require.NoError(t, lockAway(t, stray, name))
		requireOpens(t, stray, name)
	}
}
