package connectors_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/connectors/internal/mysql"
	"github.com/data-sponge/datasponge/connectors/internal/postgres"
	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

const fileSecret = "TOP SECRET"

// certificates returns a folder that a server's own user can reach, which rules out t.TempDir.
func certificates(t *testing.T) string {
	dir, err := os.MkdirTemp("", "source-tls") //nolint:usetesting // A server that runs as another user cannot enter t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	ca, other := deploytest.Issue(t, dir, "ca", "ca", nil), deploytest.Issue(t, dir, "other", "other", nil)
	deploytest.Issue(t, dir, "server", "server", ca)
	deploytest.Issue(t, dir, "client", "sponge", ca)
	deploytest.Issue(t, dir, "stranger", "sponge", other)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "secret"), fmt.Appendf(nil, "-----BEGIN %[1]s-----\nAAAA\n-----END %[1]s-----\n", fileSecret), 0o600))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	return dir
}

// requireTLS reads by a scan and by the log, as a user whom the server admits only with a certificate.
// The parameters are named as for MySQL, and spell turns them into the connector's own.
func (d database) requireTLS(base, dir string, spell *strings.Replacer) {
	const client = "&tls-cert=DIR/client.crt&tls-key=DIR/client.key"
	at := func(address string) database {
		d.url = strings.ReplaceAll(spell.Replace(address), "DIR", dir)
		return d
	}
	d.run("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1)")
	source := at(base + "&tls-ca=DIR/ca.crt" + client).claim()
	scan, err := source.Scan(d.Context(), connectors.ScanRequest{Table: d.items(source)})
	require.NoError(d, err)
	page, err := scan.Next(d.Context())
	require.NoError(d, err)
	require.Len(d, page.Rows, 1)
	d.requireCarries(d.openLog(source, ""))

	trusting := base + "&tls-ca=DIR/ca.crt"
	for address, cure := range map[string]string{
		base + client:                           "set tls-ca to the PEM file of the authority",
		base + "&tls-ca=DIR/other.crt" + client: "set tls-ca to the PEM file of the authority",
		strings.Replace(trusting, "127.0.0.1", "localhost", 1) + client: "use a host name",
		trusting: "tls-cert and tls-key",
		trusting + "&tls-cert=DIR/stranger.crt&tls-key=DIR/stranger.key": "tls-cert and tls-key",
		trusting + "&tls-cert=DIR/client.crt&tls-key=DIR/stranger.key":   "do not match",
		trusting + "&tls-cert=DIR/secret&tls-key=DIR/client.key":         "cannot be read",
		trusting + "&tls-cert=DIR/client.crt&tls-key=DIR/secret":         "cannot be read",
		trusting + "&tls-cert=DIR/client.crt&tls-key=DIR/pipe":           "cannot be read",
		base + "&tls-ca=DIR/secret":                                      "no certificate can be read",
		base + "&tls-ca=DIR/pipe":                                        "no certificate can be read",
		base + "&tls-ca=DIR/missing":                                     "no certificate can be read",
	} {
		_, err := at(address).tryOpen()
		require.ErrorContains(d, err, spell.Replace(cure), address)
		require.NotContains(d, err.Error(), fileSecret)
	}
}

func TestTLSToPostgres(t *testing.T) {
	t.Parallel()
	dir := certificates(t)
	server, err := deploy.StartPostgres(t.Context(), deploy.PostgresOptions{Dir: filepath.Join(dir, "postgres"), Settings: map[string]string{"fsync": "off"}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	d := database{T: t, connector: postgres.Connector, slot: "secured", try: postgresRunner(t, server.URL("postgres"))}
	base := strings.NewReplacer("postgres@", "sponge@", "sslmode=disable", "sslmode=verify-full").Replace(server.URL("postgres"))
	d.url = base
	_, err = d.tryOpen()
	require.ErrorContains(t, err, "turn TLS on in the source")

	access := filepath.Join(dir, "postgres", "data", "pg_hba.conf")
	require.NoError(t, os.WriteFile(access, []byte("host all postgres 127.0.0.1/32 trust\nhostssl all sponge 127.0.0.1/32 cert\n"), 0o600))
	info, err := os.Stat(filepath.Dir(access))
	require.NoError(t, err)
	for setting, name := range map[string]string{"ssl_ca_file": "ca.crt", "ssl_cert_file": "server.crt", "ssl_key_file": "server.key"} {
		require.NoError(t, os.Chown(filepath.Join(dir, name), int(info.Sys().(*syscall.Stat_t).Uid), -1))
		d.run(fmt.Sprintf("ALTER SYSTEM SET %s = '%s/%s'", setting, dir, name))
	}
	d.run("ALTER SYSTEM SET ssl = on")
	d.run("CREATE ROLE sponge LOGIN SUPERUSER")
	require.NoError(t, server.Stop())
	require.NoError(t, server.Start(t.Context()))
	d.requireTLS(base, dir, strings.NewReplacer("tls-ca", "sslrootcert", "tls-cert", "sslcert", "tls-key", "sslkey"))
}

func TestTLSToMySQL(t *testing.T) {
	t.Parallel()
	dir := certificates(t)
	server := deploytest.MySQL(t, "--ssl-ca="+dir+"/ca.crt", "--ssl-cert="+dir+"/server.crt", "--ssl-key="+dir+"/server.key")
	d := database{T: t, connector: mysql.Connector, slot: "secured", try: mySQLRunner(server)}
	d.run("CREATE USER sponge IDENTIFIED BY 'word' REQUIRE X509; GRANT SELECT, PROCESS, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO sponge")
	d.requireTLS(strings.Replace(server.URL, "root@", "sponge:word@", 1)+"?tls=true", dir, strings.NewReplacer())
}
