package definition

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/streams"
)

func seal(password string) streams.Secret     { return streams.Secret{Sealed: []byte(password)} }
func reveal(s streams.Secret) (string, error) { return string(s.Sealed), nil }

func TestPasswordLeavesTheStoredURL(t *testing.T) {
	for _, given := range []string{"postgres://ada:p%40ss%2F1@db/shop?sslmode=require", "postgres://ada@db/shop?password=p%40ss%2F1&sslmode=require"} {
		var source Source
		require.NoError(t, source.SetAddress(Address{URL: given}, seal))
		require.Equal(t, "postgres://ada@db/shop?sslmode=require", source.URL)
		target, err := source.Target(reveal)
		require.NoError(t, err)
		password, _ := target.User.Password()
		require.Equal(t, "p@ss/1", password)
	}
}

func TestUnreadableURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, given := range []string{
		"postgres://ada:hunter2/x@db/shop", "postgres://ada:12/hunter2@db/shop", "postgres://ada:12#hunter2@db/shop", "postgres://ada:hunter2%zz@db/shop",
		"host=db password=hunter2", "ada:hunter2@db/shop", "postgres://db/shop?sslpassword=hunter2",
		"postgres://ada:12/hunter2@db/shop?sslmode=require", "postgres://ada:/hunter2@db/shop", "postgres://ada:x@y/hunter2@db/shop", "postgres:/ada:hunter2@db/shop",
		"postgres://ada:12?hunter2@db/shop?sslmode=require", "postgres://db/shop?PWD=hunter2",
		"postgres://db/shop?password=a;hunter2", "postgres://db/shop?password=%hunter2", "postgres://db/shop? password=hunter2", "postgres://db/shop?service=a&servicefile=/hunter2",
	} {
		err := new(Source).SetAddress(Address{URL: given}, seal)
		require.Error(t, err, given)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, given := range []string{"postgres://ada:x@db/a%40b", "postgres://db/a@b", "postgres://db:5432/shop?user=ada@server"} {
		require.NoError(t, new(Source).SetAddress(Address{URL: given}, seal), given)
	}
	require.ErrorContains(t, new(Source).SetAddress(Address{URL: "postgres://a:b@db/shop", PasswordEnv: "X"}, seal), "more than one way")
}
