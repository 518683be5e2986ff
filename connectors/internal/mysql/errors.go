package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	sqldriver "github.com/go-sql-driver/mysql"
)

// An unreadable is a value or a logged row that cannot be spelled exactly. Unlike a fault of the
// connection, it concerns one table.
type unreadable string

func (u unreadable) Error() string { return string(u) }

func isUnreadable(err error) bool { return err != nil && errors.As(err, new(unreadable)) }

// errorCode returns the server's number for an error from either client, or 0.
func errorCode(err error) uint16 {
	if refused, is := errors.AsType[*sqldriver.MySQLError](err); is {
		return refused.Number
	}
	if refused, is := errors.AsType[*wire.MyError](err); is {
		return refused.Code
	}
	return 0
}

func hasCode(err error, codes ...uint16) bool { return slices.Contains(codes, errorCode(err)) }

func isDenied(err error) bool {
	return hasCode(err, wire.ER_DBACCESS_DENIED_ERROR, wire.ER_TABLEACCESS_DENIED_ERROR, wire.ER_COLUMNACCESS_DENIED_ERROR, wire.ER_SPECIFIC_ACCESS_DENIED_ERROR)
}

var errCertificateRefused = errors.New("no connection to the source: it hung up as we logged in; check that tls-cert and tls-key are a client certificate that it trusts")

const insecureTransportRefused = 3159

var cures = map[uint16]string{
	wire.ER_ACCESS_DENIED_ERROR:               "check the user and the password, and that the user may connect from this host; if it must use TLS, set tls=true, and for a certificate tls-cert and tls-key",
	wire.ER_HOST_NOT_PRIVILEGED:               "create the user for this host",
	wire.ER_BAD_DB_ERROR:                      "check the database's name at the end of the URL",
	wire.ER_CON_COUNT_ERROR:                   "raise max_connections",
	wire.ER_USER_LIMIT_REACHED:                "allow the user 8 connections",
	wire.ER_TOO_MANY_USER_CONNECTIONS:         "allow the user 8 connections",
	wire.ER_LOCK_WAIT_TIMEOUT:                 "another session holds a lock on a table, and capture goes on once that ends",
	wire.ER_SERVER_SHUTDOWN:                   "capture goes on once the source is back",
	wire.ER_MASTER_FATAL_ERROR_READING_BINLOG: "the log is opened again, and the tables are reconciled if it no longer reaches back",
	insecureTransportRefused:                  "add ?tls=true to the URL",
}

// explain adds the cure to an error from the source. It passes nil on.
func explain(err error) error {
	cure, known := cures[errorCode(err)]
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, errOtherLog) || errors.Is(err, errCertificateRefused) || isUnreadable(err):
		return err
	case errors.Is(err, sqldriver.ErrInvalidConn):
		return errors.New("no connection to the source: it was closed, or has not answered for 10 s; check that the source runs, and the network to it")
	case errorCode(err) == 0:
		return fmt.Errorf("no connection to the source: %w; %s", err, cmp.Or(tlsParameters.Cure(err.Error()), "check that it runs, and the host, port and tls in its URL"))
	case isDenied(err):
		cure = "`datasponge source check` prints the rights to grant"
	case !known:
		cure = "see the source's error log"
	}
	return fmt.Errorf("the source said: %w; %s", err, cure)
}
