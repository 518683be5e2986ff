package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors/connectortest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

func TestMain(m *testing.M) { deploytest.Main(m) }

func TestFolder(t *testing.T) {
	connectortest.Run(t, connectortest.Subject{
		Connector: folderConnector, Brokers: []string{deploytest.Kafka(t).Addr()}, Modes: []string{"diff"},
		NewDatabase: func(t *testing.T) connectortest.Database {
			dir := t.TempDir()
			return connectortest.Database{URL: "folder://" + dir, Write: func(put map[string]string, remove []string) {
				for name, content := range put {
					require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
				}
				for _, name := range remove {
					require.NoError(t, os.Remove(filepath.Join(dir, name)))
				}
			}}
		},
	})
}
