package job

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"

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
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// outwaitDeadConnections waits until the pools would notice that a connection was cut. They test only
// those that have been idle for a second, so each prompt retry would be given another dead one.
func outwaitDeadConnections(ctx context.Context) error {
	select {
	case <-time.After(1100 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
