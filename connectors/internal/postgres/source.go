// Package postgres reads a Postgres database, by its log or by scans. Scans need only the right to SELECT.
package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/data-sponge/datasponge/connectors/internal/contract"
)

// Connector takes postgres:// URLs.
var Connector = contract.Connector{Name: "postgresql", Schemes: []string{"postgres", "postgresql"}, Open: open}

var (
	//go:embed sql/session_pin.sql
	sessionPin string
	//go:embed sql/moment_read.sql
	momentRead string
)

// catalogTimeout turns a source that hangs into a fault that status can show.
const catalogTimeout = 30 * time.Second

type source struct {
	pool          *pgxpool.Pool
	slot          string
	maxLogBytes   int64
	defaultSchema string
}

func open(ctx context.Context, given contract.Config) (contract.Source, error) {
	config, err := pgxpool.ParseConfig(given.URL.String())
	if err != nil {
		return nil, fmt.Errorf("the URL's settings are wrong: %w; write it like postgres://user:password@host:5432/database?sslmode=require", cmp.Or(errors.Unwrap(err), err))
	}
	// Two scans, and two for the watch on them, the catalog and generated columns.
	config.MaxConns = 4
	config.MaxConnIdleTime = time.Minute
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.ConnConfig.RuntimeParams["application_name"] = "datasponge"
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionPin)
		return err
	}
	firstSchema, _, _ := strings.Cut(config.ConnConfig.RuntimeParams["search_path"], ",")
	s := &source{slot: given.Slot, maxLogBytes: given.MaxLogBytes, defaultSchema: cmp.Or(strings.Trim(firstSchema, ` "`), "public")}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, s.explain(err)
	}
	if err := s.pool.Ping(ctx); err != nil {
		s.pool.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *source) Close() error {
	s.pool.Close()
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
