package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy"
)

// serverFolder, unlike b.TempDir, can be entered by a Postgres that root starts as another user.
func serverFolder(b *testing.B) string {
	dir, err := os.MkdirTemp("", "bench-")
	require.NoError(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(b, os.Chmod(dir, 0o755))
	return filepath.Join(dir, "data")
}

// durableKafka has the defaults that the tests' shared broker gives up for speed.
func durableKafka(b *testing.B) *deploy.Kafka {
	broker, err := deploy.StartKafka(b.Context(), deploy.KafkaOptions{Dir: serverFolder(b)})
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, broker.Stop()) })
	return broker
}

// durablePostgres has fsync on, and keeps its address through a restart.
func durablePostgres(b *testing.B) *deploy.Postgres {
	server, err := deploy.StartPostgres(b.Context(), deploy.PostgresOptions{Dir: serverFolder(b), Listen: laketest.FreeAddress(b)})
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, server.Stop()) })
	return server
}
