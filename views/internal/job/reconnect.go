package job

import (
	"errors"
	"io"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// lostConnection reports whether a connection that once worked has been cut.
// That says nothing of whether a new one can be made.
func lostConnection(err error) bool {
	var rejection *pgconn.PgError
	switch {
	case errors.As(err, new(*pgconn.ConnectError)):
		return false
	case errors.As(err, &rejection):
		return rejection.SeverityUnlocalized == "FATAL"
	}
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, pgconn.ErrConnClosed)
}
