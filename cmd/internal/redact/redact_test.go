package redact

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPasswords(t *testing.T) {
	for given, want := range map[string]string{
		`no command "postgres://ada:p@s/s@db/shop"`:            `no command "postgres://ada:***@db/shop"`,
		"postgres://db/shop?password=x1&sslmode=off":           "postgres://db/shop?password=***&sslmode=off",
		"like postgres://user:password@host/db":                "like postgres://user:password@host/db",
		"http://127.0.0.1:8470 is down":                        "http://127.0.0.1:8470 is down",
		`no source "postgres://ada:a \"b\" c@db/shop"; try`:    `no source "postgres://ada:***@db/shop"; try`,
		`no source "ada:x1@tcp(db)/shop"`:                      `no source "ada:***@tcp(db)/shop"`,
		`no source "postgres:/ada:x1@db"`:                      `no source "postgres:/ada:***@db"`,
		`"postgres://ada@db:5432/shop" and "b"`:                `"postgres://ada@db:5432/shop" and "b"`,
		`"postgres://db/shop?password=a b&c;d&sslmode=off" is`: `"postgres://db/shop?password=***&sslmode=off" is`,
		`host=db password='a b\'c' user=ada`:                   `host=db password=*** user=ada`,
		"s3://b?region=x&secret_access_key=x1&token=x2":        "s3://b?region=x&secret_access_key=***&token=***",
		"set min.insync.replicas=2, or password_env=NAME":      "set min.insync.replicas=2, or password_env=NAME",
	} {
		require.Equal(t, want, Passwords(given))
	}
}
