package warehouse

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestTLSWithAPrivateCAAndClientCertificates(t *testing.T) {
	t.Parallel()
	// The server's own user must be able to reach it, which rules out t.TempDir.
	dir, err := os.MkdirTemp("", "warehouse-tls") //nolint:usetesting // A server that runs as another user cannot enter t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	server, err := deploy.StartPostgres(t.Context(), deploy.PostgresOptions{Dir: dir, Settings: map[string]string{"fsync": "off", "shared_buffers": "16MB"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })

	data := filepath.Join(dir, "data")
	ca, other := deploytest.Issue(t, data, "ca", "ca", nil), deploytest.Issue(t, data, "other", "other", nil)
	deploytest.Issue(t, data, "server", "server", ca)
	deploytest.Issue(t, data, "client", "lake", ca)
	deploytest.Issue(t, data, "colleague", "colleague", ca)
	deploytest.Issue(t, data, "stranger", "lake", other)
	folder, err := os.Stat(data)
	require.NoError(t, err)
	for _, name := range []string{"ca.crt", "server.crt", "server.key"} {
		require.NoError(t, os.Chown(filepath.Join(data, name), int(folder.Sys().(*syscall.Stat_t).Uid), -1))
	}
	require.NoError(t, os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte("host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 cert\n"), 0o600))
	admin, err := pgx.Connect(t.Context(), server.URL("postgres"))
	require.NoError(t, err)
	for _, sql := range []string{"CREATE ROLE lake LOGIN", "GRANT CREATE ON DATABASE postgres TO lake", "ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'"} {
		_, err := admin.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	require.NoError(t, admin.Close(t.Context()))
	require.NoError(t, server.Stop())
	require.NoError(t, server.Start(t.Context()))

	setUp := func(url string) error {
		w, err := Open(t.Context(), strings.ReplaceAll(url, "DIR", data), NewNode("lake", "node", nil))
		if err != nil {
			return err
		}
		defer w.Close()
		return w.Setup(t.Context(), "lake")
	}
	base := strings.NewReplacer("postgres@", "lake:"+labPassword+"@", "sslmode=disable", "sslmode=").Replace(server.URL("postgres"))
	const verified = "verify-full&sslrootcert=DIR/ca.crt"
	as := func(name string) string { return "&sslcert=DIR/" + name + ".crt&sslkey=DIR/" + name + ".key" }
	require.NoError(t, setUp(base+verified+as("client")))
	for url, cure := range map[string]string{
		base + "verify-full&sslrootcert=DIR/other.crt" + as("client"):                "set sslrootcert",
		strings.Replace(base, "127.0.0.1", "localhost", 1) + verified + as("client"): "use a host name that its certificate has",
		base + verified:                                  "set sslcert and sslkey",
		base + verified + as("colleague"):                "set sslcert and sslkey",
		base + verified + as("stranger"):                 "set sslcert and sslkey",
		base + verified + as("missing"):                  "sslkey",
		base + "disable":                                 "set sslmode=verify-full",
		base + "verify-all":                              "check sslmode",
		base + "verify-full&sslrootcert=DIR/missing.crt": "missing.crt",
		strings.Replace(deploytest.Database(t), "=disable", "=require", 1): "set ssl = on",
	} {
		err := setUp(url)
		t.Log(err)
		requireRefusal(t, err, cure)
		require.NotContains(t, err.Error(), labPassword)
	}
}
