package redact

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever stands around a URL and in its password, no part of that password is left.
func FuzzPasswords(f *testing.F) {
	f.Add("no command ", "ada", "p@s/s", " or postgres://user:password@host")
	f.Add("password=", "", " &\"", "@")
	f.Fuzz(func(t *testing.T, before, user, password, after string) {
		// The mark is longer than the text around it, which so cannot hold it.
		mark := fmt.Sprintf("Z%0*d", len(before+user+after), 7)
		password = mark + password + mark
		for _, address := range []url.URL{
			{Scheme: "postgres", User: url.UserPassword(user, password), Host: "db"},
			{Scheme: "postgres", Host: "db", RawQuery: url.Values{"user": {user}, "password": {password}}.Encode()},
		} {
			require.NotContains(t, Passwords(before+address.String()+after), mark)
		}
	})
}
