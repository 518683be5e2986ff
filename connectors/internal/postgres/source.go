// Package postgres reads a Postgres database. Scans and polls need only the right to SELECT.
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
	"github.com/jackc/pgx/v5/pgconn"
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
	user          string
	defaultSchema string
}

func open(ctx context.Context, given contract.Config) (contract.Source, error) {
	config, err := pgxpool.ParseConfig(given.URL.String())
	if err != nil {
		return nil, fmt.Errorf("the URL's settings are wrong: %w; write it like postgres://user:password@host:5432/database?sslmode=require", cmp.Or(errors.Unwrap(err), err))
	}
	// Two scans, the watch on them, and the catalog.
	config.MaxConns = 4
	config.MaxConnIdleTime = time.Minute
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.ConnConfig.RuntimeParams["application_name"] = "datasponge"
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionPin)
		return err
	}
	firstSchema, _, _ := strings.Cut(config.ConnConfig.RuntimeParams["search_path"], ",")
	s := &source{user: config.ConnConfig.User, defaultSchema: cmp.Or(strings.Trim(firstSchema, ` "`), "public")}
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

// explain adds the cure to an error from the source.
func (s *source) explain(err error) error {
	var refused *pgconn.PgError
	if !errors.As(err, &refused) {
		// With sslmode=prefer, the driver reports one line for each way that it tried.
		lines := strings.Split(err.Error(), "\n")
		if errors.Is(err, context.Canceled) {
			return err
		}
		return fmt.Errorf("no connection to the source: %s; check that it runs, and the host, port and sslmode in its URL", strings.TrimSpace(lines[len(lines)-1]))
	}
	cure, known := map[string]string{
		"28P01": "check the user and the password",
		"28000": "check the user, and that pg_hba.conf admits it from this host",
		"3D000": "check the database's name at the end of the URL",
		"42501": "`datasponge source check` prints the rights to grant",
		"53300": "allow the user 4 connections",
		"55P03": "another session holds a lock on the table, and capture goes on once that ends",
		"57P01": "capture goes on once the source is back",
		"57P03": "capture goes on once the source is back",
		"22021": "the database holds text that is not valid in its encoding; mend that row",
	}[refused.Code]
	if !known {
		cure = "see the source's log"
	}
	return fmt.Errorf("the source said: %w; %s", refused, cure)
}
