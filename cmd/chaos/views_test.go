package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const readPace = 50 * time.Millisecond

// A view is read all the time.
type view struct {
	name, strategy string
	// sql has $version where its versions differ. For the processor, it gives the rows that it should have.
	sql string
	// reading selects the total, the moves, the transfers and the version.
	reading string
	version int
	// transfers is how many the latest reading showed.
	transfers atomic.Int64
}

const accounts = "(SELECT id, branch, balance, moves FROM bank.checking UNION ALL SELECT id, branch, balance, moves FROM bank.savings)"

// newViews has the processor last.
func newViews() []*view {
	// Without the transfers' table, there is only the moves' word for how many there are.
	const fromAccounts = "sum(balance), sum(moves), sum(moves)::bigint / 2, max(version)"
	return []*view{
		{name: "books", strategy: "delta", version: 1, reading: "sum(balance), sum(moves), sum(transfers), max(version)", sql: `
			SELECT branch, sum(balance) AS balance, sum(moves) AS moves, sum(transfers) AS transfers, $version AS version
			FROM (SELECT branch, balance, moves, 0 AS transfers FROM ` + accounts + ` a UNION ALL SELECT payer % 7, 0, 0, 1 FROM bank.transfers) entries
			GROUP BY branch`},
		{name: "richest", strategy: "keyed", version: 1, reading: fromAccounts, sql: `
			SELECT b.id, max(balance) AS most, sum(balance) AS balance, sum(moves) AS moves, $version AS version
			FROM ` + accounts + ` a JOIN bank.branches b ON b.id = a.branch GROUP BY b.id`},
		{name: "ranks", strategy: "full", version: 1, reading: fromAccounts, sql: `
			SELECT id, balance, moves, rank() OVER (ORDER BY balance) AS place, $version AS version FROM ` + accounts + ` a`},
		// A processor may show part of a transaction, so all that it promises on the way is not to go back.
		{name: "tally", strategy: "go", version: 1, reading: fmt.Sprint(total, ", 2 * sum(transfers), sum(transfers), 1"), sql: `
			SELECT digit, sum(transfers), sum(amount), sum(balance)
			FROM (SELECT payer % 10, 1, amount, 0 FROM bank.transfers UNION ALL SELECT branch, 0, 0, balance FROM bank.savings) AS entries (digit, transfers, amount, balance)
			GROUP BY digit`},
	}
}

func (s *suite) sqlViews() []*view { return s.views[:len(s.views)-1] }

func (v *view) query() string { return strings.ReplaceAll(v.sql, "$version", strconv.Itoa(v.version)) }

type reading struct{ Total, Moves, Transfers, Version int64 }

// read checks a view until the run ends.
func (s *suite) read(v *view) {
	// A view with no rows reads as zeros, and so as a wrong total.
	query := fmt.Sprintf(`SELECT coalesce(a, 0)::bigint, coalesce(b, 0)::bigint, coalesce(c, 0)::bigint, coalesce(d, 0)::bigint
		FROM (SELECT %s FROM views.%s) AS reading (a, b, c, d)`, v.reading, v.name)
	var last reading
	s.repeat(s.warehouse.URL("postgres"), "read views."+v.name, func(conn *pgx.Conn) (bool, error) {
		var now reading
		asked := time.Now()
		if err := conn.QueryRow(s.ctx, query).Scan(&now.Total, &now.Moves, &now.Transfers, &now.Version); err != nil {
			return true, err
		}
		// Versions are applied apart, so the one just promoted may be a little behind the one before.
		steppedBack := now.Transfers < last.Transfers
		switch {
		case now.Total != total || now.Moves != 2*now.Transfers:
			s.wrong("a torn read of views.%s: %+v after %+v; the total is %d, and a transfer is two moves", v.name, now, last, total)
		case now.Version < last.Version || steppedBack && now.Version == last.Version:
			s.wrong("views.%s went back: %+v after %+v", v.name, now, last)
		}
		s.sums.read(time.Since(asked), steppedBack)
		last = now
		v.transfers.Store(now.Transfers)
		s.sleep(readPace)
		return true, nil
	})
}

// awaitWork returns once every view and the archive have something that the source commits after this call.
func (s *suite) awaitWork(event string) {
	called := time.Now()
	var committed int64
	s.await("the source", func(ctx context.Context) error {
		return withConnection(ctx, s.source.URL("postgres"), func(conn *pgx.Conn) error {
			return conn.QueryRow(ctx, "SELECT count(*) FROM transfers").Scan(&committed)
		})
	})
	s.await("work to resume after "+event, func(context.Context) error {
		var behind []string
		for _, v := range s.views {
			if shown := v.transfers.Load(); shown <= committed {
				behind = append(behind, fmt.Sprintf("views.%s shows %d", v.name, shown))
			}
		}
		if reached := s.archivedUntil(); !reached.After(called) {
			behind = append(behind, "the archive ends at "+reached.Format(time.TimeOnly))
		}
		if behind != nil {
			return fmt.Errorf("the source had %d transfers at %s, and %s", committed, called.Format(time.TimeOnly), strings.Join(behind, ", "))
		}
		return nil
	})
}

// archivedUntil is the time of the newest checkpoint in the archive, or zero.
func (s *suite) archivedUntil() time.Time {
	var latest struct {
		Content struct {
			Sources map[string]struct{ Time time.Time }
		}
	}
	if content, err := os.ReadFile(filepath.Join(s.archive, "latest.json")); err == nil {
		s.must(json.Unmarshal(content, &latest))
	}
	return latest.Content.Sources["bank"].Time
}
