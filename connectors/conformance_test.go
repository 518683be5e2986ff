package connectors_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/connectortest"
	"github.com/data-sponge/datasponge/connectors/internal/mysql"
	"github.com/data-sponge/datasponge/connectors/internal/postgres"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

var everyMode = []string{"log", "poll", "diff"}

// script writes one transaction. upsert takes the key and the text in hex, which needs no quoting.
func script(upsert string, put map[string]string, remove []string) string {
	var statements strings.Builder
	for key, value := range put {
		fmt.Fprintf(&statements, upsert, key, value)
	}
	for _, key := range remove {
		fmt.Fprintf(&statements, "DELETE FROM items WHERE id = %s;\n", key)
	}
	return "BEGIN;\n" + statements.String() + "COMMIT;"
}

func TestPostgres(t *testing.T) {
	connectortest.Run(t, connectortest.Subject{
		Connector: postgres.Connector, Brokers: []string{deploytest.Kafka(t).Addr()}, Modes: everyMode,
		NewDatabase: func(t *testing.T) connectortest.Database {
			url := deploytest.Database(t)
			run := func(script string) { require.NoError(t, postgresRunner(t, url)(script)) }
			run("CREATE TABLE items (id int PRIMARY KEY, body text, updated_at timestamptz DEFAULT now())")
			return connectortest.Database{URL: url, Write: func(put map[string]string, remove []string) {
				run(script(`INSERT INTO items VALUES (%s, convert_from('\x%x', 'UTF8')) ON CONFLICT (id) DO UPDATE SET body = excluded.body, updated_at = now();`, put, remove))
			}}
		},
	})
}

func TestMySQL(t *testing.T) {
	connectortest.Run(t, connectortest.Subject{
		Connector: mysql.Connector, Brokers: []string{deploytest.Kafka(t).Addr()}, Modes: everyMode,
		NewDatabase: func(t *testing.T) connectortest.Database {
			database := deploytest.MySQL(t)
			run := func(script string) { require.NoError(t, mySQLRunner(database)(script)) }
			run("CREATE TABLE items (id int PRIMARY KEY, body text, updated_at timestamp(6) DEFAULT now(6) ON UPDATE now(6))")
			return connectortest.Database{URL: database.URL, Write: func(put map[string]string, remove []string) {
				run(script("INSERT INTO items (id, body) VALUES (%s, X'%x') ON DUPLICATE KEY UPDATE body = VALUES(body);\n", put, remove))
			}}
		},
	})
}
