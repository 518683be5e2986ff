package e2e

import (
	"context"
	"fmt"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

const booksQuery = `SELECT count(*) AS entries, coalesce(sum(cents), 0) AS balance
	FROM (SELECT cents FROM books.debits UNION ALL SELECT cents FROM books.credits) AS entries`

// openBooks has a reader require, until stop is called, that the books balance. The table debits
// has no key, so a change that is repeated shows.
func openBooks(t *testing.T) (lake *laketest.Lake, source *laketest.Database, stop func()) {
	lake, source = smallLake(t), laketest.NewDatabase(t, `
		CREATE TABLE debits (cents integer, memo text);
		ALTER TABLE debits REPLICA IDENTITY FULL;
		CREATE TABLE credits (id serial PRIMARY KEY, cents integer)`)
	lake.OK("source", "add", "books", source.URL, "--mode", "log")
	lake.OK("view", "create", "books", "--sql", booksQuery)
	lake.Wait()
	return lake, source, keepDoing(t, lake.Warehouse, 1, func(conn *pgx.Conn) error {
		var balance int64
		err := conn.QueryRow(context.Background(), "SELECT balance FROM views.books, pg_sleep(0.002)").Scan(&balance)
		if err == nil && balance != 0 {
			return fmt.Errorf("a reader saw part of a transaction: the books were out by %d", balance)
		}
		return err
	})
}

func TestReaderSeesWholeTransactionsAcrossTables(t *testing.T) {
	t.Parallel()
	lake, source, stopReading := openBooks(t)
	stopWriting := keepDoing(t, source, 2, func(conn *pgx.Conn) error {
		_, err := conn.Exec(context.Background(), "INSERT INTO debits VALUES (-5); SELECT pg_sleep(0.005); INSERT INTO credits (cents) VALUES (2), (3)")
		return err
	})
	for _, disturb := range []func(){
		func() { lake.OK("source", "resync", "books", "debits") },
		func() { lake.Restart(syscall.SIGKILL) },
		func() { source.Exec("ALTER TABLE credits ADD COLUMN booked boolean DEFAULT true") },
		func() { source.Exec("TRUNCATE debits, credits") },
	} {
		disturb()
		lake.Wait()
	}
	stopWriting()
	lake.Wait()
	stopReading()
	lake.ViewEquals("books", source, "books", booksQuery)
}

func TestKillWithinALargeTransaction(t *testing.T) {
	t.Parallel()
	const debits = 60_000
	lake, source, stopReading := openBooks(t)
	// This fills about fifteen Kafka transactions.
	source.Exec(fmt.Sprintf(`INSERT INTO credits (cents) VALUES (1);
		INSERT INTO debits SELECT -1, repeat(md5((g / 3)::text), 30) FROM generate_series(1, %d) AS g;
		UPDATE credits SET cents = %[1]d`, debits))
	laketest.Eventually(t, func(attempt require.TestingT) {
		require.Positive(attempt, metricValue(t, lake, `datasponge_source_records_total{source="books",table="debits"}`))
	})
	lake.Stop(syscall.SIGKILL)
	topic := lake.Prefix + ".books.public.debits"
	require.Less(t, len(readTopic(t, lake, topic)), debits, "the kill came too late")

	lake.Start()
	lake.Wait()
	stopReading()
	lake.ViewEquals("books", source, "books", booksQuery)
	require.Equal(t, debits, len(readTopic(t, lake, topic)))
	require.Len(t, tailAll(t, lake, "books.credits"), 2)
	require.Zero(t, metricValue(t, lake, `datasponge_source_scanned_rows_total{source="books",table="debits"}`), "a scan must not have mended it")
}
