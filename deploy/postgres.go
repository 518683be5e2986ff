package deploy

import (
	"context"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/loopback"
	"github.com/data-sponge/datasponge/deploy/internal/pgdist"
)

// PostgresOptions configure StartPostgres. Only Dir is required.
type PostgresOptions struct {
	// Dir holds the server's data and log. It is made if it is missing.
	Dir string
	// Listen is a loopback host:port. Empty means the port last used with Dir
	// if that is free, and otherwise another.
	Listen string
	// Settings are server parameters, which override ours.
	Settings map[string]string
	// Bin is the folder that holds postgres and initdb. Empty means to look on the
	// PATH and where Debian and Homebrew install, for the major version that made Dir.
	Bin string
	// Progress gets a line before each slow step.
	Progress io.Writer
}

// Postgres is a Postgres server in UTF-8 and UTC, set up for logical replication.
//
// The superuser, postgres, needs no password, so every user of this machine can
// connect as it. Other roles need theirs.
type Postgres struct {
	program *postgresProgram
	server  *child.Server
}

// StartPostgres returns once the server takes queries.
// Under root it runs as the user postgres, or else as nobody.
func StartPostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	program, err := newPostgresProgram(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	p := &Postgres{program: program, server: &child.Server{
		Name: "Postgres", Dir: program.dir, Program: program,
		// SIGTERM would wait for every client to leave. These are the fast and immediate shutdowns.
		Shutdown: []child.Step{
			{Signal: syscall.SIGINT, Grace: 3 * time.Second},
			{Signal: syscall.SIGQUIT, Grace: time.Second},
		},
	}}
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

func newPostgresProgram(ctx context.Context, options PostgresOptions) (*postgresProgram, error) {
	p := &postgresProgram{listen: options.Listen, progress: orDiscard(options.Progress)}
	var err error
	if p.dir, err = absoluteDir(options.Dir); err != nil {
		return nil, err
	}
	if _, err = loopback.Resolve(options.Listen, 0); err != nil {
		return nil, err
	}
	if p.settings, err = mergeSettings(postgresDefaults, options.Settings, postgresReserved); err != nil {
		return nil, err
	}
	if p.bin, err = pgdist.Find(ctx, options.Bin, readNumber(p.data("PG_VERSION"))); err != nil {
		return nil, err
	}
	return p, nil
}

// URL connects to a database as the superuser. The database "postgres" always exists.
func (p *Postgres) URL(database string) string { return p.program.url(database) }

// Start starts a server that was stopped or has died, with the same address and data.
// It does nothing to one that is running.
func (p *Postgres) Start(ctx context.Context) error { return p.server.Start(ctx) }

// Stop ends the server within about five seconds, cutting off its clients.
// It may have ended already.
func (p *Postgres) Stop() error { return p.server.Stop() }

// Done is closed when the present process exits, by Stop or otherwise.
// After Start, ask for it again.
func (p *Postgres) Done() <-chan struct{} { return p.server.Done() }
