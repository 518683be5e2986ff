package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

// checkEnd stops the writes, and compares everything with the source.
func (s *suite) checkEnd() {
	s.bank.close()
	s.command(0, "wait")
	source := laketest.OpenDatabase(s.t, s.source.URL("postgres"))
	warehouse := laketest.OpenDatabase(s.t, s.warehouse.URL("postgres"))
	for _, v := range s.views {
		laketest.SameRows(wrongRows{s}, source.Rows(laketest.RenameSource(v.query(), "bank", "public")), warehouse.Rows("TABLE views."+v.name), "views."+v.name)
	}
	s.await("the ledger's end", s.ledger.caughtUp)
	s.ledger.mu.Lock()
	rows, changes := maps.Clone(s.ledger.rows), maps.Clone(s.ledger.changes)
	s.ledger.mu.Unlock()
	s.checkLedger(source, rows, changes)
	s.checkNodes()
	s.checkArchive(changes)
	s.requireSound()
	s.sums.changes += len(changes)
	s.note("the views, the ledger's %d changes, the archive and `verify` agree with the source", len(changes))
}

// wrongRows tells a failed comparison as wrong data.
type wrongRows struct{ *suite }

func (w wrongRows) Errorf(format string, args ...any) { w.wrong(format, args...) }
func (w wrongRows) FailNow()                          { w.t.FailNow() }

// lines prints a map for SameRows.
func lines[K comparable, V any](entries map[K]V) (printed []string) {
	for key, value := range entries {
		printed = append(printed, fmt.Sprintf("%+v: %+v", key, value))
	}
	return printed
}

// checkLedger finds what an unbroken chain could still hide: changes that were merged, or a row that came and went unseen.
func (s *suite) checkLedger(source *laketest.Database, rows map[rowKey]row, changes map[int64]change) {
	wantRows, wantChanges, gotChanges := map[rowKey]row{}, map[int64]int{}, map[int64]int{}
	for account := range int64(firstAccounts) {
		wantChanges[account]++
	}
	for _, table := range tables {
		for _, line := range source.Lines("SELECT row_to_json(t) FROM " + table + " t") {
			var r row
			s.must(json.Unmarshal([]byte(line), &r))
			if wantRows[rowKey{table, r.ID}] = r; table == "transfers" {
				wantChanges[r.Payer]++
				wantChanges[r.Payee]++
			}
		}
	}
	laketest.SameRows(wrongRows{s}, lines(wantRows), lines(rows), "the ledger")
	for sequence, c := range changes {
		switch table := c.Source.Table; {
		case sequence < 1 || sequence > int64(len(changes)):
			s.wrong("the ledger has %d changes, so their numbers have a break: %+v", len(changes), c)
		case table == "checking" || table == "savings":
			gotChanges[c.key().id]++
		case table == "transfers" && c.Op != "c":
			s.wrong("a transfer is only ever created: %+v", c)
		}
	}
	laketest.SameRows(wrongRows{s}, lines(wantChanges), lines(gotChanges), "the ledger's count of changes by account")
}

// checkNodes requires every node to be back and to see no fault, and `verify` to be clean.
func (s *suite) checkNodes() {
	for _, n := range s.nodes {
		s.await(n.name+" to see three nodes and no fault", func(ctx context.Context) error {
			status, err := n.status(ctx)
			if len(status.Archive.Gaps) > 0 {
				s.wrong("the archive has gaps: %v", status.Archive.Gaps)
			}
			if err == nil && (!status.OK || len(status.Nodes) != len(s.nodes)) {
				s.sleep(time.Second)
				return fmt.Errorf("it sees %v and %q", status.Nodes, status.Faults())
			}
			return err
		})
	}
	s.insist(int(s.seed%3), "`verify` to finish", func(ctx context.Context, n *node) error {
		output, err := n.run(ctx, "verify")
		if bytes.Contains(output, []byte("differs")) {
			s.wrong("%v", err)
		}
		if equal := strings.Count(string(output), " equal"); err == nil && equal != len(tables)+len(s.views) {
			s.fail(fmt.Errorf("`verify` did not check each table and view:\n%s", output))
		}
		return err
	})
}

// checkArchive reads the files with a library that is not ours.
func (s *suite) checkArchive(changes map[int64]change) {
	// A clean stop copies what is left.
	for _, n := range s.nodes {
		n.stop(syscall.SIGTERM)
	}
	var archived []string
	for _, table := range tables {
		reader := exec.CommandContext(s.ctx, "../../.tools/python/bin/python", "../../docs/examples/consumer/read_archive.py", s.archive, "bank", table)
		reader.Stderr = s.t.Output()
		printed, err := reader.Output()
		if err != nil {
			s.fail(fmt.Errorf("read the archive with the Python that `make deps` installs: %w", err))
		}
		for line := range bytes.Lines(printed) {
			var c change
			s.must(json.Unmarshal(line, &c))
			archived = append(archived, lines(map[int64]change{c.Source.Sequence: c})...)
		}
	}
	laketest.SameRows(wrongRows{s}, lines(changes), archived, "the archive")
}
