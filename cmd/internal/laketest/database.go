package laketest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// A Database is a Postgres database. Each call has a connection of its own, so its server may restart.
type Database struct {
	t   testing.TB
	URL string
}

// NewDatabase makes an empty database on the shared Postgres, and runs the scripts in it.
func NewDatabase(t testing.TB, scripts ...string) *Database {
	t.Helper()
	database := OpenDatabase(t, deploytest.Database(t))
	for _, script := range scripts {
		database.Exec(script)
	}
	return database
}

// OpenDatabase uses a database that exists.
func OpenDatabase(t testing.TB, url string) *Database { return &Database{t, url} }

// For returns the same database, failing t instead.
func (d *Database) For(t testing.TB) *Database { return &Database{t, d.URL} }

// Connect returns a connection in UTC, which the caller closes.
func (d *Database) Connect() *pgx.Conn {
	d.t.Helper()
	config, err := pgx.ParseConfig(d.URL)
	require.NoError(d.t, err)
	config.RuntimeParams["timezone"] = "UTC"
	conn, err := pgx.ConnectConfig(d.t.Context(), config)
	require.NoError(d.t, err)
	return conn
}

// Exec runs a script of any number of statements.
func (d *Database) Exec(script string) {
	d.t.Helper()
	d.Lines(script)
}

// Lines runs a script, and returns its rows as `psql -At` prints them, in order.
func (d *Database) Lines(script string) []string {
	d.t.Helper()
	conn := d.Connect()
	defer conn.Close(context.Background())
	results, err := conn.PgConn().Exec(d.t.Context(), script).ReadAll()
	require.NoError(d.t, err, "%.500s", script)
	lines := []string{}
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = string(value)
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	return lines
}

// Value returns the only row of a query.
func (d *Database) Value(query string) string {
	d.t.Helper()
	lines := d.Lines(query)
	require.Len(d.t, lines, 1, query)
	return lines[0]
}

// Rows returns a query's rows as text, sorted, with duplicates kept and NULL apart from the empty string.
func (d *Database) Rows(query string) []string {
	d.t.Helper()
	rows := d.Lines("SELECT whole_row::text FROM (" + strings.TrimRight(query, "; \n") + "\n) whole_row")
	slices.Sort(rows)
	return rows
}

// Reader makes a role that may only SELECT from the present tables of the schema public.
func (d *Database) Reader() *url.URL {
	d.t.Helper()
	role, password := "reader_"+strings.ToLower(rand.Text()[:8]), rand.Text()
	d.Exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO %[1]s", role, password))
	address, err := url.Parse(d.URL)
	require.NoError(d.t, err)
	address.User = url.UserPassword(role, password)
	return address
}
