package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// repeat calls work with a connection that passes no proxy, until it returns false.
// It rides out a restart of the server, and fails the run on any other error.
func (s *suite) repeat(url, what string, work func(*pgx.Conn) (again bool, err error)) {
	for again := true; again; {
		err := withConnection(s.ctx, url, func(conn *pgx.Conn) (err error) {
			for again && err == nil {
				again, err = work(conn)
			}
			return err
		})
		// Class 57P is the server's going down and coming up.
		if refusal, is := errors.AsType[*pgconn.PgError](err); is && !strings.HasPrefix(refusal.Code, "57P") {
			s.fail(fmt.Errorf("%s: %w", what, err))
		}
		if err != nil {
			again = true
			s.sleep(100 * time.Millisecond)
		}
	}
}

func withConnection(ctx context.Context, url string, work func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	return work(conn)
}
