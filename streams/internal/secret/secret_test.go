package secret

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func keyring(t *testing.T, letter string) *Keyring {
	ring, err := NewKeyring(strings.Repeat(letter, 32))
	require.NoError(t, err)
	return ring
}

func TestSealedPasswordOpensOnlyUnderItsKey(t *testing.T) {
	sealed := keyring(t, "a").Seal("hunter2")
	stored, err := json.Marshal(sealed)
	require.NoError(t, err)
	require.NotContains(t, string(stored), "hunter2")

	password, err := keyring(t, "a").Reveal(sealed)
	require.NoError(t, err)
	require.Equal(t, "hunter2", password)

	_, err = keyring(t, "b").Reveal(sealed)
	require.ErrorContains(t, err, "DATASPONGE_KEY")

	sealed.Sealed[20] ^= 1
	_, err = keyring(t, "a").Reveal(sealed)
	require.ErrorContains(t, err, "damaged")
}

func TestReferences(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte("from file\n"), 0o600))
	t.Setenv("SHOP_PASSWORD", "from env")

	for want, reference := range map[string]Secret{"from file": {File: file}, "from env": {Env: "SHOP_PASSWORD"}} {
		got, err := keyring(t, "a").Reveal(reference)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := keyring(t, "a").Reveal(Secret{Env: "NO_SUCH_PASSWORD"})
	require.ErrorContains(t, err, "NO_SUCH_PASSWORD is not set")
}

func TestShortKeyIsRefused(t *testing.T) {
	_, err := NewKeyring("short")
	require.ErrorContains(t, err, "openssl rand")
}
