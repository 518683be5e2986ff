package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	_ "embed"
	"errors"
	"net"
	"syscall"
	"time"

	sqldriver "github.com/go-sql-driver/mysql"

	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

var (
	//go:embed sql/session_pin.sql
	sessionPin string
	//go:embed sql/sessions_working.sql
	sessionsWorking string
)

const (
	catalogSettings = "SET character_set_results = utf8mb4 /*M! , max_statement_time = 30 */ /*!80000 , max_execution_time = 30000 */"
	// scanSettings have no limit, which would count the time that a scan is paced or waits for Kafka.
	scanSettings = "SET character_set_results = binary"
	idleSessions = 2
)

// A pinnedConnector opens sessions that the server's own defaults have no effect on.
type pinnedConnector struct {
	source   *source
	settings string
}

func (s *source) newPool(settings string) *sql.DB {
	pool := sql.OpenDB(pinnedConnector{s, settings})
	pool.SetConnMaxIdleTime(time.Minute)
	pool.SetMaxIdleConns(idleSessions)
	return pool
}

func (s *source) dropIdle() {
	for _, pool := range []*sql.DB{s.catalog, s.scans} {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(idleSessions)
	}
}

func (pinnedConnector) Driver() driver.Driver { return sqldriver.MySQLDriver{} }

func (c pinnedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, sockets.Silence)
	defer cancel()
	var socket *sockets.Socket
	config := c.source.address.driverConfig()
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		socket, err = c.source.sockets.Dial(ctx, network, address)
		return socket, err
	}
	connector, err := sqldriver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if isHangUp(err) && config.TLS != nil && len(config.TLS.Certificates) > 0 {
		// Under TLS 1.3 the refusal comes after the handshake, and the driver drops its text.
		return nil, errCertificateRefused
	}
	if err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, conn, socket); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func isHangUp(err error) bool {
	// The driver does not export its error for a write that sent nothing.
	return errors.Is(err, sqldriver.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) ||
		err != nil && err.Error() == "bad connection"
}

func (c pinnedConnector) prepare(ctx context.Context, conn driver.Conn, socket *sockets.Socket) error {
	execute := func(statement string) error {
		_, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil)
		return err
	}
	for _, statement := range []string{sessionPin, c.settings, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"} {
		if err := execute(statement); err != nil {
			return err
		}
	}
	if err := c.source.tagSession(execute); err != nil {
		return err
	}
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, "SELECT CAST(CONNECTION_ID() AS SIGNED)", nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make([]driver.Value, 1)
	err = rows.Next(row)
	id, _ := row[0].(int64)
	socket.SetSession(id)
	return err
}

func (s *source) working(ctx context.Context, sessions []int64) (working []int64, err error) {
	fresh := s.newPool(catalogSettings)
	defer fresh.Close()
	var id int64
	if err = eachRow(ctx, fresh, sessionsWorking, []any{&id}, func() { working = append(working, id) }); errorCode(err) != 0 {
		return sessions, nil
	}
	return working, err
}
