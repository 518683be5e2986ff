package loopback

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for listen, want := range map[string]string{
		"":               "127.0.0.1:0",
		"localhost:9092": "127.0.0.1:9092",
		"127.0.0.2:1":    "127.0.0.2:1",
		"[::1]:5432":     "[::1]:5432",
	} {
		addr, err := parse(listen)
		require.NoError(t, err)
		require.Equal(t, want, addr.String())
	}
	for _, listen := range []string{":9092", "0.0.0.0:9092", "[::]:9092", "192.0.2.1:9092", "kafka.invalid:9092"} {
		_, err := parse(listen)
		require.ErrorContains(t, err, "use 127.0.0.1:9092", listen)
	}
	for _, listen := range []string{"9092", "127.0.0.1", "127.0.0.1:kafka", "127.0.0.1:70000"} {
		_, err := parse(listen)
		require.ErrorContains(t, err, "write host and port", listen)
	}
}
