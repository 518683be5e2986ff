package postgres

import (
	"context"
	_ "embed"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

var (
	//go:embed sql/session_pin.sql
	sessionPin string
	//go:embed sql/sessions_working.sql
	sessionsWorking string
)

// nameSession lets the next owner tell a capture's sessions from those of a check or a verify.
func (s *source) nameSession(config *pgx.ConnConfig) *pgx.ConnConfig {
	if config.RuntimeParams["application_name"] = "datasponge"; s.claimed.Load() {
		config.RuntimeParams["application_name"] = contract.CaptureTag(s.slot)
	}
	return config
}

// connect opens a session beside the pool.
func (s *source) connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, s.nameSession(s.pool.Config().ConnConfig))
}

// prepareSession pins a new session's settings, runs more, and has its socket watched.
func prepareSession(ctx context.Context, conn *pgconn.PgConn, more string) error {
	ctx, cancel := context.WithTimeout(ctx, sockets.Silence)
	defer cancel()
	// A pooler gives a made-up pid in its greeting.
	results, err := conn.Exec(ctx, "SELECT pg_catalog.pg_backend_pid();"+sessionPin+more).ReadAll()
	if err != nil {
		return err
	}
	pid, err := strconv.ParseInt(string(results[0].Rows[0][0]), 10, 64)
	sockets.Under(conn.Conn()).SetSession(pid)
	return err
}

func (s *source) working(ctx context.Context, pids []int64) (working []int64, err error) {
	conn, err := s.connect(ctx)
	if err == nil {
		defer conn.Close(ctx)
		rows, _ := conn.Query(ctx, sessionsWorking, pgx.QueryExecModeExec, pids)
		working, err = pgx.CollectRows(rows, pgx.RowTo[int64])
	}
	if errors.As(err, new(*pgconn.PgError)) {
		return pids, nil
	}
	return working, err
}
