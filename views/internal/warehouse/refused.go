package warehouse

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A session keeps a list of its user's roles. When several are made at once, it has been seen to go on without the
// newest, and so to refuse what a new session allows. A connection that was refused a right is therefore not used again.

const refusedMark = "refused"

func retireRefused(config *pgxpool.Config) {
	staysOpen := config.ConnConfig.OnPgError
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, rejection *pgconn.PgError) bool {
		if rejection.Code == insufficientPrivilege {
			markRefused(conn)
		}
		return staysOpen(conn, rejection)
	}
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) {
		return conn.PgConn().CustomData()[refusedMark] == nil, nil
	}
}

func markRefused(conn *pgconn.PgConn) { conn.CustomData()[refusedMark] = true }
