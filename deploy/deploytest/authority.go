package deploytest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// An Authority is a private certificate authority, whose certificates come in one file with their keys.
type Authority struct {
	// File has its certificate, as PEM.
	File string

	t      testing.TB
	issuer *Issuer
}

// NewAuthority makes one that nothing trusts yet.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	dir := t.TempDir()
	return &Authority{File: filepath.Join(dir, "ca.crt"), t: t, issuer: Issue(t, dir, "ca", "test authority", nil)}
}

// Issue returns a PEM file with a key and its certificate, for a client with this common name or a server on 127.0.0.1.
func (a *Authority) Issue(name string) string {
	a.t.Helper()
	dir := a.t.TempDir()
	Issue(a.t, dir, "own", name, a.issuer)
	var both []byte
	for _, part := range []string{"own.key", "own.crt"} {
		content, err := os.ReadFile(filepath.Join(dir, part))
		require.NoError(a.t, err)
		both = append(both, content...)
	}
	path := filepath.Join(dir, "both.pem")
	require.NoError(a.t, os.WriteFile(path, both, 0o600))
	return path
}
