package deploytest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/mysqldist"
	"github.com/data-sponge/datasponge/deploy/internal/scratch"
)

// A MySQLDatabase is one database on a MariaDB or MySQL server.
type MySQLDatabase struct {
	// URL is root's, who has no password.
	URL  string
	Name string
	// MariaDB is false on MySQL.
	MariaDB bool

	program *mysqldist.Program
}

// mysqlServers holds, for each list of options, a function that makes its server once.
var mysqlServers sync.Map

// MySQL returns a new, empty database, which is dropped when the test ends. Its server is set up
// for log capture, and shared by the tests that give the same options, such as "--skip-log-bin".
//
// The server is MariaDB, unless DATASPONGE_TEST_MYSQL_BIN names the folder of another build's
// programs, which may be MySQL's.
func MySQL(t testing.TB, options ...string) *MySQLDatabase {
	t.Helper()
	shared, _ := mysqlServers.LoadOrStore(strings.Join(options, " "), sync.OnceValues(func() (*child.Server, error) { return newMySQLServer(options) }))
	program := running(t, shared.(func() (*child.Server, error))).Program.(*mysqldist.Program)
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if _, err := program.Run(context.Background(), "mysql", "CREATE DATABASE "+name); err != nil {
		t.Fatalf("create database %s: %v", name, err)
	}
	t.Cleanup(func() {
		drop := "SET lock_wait_timeout = 30, foreign_key_checks = 0; DROP DATABASE IF EXISTS " + name
		if _, err := program.Run(context.Background(), "mysql", drop); err != nil {
			t.Errorf("drop database %s: %v", name, err)
		}
	})
	return &MySQLDatabase{URL: fmt.Sprintf("mysql://root@%s/%s", program.Addr, name), Name: name, MariaDB: program.MariaDB, program: program}
}

// Run runs a script in one session of the server's command-line client, up to its first error.
// It returns a line for each row, with tabs between the values.
func (d *MySQLDatabase) Run(script string) (string, error) {
	return d.program.Run(context.Background(), d.Name, script)
}

func newMySQLServer(options []string) (*child.Server, error) {
	dir, err := scratch.Dir("mysql")
	if err != nil {
		return nil, err
	}
	program, err := mysqldist.New(dir, os.Getenv("DATASPONGE_TEST_MYSQL_BIN"), options)
	if err != nil {
		return nil, err
	}
	return &child.Server{Name: "MySQL", Dir: dir, Program: program, Shutdown: []child.Step{{Signal: syscall.SIGTERM, Grace: 5 * time.Second}}}, nil
}
