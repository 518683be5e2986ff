package connectors_test

import (
	"context"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
	"github.com/data-sponge/datasponge/connectors/internal/mysql"
	"github.com/data-sponge/datasponge/connectors/internal/postgres"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
)

// A database has one table, items, which is more than the sockets' buffers hold. It has no key,
// so a scan holds its lock throughout.
type database struct {
	*testing.T
	connector connectors.Connector
	url, slot string
	try       func(script string) error
	// lock fails if a scan has the table.
	lock string
}

const itemCount = 1500

func postgresRunner(t *testing.T, address string) func(script string) error {
	return func(script string) error {
		conn, err := pgx.Connect(t.Context(), address)
		if err != nil {
			return err
		}
		defer conn.Close(t.Context())
		return conn.PgConn().Exec(t.Context(), script).Close()
	}
}

func mySQLRunner(server *deploytest.MySQLDatabase) func(script string) error {
	return func(script string) error {
		_, err := server.Run(script)
		return err
	}
}

func newPostgres(t *testing.T) database {
	address := deploytest.Database(t)
	d := database{T: t, connector: postgres.Connector, url: address, slot: "slot_" + streams.NewID(), lock: "BEGIN; LOCK items NOWAIT; COMMIT"}
	d.try = postgresRunner(t, address)
	d.run("CREATE TABLE items AS SELECT id, repeat('x', 16000) AS body FROM generate_series(1, 1500) id; ALTER TABLE items REPLICA IDENTITY FULL")
	return d
}

func newMySQL(t *testing.T) database {
	server := deploytest.MySQL(t)
	d := database{T: t, connector: mysql.Connector, url: server.URL, slot: "slot_" + streams.NewID(), lock: "SET lock_wait_timeout = 1; LOCK TABLES items WRITE"}
	d.try = mySQLRunner(server)
	d.run(`SET sql_log_bin = 0; CREATE TABLE items (id int, body text);
		INSERT INTO items WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499)
		SELECT 3 * i + j, repeat('x', 16000) FROM n, (SELECT 1 AS j UNION SELECT 2 UNION SELECT 3) AS three`)
	return d
}

// atOnce runs subtests side by side, however few cores there are. They spend their time waiting.
func atOnce(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

func onEachDatabase(t *testing.T, test func(database)) {
	t.Parallel()
	atOnce(t, map[string]func(*testing.T){
		"postgres": func(t *testing.T) { test(newPostgres(t)) },
		"mysql":    func(t *testing.T) { test(newMySQL(t)) },
	})
}

func (d database) run(script string) {
	d.Helper()
	require.NoError(d, d.try(script))
}

func (d database) tryOpen() (connectors.Source, error) {
	address, err := url.Parse(d.url)
	require.NoError(d, err)
	source, err := d.connector.Open(d.Context(), connectors.Config{URL: address, Slot: d.slot, MaxLogBytes: 1 << 30})
	if err == nil {
		d.Cleanup(func() { _ = source.Close() })
	}
	return source, err
}

func (d database) open() connectors.Source {
	source, err := d.tryOpen()
	require.NoError(d, err)
	return source
}

func (d database) claim() connectors.Source {
	source := d.open()
	require.NoError(d, source.(connectors.Claimer).Claim(d.Context(), func(context.Context) error { return nil }))
	return source
}

func (d database) items(source connectors.Source) connectors.Table {
	tables, err := source.Tables(d.Context())
	require.NoError(d, err)
	return tables[0]
}

func (d database) openLog(source connectors.Source, position string) connectors.Log {
	log, err := source.(connectors.Logger).OpenLog(d.Context(), position)
	require.NoError(d, err)
	d.Cleanup(func() { _ = log.Close() })
	followed, err := log.Follow(d.Context(), []connectors.Table{d.items(source)})
	require.NoError(d, err)
	require.NoError(d, followed[0].Err)
	return log
}

// requireCarries makes a change, and reads it from the log.
func (d database) requireCarries(log connectors.Log) {
	d.Helper()
	d.run("UPDATE items SET id = -id WHERE abs(id) = 1")
	for {
		changes, err := log.Read(d.Context())
		require.NoError(d, err)
		for _, change := range changes {
			if change.Kind == connectors.Update {
				return
			}
		}
	}
}

// beginScan reads the first page, and returns a function that reads the rest.
func (d database) beginScan(source connectors.Source) (finish func() error) {
	scan, err := source.Scan(d.Context(), connectors.ScanRequest{Table: d.items(source)})
	require.NoError(d, err)
	d.Cleanup(func() { _ = scan.Close() })
	page, err := scan.Next(d.Context())
	require.NoError(d, err)
	require.False(d, page.Done)
	return func() error {
		defer scan.Close()
		rows := len(page.Rows)
		for ; !page.Done; rows += len(page.Rows) {
			if page, err = scan.Next(d.Context()); err != nil {
				return err
			}
		}
		require.Equal(d, itemCount, rows)
		return nil
	}
}
