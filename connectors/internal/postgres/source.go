// Package postgres reads a Postgres database, by its log or by scans. Scans need only the right to SELECT.
package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
	"github.com/data-sponge/datasponge/connectors/internal/sockets"
)

// Connector takes postgres:// URLs.
var Connector = contract.Connector{Name: "postgresql", Schemes: []string{"postgres", "postgresql"}, Open: open}

//go:embed sql/moment_read.sql
var momentRead string

// catalogTimeout turns a source that hangs into a fault that status can show.
const catalogTimeout = 30 * time.Second

type source struct {
	sockets *sockets.Set
	pool    *pgxpool.Pool
	// editor is the pool until the source is claimed.
	editor        editor
	claimed       atomic.Bool
	slot          string
	maxLogBytes   int64
	defaultSchema string
}

func open(ctx context.Context, given contract.Config) (contract.Source, error) {
	config, err := parseAddress(given.URL)
	if err != nil {
		return nil, err
	}
	firstSchema, _, _ := strings.Cut(config.ConnConfig.RuntimeParams["search_path"], ",")
	s := &source{sockets: sockets.New(), slot: given.Slot, maxLogBytes: given.MaxLogBytes, defaultSchema: cmp.Or(strings.Trim(firstSchema, ` "`), "public")}
	// Two scans, and two for the watch on them, the catalog and generated columns.
	config.MaxConns = 4
	config.MaxConnIdleTime = time.Minute
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, sockets.Silence)
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		return s.sockets.Dial(ctx, network, address)
	}
	config.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
		s.nameSession(config)
		return nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error { return prepareSession(ctx, conn.PgConn(), "") }
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, s.explain(err)
	}
	s.editor = s.pool
	go s.sockets.Watch(sockets.Server{Working: s.working, DropIdle: s.pool.Reset})
	if err := s.pool.Ping(ctx); err != nil {
		_ = s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *source) Close() error {
	s.sockets.Close(func() {
		s.closeClaim()
		s.pool.Close()
	})
	return nil
}

func (s *source) Moment(ctx context.Context) (contract.Moment, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var moment contract.Moment
	var offset float64
	if err := s.pool.QueryRow(ctx, momentRead).Scan(&moment.Now, &offset, &moment.Open); err != nil {
		return moment, s.explain(err)
	}
	moment.Offset = time.Duration(offset * float64(time.Second))
	return moment, nil
}
