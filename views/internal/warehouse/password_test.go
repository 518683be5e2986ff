package warehouse

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestURLThatIsCutInItsPasswordIsRefusedUnquoted(t *testing.T) {
	for _, given := range []string{"postgres://ada:12/hunter2@db/shop", "postgres://ada:x@y/hunter2@db/shop", "ada:hunter2=x@db/shop"} {
		_, err := parseURL(given)
		require.ErrorContains(t, err, "percent-encoded", given)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, given := range []string{"postgres://ada:p%40ss@db/a%40b", "host=db dbname=a@b password=p@ss"} {
		_, err := parseURL(given)
		require.NoError(t, err, given)
	}
}
