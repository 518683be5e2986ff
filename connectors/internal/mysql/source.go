// Package mysql reads a MySQL or MariaDB server, by scans and from its binary log.
//
// Both take a value as the server stores it and spell it with the same code, so a row is the same
// whichever way it came. Whatever the log does not spell out has its table read again.
package mysql

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

// Connector takes mysql:// and mariadb:// URLs. Either scheme suits either server.
var Connector = contract.Connector{Name: "mysql", Schemes: []string{"mysql", "mariadb"}, Open: open}

var (
	//go:embed sql/clock_read.sql
	clockRead string
	//go:embed sql/transactions_list.sql
	transactionsList string
)

// catalogTimeout turns a source that hangs into a fault that status can show.
const catalogTimeout = 30 * time.Second

type source struct {
	address address
	slot    string
	sockets *sockets.Set
	// claimed is true if this is the capture, and no check or verify.
	claimed atomic.Bool
	mariaDB bool
	// release is 804 for version 8.4.
	release int
	// foldsNames is true if the server ignores the case of table names.
	foldsNames bool
	// catalog's sessions get text in UTF-8, and those of scans get it as it is stored.
	catalog, scans *sql.DB
	charsets       charsets
}

func open(ctx context.Context, config contract.Config) (contract.Source, error) {
	address, err := parseAddress(config.URL)
	if err != nil {
		return nil, err
	}
	s := &source{address: address, slot: config.Slot, sockets: sockets.New()}
	s.catalog, s.scans = s.newPool(catalogSettings), s.newPool(scanSettings)
	go s.sockets.Watch(sockets.Server{Working: s.working, DropIdle: s.dropIdle})
	s.charsets.server = s.catalog
	if err := s.greet(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var version string
	if err := s.catalog.QueryRowContext(ctx, "SELECT @@version, @@lower_case_table_names <> 0").Scan(&version, &s.foldsNames); err != nil {
		return explain(err)
	}
	s.mariaDB = strings.Contains(version, "MariaDB")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if s.release = major*100 + minor; err != nil || s.release < 800 || s.mariaDB && s.release < 1005 {
		return fmt.Errorf("the source runs version %s; upgrade it to MySQL 8 or MariaDB 10.5, or later", version)
	}
	if s.address.database == "" {
		return nil
	}
	// A user with no rights on the database gets this far, so that Check can print them.
	if _, err := s.catalog.ExecContext(ctx, "SHOW TABLES FROM "+quote(s.address.database)+" LIKE ''"); err != nil && !isDenied(err) {
		return explain(err)
	}
	return nil
}

func (s *source) Close() error {
	s.sockets.Close(func() { _, _ = s.catalog.Close(), s.scans.Close() })
	return nil
}

func (s *source) Moment(ctx context.Context) (contract.Moment, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var micros, offset int64
	if err := s.catalog.QueryRowContext(ctx, clockRead).Scan(&micros, &offset); err != nil {
		return contract.Moment{}, explain(err)
	}
	moment := contract.Moment{Now: time.UnixMicro(micros).UTC(), Offset: time.Duration(offset) * time.Second, Open: map[string]bool{}}
	var id string
	var detached bool
	err := eachRow(ctx, s.catalog, transactionsList, []any{&id, &detached}, func() { moment.Open[id] = detached })
	if isDenied(err) {
		return moment, nil
	}
	return moment, explain(err)
}
