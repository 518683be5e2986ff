package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

const (
	feedTables = `CREATE TABLE accounts AS SELECT id, id % 50 AS branch FROM generate_series(0, 9999) id;
		ALTER TABLE accounts ADD PRIMARY KEY (id);
		CREATE TABLE entries (id bigint PRIMARY KEY, account int NOT NULL, cents int NOT NULL, memo text NOT NULL)`
	feedInsert = `INSERT INTO entries SELECT n, n % 10000, n % 997, rpad(n::text, 96, ' paid in')
		FROM generate_series($1::bigint + 1, $1::bigint + $2) n`
	// feedRowBytes is less than a row takes in any form.
	feedRowBytes = 100
	// One writer would get too little of the CPU beside a busy lake.
	feedWriters = 4
)

// Each view has a query, and an expression for how many entries it shows.
var feedViews = map[string]struct{ query, shown string }{
	"entries":  {"SELECT id, account, cents, memo FROM bank.entries", "max(id)"},
	"balances": {"SELECT account, count(*) AS n, sum(cents) AS cents FROM bank.entries GROUP BY account", "sum(n)"},
	"amounts":  {"SELECT cents, count(*) AS n, sum(id) AS ids FROM bank.entries GROUP BY cents", "sum(n)"},
	"branches": {"SELECT a.branch, count(*) AS n, sum(e.cents) AS cents FROM bank.entries e JOIN bank.accounts a ON a.id = e.account GROUP BY a.branch", "sum(n)"},
}

// A feed writes numbered entries to a source whose log a lake captures.
type feed struct {
	b       *testing.B
	source  *laketest.Database
	lake    *laketest.Lake
	writers *pgxpool.Pool
	written int
}

func newFeed(b *testing.B, lake *laketest.Lake) *feed {
	f := &feed{b: b, source: laketest.NewDatabase(b, feedTables), lake: lake}
	var err error
	f.writers, err = pgxpool.New(b.Context(), f.source.URL)
	require.NoError(b, err)
	b.Cleanup(f.writers.Close)
	lake.OK("source", "add", "bank", f.source.URL, "--mode", "log")
	for name, view := range feedViews {
		command := []string{"view", "create", name, "--wait", "--sql", view.query}
		if name == "entries" {
			command = append(command, "--index", "id")
		}
		lake.OK(command...)
	}
	return f
}

// write commits one transaction.
func (f *feed) write(rows int) {
	_, err := f.writers.Exec(f.b.Context(), feedInsert, f.written, rows)
	require.NoError(f.b, err)
	f.written += rows
}

// offer writes at a rate for a span, whatever the lake does, and returns the rate that the source took.
func (f *feed) offer(rate float64, span time.Duration) float64 {
	first, started := f.written, time.Now()
	var writers errgroup.Group
	writers.SetLimit(feedWriters)
	for rows := max(1, int(rate/20)); time.Since(started) < span; {
		after := f.written
		f.written += rows
		writers.Go(func() error {
			_, err := f.writers.Exec(f.b.Context(), feedInsert, after, rows)
			return err
		})
		time.Sleep(time.Until(started.Add(time.Duration(float64(f.written-first) / rate * float64(time.Second)))))
	}
	require.NoError(f.b, writers.Wait())
	// The highest id commits last, so a view that has it has all.
	f.write(1)
	return float64(f.written-first) / time.Since(started).Seconds()
}

// saturate keeps the lake busy with a backlog of a window at most, and returns the rate that it gets through.
// That includes the time to finish, so no row counts before every view shows it.
func (f *feed) saturate(window int, span time.Duration) float64 {
	reader := f.lake.Warehouse.Connect()
	defer reader.Close(context.Background())
	first, started := f.written, time.Now()
	for ; time.Since(started) < span; time.Sleep(200 * time.Millisecond) {
		for step, shown := window/10, f.shown(reader); f.written+step <= shown+window; {
			f.write(step)
		}
	}
	f.drain()
	return float64(f.written-first) / time.Since(started).Seconds()
}

// shown is the number of entries in the view that is furthest behind.
func (f *feed) shown(reader *pgx.Conn) (entries int) {
	var counts []string
	for name, view := range feedViews {
		counts = append(counts, fmt.Sprintf("(SELECT coalesce(%s, 0)::bigint FROM views.%s)", view.shown, name))
	}
	require.NoError(f.b, reader.QueryRow(f.b.Context(), "SELECT least("+strings.Join(counts, ", ")+")").Scan(&entries))
	return entries
}

// drain waits until the lake has caught up by itself, which `wait` would hasten, and returns the backlog that it found.
func (f *feed) drain() (backlog int) {
	reader := f.lake.Warehouse.Connect()
	defer reader.Close(context.Background())
	shown, moved := f.shown(reader), time.Now()
	for backlog = f.written - shown; shown < f.written; time.Sleep(200 * time.Millisecond) {
		if now := f.shown(reader); now > shown {
			shown, moved = now, time.Now()
		}
		require.Less(f.b, time.Since(moved), 2*laketest.Patience, "the views stopped at %d of %d entries", shown, f.written)
	}
	return backlog
}

// check compares every row of every view with the source's own answer, by a sum of hashes.
func (f *feed) check() {
	const digest = "SELECT count(*), sum(hashtextextended(r::text, 0)) FROM (%s) r"
	for name, view := range feedViews {
		want := f.source.Value(fmt.Sprintf(digest, laketest.RenameSource(view.query, "bank", "public")))
		require.Equal(f.b, want, f.lake.Warehouse.Value(fmt.Sprintf(digest, "TABLE views."+name)), "views.%s", name)
	}
	require.NotContains(f.b, f.lake.Log(), "reconcil", "the rows must come by the log")
}
