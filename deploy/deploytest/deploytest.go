// Package deploytest gives tests a real Kafka and a real Postgres.
//
// Each starts on first use, and is shared by all the tests of one binary:
//
//	func TestMain(m *testing.M) { deploytest.Main(m) }
//
// Neither outlives the binary, even if that panics, times out or is killed.
//
// A connector's test needs [Main] and [Kafka], and perhaps [Database] or [MySQL]. The other names
// serve Data Sponge's own tests of faults and security.
package deploytest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/internal/scratch"
)

// Main runs the tests, then stops the servers and removes their data.
// It returns, and the binary exits with the tests' status when TestMain does.
func Main(m *testing.M) {
	m.Run()
	if err := scratch.Clean(); err != nil {
		fmt.Fprintln(os.Stderr, "clean up the test servers:", err)
		os.Exit(1)
	}
}

// Kafka returns the shared broker, running. Its cleaner looks for work twice
// a second, so a topic with a short segment.ms is compacted promptly.
// A test that stops it must not run in parallel with others.
func Kafka(t testing.TB) *deploy.Kafka {
	t.Helper()
	return running(t, sharedKafka)
}

// Postgres returns the shared server, running. DATASPONGE_TEST_POSTGRES_BIN may
// name the folder of another build's programs.
// A test that stops it must not run in parallel with others.
func Postgres(t testing.TB) *deploy.Postgres {
	t.Helper()
	return running(t, sharedPostgres)
}

var sharedKafka = sync.OnceValues(func() (*deploy.Kafka, error) {
	dir, err := scratch.Dir("kafka")
	if err != nil {
		return nil, err
	}
	return deploy.StartKafka(context.Background(), deploy.KafkaOptions{
		Dir:      dir,
		Settings: map[string]string{"log.cleaner.backoff.ms": "500"},
	})
})

var sharedPostgres = sync.OnceValues(func() (*deploy.Postgres, error) {
	dir, err := scratch.Dir("postgres")
	if err != nil {
		return nil, err
	}
	return deploy.StartPostgres(context.Background(), deploy.PostgresOptions{
		Dir:      dir,
		Bin:      os.Getenv("DATASPONGE_TEST_POSTGRES_BIN"),
		Settings: map[string]string{"fsync": "off", "full_page_writes": "off"},
	})
})

// running starts the server again if an earlier test failed while it was stopped.
func running[S interface{ Start(context.Context) error }](t testing.TB, shared func() (S, error)) S {
	t.Helper()
	server, err := shared()
	if err == nil {
		err = server.Start(context.Background())
	}
	if err != nil {
		t.Fatal(err)
	}
	return server
}
