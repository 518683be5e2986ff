package postgres

import (
	"context"
	_ "embed"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

var (
	//go:embed sql/leftovers_list.sql
	leftoversList string
	//go:embed sql/leftovers_end.sql
	leftoversEnd string
)

// endingPace is how often we look whether a session that was told to end has done so.
const endingPace = 10 * time.Millisecond

// An editor is where the slot and the publication are changed: a pool, or a claim's one session.
type editor interface {
	querier
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	BeginTx(ctx context.Context, options pgx.TxOptions) (pgx.Tx, error)
}

// Claim opens the one session through which this capture changes the slot and the publication.
// That is never opened again, so once the next owner has ended it, this one can do no harm.
func (s *source) Claim(ctx context.Context, confirm func(context.Context) error) error {
	s.closeClaim()
	s.claimed.Store(true)
	s.pool.Reset()
	conn, err := s.connect(ctx)
	if err != nil {
		return s.explain(err)
	}
	s.editor = conn
	if err := prepareSession(ctx, conn.PgConn(), "SET idle_session_timeout = 0"); err != nil {
		return s.explain(err)
	}
	rows, _ := conn.Query(ctx, leftoversList, contract.CaptureTag(s.slot))
	leftovers, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return s.explain(err)
	}
	if err := confirm(ctx); err != nil {
		return err
	}
	for left, deadline := len(leftovers), time.Now().Add(catalogTimeout); left > 0; time.Sleep(endingPace) {
		if time.Now().After(deadline) {
			return &fault{"a session named " + contract.CaptureTag(s.slot) + ", which another node left behind, does not end; see what it waits for in pg_stat_activity"}
		}
		if err := conn.QueryRow(ctx, leftoversEnd, leftovers).Scan(&left); err != nil {
			return s.explain(err)
		}
	}
	sockets.Under(conn.PgConn().Conn()).Rest()
	return nil
}

func (s *source) closeClaim() {
	if conn, claimed := s.editor.(*pgx.Conn); claimed {
		ctx, cancel := context.WithTimeout(context.Background(), sockets.Grace)
		defer cancel()
		_ = conn.Close(ctx)
	}
}
