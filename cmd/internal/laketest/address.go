package laketest

import (
	"testing"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// FreeAddress is deploytest.FreeAddress.
func FreeAddress(t testing.TB) string {
	t.Helper()
	return deploytest.FreeAddress(t)
}
