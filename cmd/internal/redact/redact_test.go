package redact

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPasswords(t *testing.T) {
	for given, want := range map[string]string{
		`no command "postgres://ada:p@s/s@db/shop"`:  `no command "postgres://ada:***@db/shop"`,
		"postgres://db/shop?password=x1&sslmode=off": "postgres://db/shop?password=***&sslmode=off",
		"like postgres://user:password@host/db":      "like postgres://user:password@host/db",
		"http://127.0.0.1:8470 is down":              "http://127.0.0.1:8470 is down",
	} {
		require.Equal(t, want, Passwords(given))
	}
}
