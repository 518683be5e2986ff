package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/cmd/internal/local"
	"github.com/data-sponge/datasponge/deploy"
)

//go:embed sql
var sqlFiles embed.FS

func sqlFile(name string) string {
	text, err := sqlFiles.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err) // The names are constants.
	}
	return strings.TrimSpace(string(text))
}

const trafficPace = 250 * time.Millisecond

// A script is a list of SQL files, each run on the database that its folder names. The databases
// cannot see each other, so a _list or _pick file returns one JSON value, which the next gets as $1.
type script []string

var (
	seeding = script{
		"admin/seed",
		"admin/students_list", "identity/accounts_seed",
		"identity/logins_seed",
		"identity/logins_list", "admin/courses_pick", "learning/activity_seed",
	}
	traffic = script{
		"admin/traffic", "identity/traffic", "learning/traffic",
		"identity/logins_pick", "admin/courses_pick", "learning/activity_add",
	}
)

// A university is the source databases, and the applications that write to them.
type university struct {
	server    *deploy.Postgres
	databases map[string]*pgx.Conn
	password  string
}

// foundUniversity makes and fills a database for each source, and a role that can only read them.
func foundUniversity(ctx context.Context, server *deploy.Postgres) (*university, error) {
	u := &university{server: server, databases: map[string]*pgx.Conn{}, password: rand.Text()}
	err := u.create(ctx)
	if err == nil {
		err = u.play(ctx, seeding)
	}
	if err != nil {
		u.close()
		return nil, fmt.Errorf("make the university's databases: %w", err)
	}
	return u, nil
}

func (u *university) create(ctx context.Context) error {
	owner, err := pgx.Connect(ctx, u.server.URL(local.WarehouseDatabase))
	if err != nil {
		return err
	}
	defer owner.Close(ctx)
	if _, err := owner.Exec(ctx, "CREATE ROLE reader LOGIN PASSWORD '"+u.password+"'"); err != nil {
		return err
	}
	for _, source := range sources {
		if _, err := owner.Exec(ctx, "CREATE DATABASE "+source.name); err != nil {
			return err
		}
		database, err := pgx.Connect(ctx, u.server.URL(source.name))
		if err != nil {
			return err
		}
		u.databases[source.name] = database
		if _, err := database.Exec(ctx, sqlFile(source.name+"/schema")+sqlFile("reader_grant")); err != nil {
			return err
		}
	}
	return nil
}

func (u *university) readerURL(database string) (*url.URL, error) {
	address, err := url.Parse(u.server.URL(database))
	if err != nil {
		return nil, err
	}
	address.User, address.RawQuery = url.UserPassword("reader", u.password), ""
	return address, nil
}

// live keeps the databases changing until stop is closed. None of them grows without bound.
func (u *university) live(ctx context.Context, stop <-chan struct{}) error {
	ticker := time.NewTicker(trafficPace)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return nil
		case <-ticker.C:
		}
		if err := u.play(ctx, traffic); err != nil {
			return fmt.Errorf("write to the university's databases: %w", err)
		}
	}
}

func (u *university) play(ctx context.Context, files script) error {
	var passed json.RawMessage
	for _, file := range files {
		folder, _, _ := strings.Cut(file, "/")
		database, sql := u.databases[folder], sqlFile(file)
		var args []any
		if passed != nil {
			args, passed = []any{passed}, nil
		}
		var err error
		if strings.HasSuffix(file, "_list") || strings.HasSuffix(file, "_pick") {
			err = database.QueryRow(ctx, sql, args...).Scan(&passed)
		} else {
			_, err = database.Exec(ctx, sql, args...)
		}
		if err != nil {
			return fmt.Errorf("%s.sql: %w", file, err)
		}
	}
	return nil
}

func (u *university) close() {
	for _, database := range u.databases {
		_ = database.Close(context.Background())
	}
}
