package deploytest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"
)

var databases atomic.Int64

// Database returns the superuser's URL of a new, empty database on Postgres(t).
// It is dropped, with its replication slots, when the test ends.
func Database(t testing.TB) string {
	t.Helper()
	server := Postgres(t)
	name := fmt.Sprintf("test_%d", databases.Add(1))
	// Unlike template1, template0 can have no connection that would block the copy.
	if err := execute(server.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		t.Fatalf("create database %s: %v", name, err)
	}
	t.Cleanup(func() {
		if err := drop(Postgres(t).URL("postgres"), name); err != nil {
			t.Errorf("drop database %s: %v", name, err)
		}
	})
	return server.URL(name)
}

// drop relies on Postgres to drop a database's idle slots along with it. An
// active slot blocks that, until its reader has noticed that it was cut off.
func drop(url, name string) error {
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		return struct{}{}, execute(url,
			"SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = '"+name+"'",
			"DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(30*time.Second))
	return err
}

func execute(url string, statements ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
