package definition

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/streams"
)

func FuzzPasswordStaysOutOfTheStoredURL(f *testing.F) {
	f.Add("word", "sslmode=require")
	f.Add("a/b", "x=1")
	f.Fuzz(func(t *testing.T, start, query string) {
		const mark = "hunter2"
		if strings.Contains(strings.ToLower(start+query), "hunt") || strings.ContainsAny(start, "&") {
			return
		}
		for _, address := range []string{"postgres://user@host/db?" + query + "&password=" + start + mark, "postgres://user:" + start + mark + "@host/db?" + query} {
			var source Source
			err := source.SetAddress(Address{URL: address}, func(string) streams.Secret { return streams.Secret{} })
			// With a delimiter and a bare @ or =, a password can make a sound URL of another host.
			if err == nil && !strings.ContainsAny(start, "@=") {
				require.NotContains(t, source.URL, mark)
			} else if err != nil {
				require.NotContains(t, err.Error(), mark)
			}
		}
	})
}
