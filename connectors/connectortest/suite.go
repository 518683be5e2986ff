// Package connectortest is the suite that every connector passes, ours and yours.
//
// It runs the real capture loop on a real Kafka, and judges a connector by the ledger alone.
package connectortest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/connectors"
)

// A Subject is a connector to test.
type Subject struct {
	Connector connectors.Connector
	// Brokers are those of a Kafka in which the suite may create topics.
	Brokers []string
	// Modes are those that the connector has: "diff", and perhaps "poll" and "log".
	Modes []string
	// NewDatabase makes a source whose only table is empty.
	NewDatabase func(t *testing.T) Database
}

// A Database is a source with one table. The table's first column is its key and takes whole
// numbers, and its second takes text of 4 kB. For poll mode, it needs a column that the loop finds as a cursor.
type Database struct {
	URL string
	// Write sets the rows in put and deletes the keys in remove, in one transaction where the source has those.
	Write func(put map[string]string, remove []string)
}

// A table of manyRows is several pages, and a change to all of them several Kafka transactions.
const (
	manyRows = 3000
	rowBytes = 4000
)

// Run runs the suite, in each of the subject's modes.
func Run(t *testing.T, subject Subject) {
	require.NotEmpty(t, subject.Modes)
	for _, mode := range subject.Modes {
		run := func(name string, test func(*trial)) {
			t.Run(mode+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(newTrial(t, subject, mode))
			})
		}
		run("changes", testChanges)
		run("restart", testRestart)
		run("resume-mid-scan", testResumeMidScan)
		if mode == "diff" {
			run("return-mid-scan", testReturnMidScan)
		}
		if mode == "log" {
			run("every-change", testEveryChange)
			run("resume-mid-log", testResumeMidLog)
		}
	}
}

func many(letter string) map[string]string {
	rows := make(map[string]string, manyRows)
	for key := range manyRows {
		rows[strconv.Itoa(key)] = strings.Repeat(letter, rowBytes)
	}
	return rows
}

func testChanges(t *trial) {
	t.write(map[string]string{"1": "one", "2": "", "3": "three"})
	t.add(connectors.Options{})
	t.expect("rrr")
	t.write(map[string]string{"1": "tab\t, \\ and \"é\"\n", "4": "four"}, "3")
	t.expect("cdu")
	t.write(map[string]string{"3": "again"})
	t.expect("c")
	t.resync()
	t.expect("")
}

func testRestart(t *trial) {
	t.write(map[string]string{"1": "one", "2": "two"})
	t.add(connectors.Options{})
	t.expect("rr")
	t.stop()
	t.write(map[string]string{"1": "while stopped"})
	t.start()
	t.expect("u")

	t.stop()
	first := t.dir
	t.dir = t.TempDir()
	t.write(map[string]string{"3": "with the row store lost"}, "2")
	t.start()
	t.expect("cd")

	// The first row store comes back, and knows nothing of rows 2 and 3.
	t.stop()
	t.dir = first
	t.write(map[string]string{"2": "two", "3": "back on the first node"})
	t.start()
	t.expect("cu")
}

// testReturnMidScan has a node come back to its note of a scan, which another node has finished since.
func testReturnMidScan(t *trial) {
	t.write(many("a"))
	t.add(connectors.Options{})
	t.expect(strings.Repeat("r", manyRows))
	t.setPaused(true)
	t.update(connectors.Options{ScanRate: 1})
	changed := many("b")
	delete(changed, "0")
	t.write(changed, "0")
	t.setPaused(false)
	t.awaitPartial()
	t.stop()

	// The note says that row 0 is gone.
	first := t.dir
	t.dir = t.TempDir()
	t.write(map[string]string{"0": "it is back"})
	t.start()
	t.update(connectors.Options{})
	t.expect(strings.Repeat("u", manyRows))
	t.stop()
	t.dir = first
	t.start()
	t.expect("")
}

func testResumeMidScan(t *trial) {
	rows := many("a")
	t.write(rows)
	// At this rate, the scan rests after its first page for longer than any test.
	t.add(connectors.Options{ScanRate: 1})
	t.awaitPartial()
	t.stop()
	t.start()
	loaded := t.fold()
	require.Less(t, len(loaded), manyRows, "the connector gave the whole table as one page")

	t.update(connectors.Options{})
	t.expect(strings.Repeat("r", manyRows-len(loaded)))
}

func testEveryChange(t *trial) {
	t.add(connectors.Options{})
	t.expect("")
	t.stop()
	t.write(map[string]string{"1": "first", "2": "first"})
	t.write(map[string]string{"1": "second"})
	t.write(nil, "1")
	t.start()
	changes := t.expect("ccdu")
	var transactions []string
	for _, change := range changes {
		require.NotEmpty(t, change.Origin.Transaction)
		transactions = append(transactions, change.Origin.Transaction)
	}
	require.Len(t, slices.Compact(transactions), 3, "the changes came from three transactions")
}

func testResumeMidLog(t *trial) {
	t.write(many("a"))
	t.add(connectors.Options{})
	t.expect(strings.Repeat("r", manyRows))
	t.stop()
	t.write(many("b"))
	t.write(map[string]string{"0": "last"})
	t.allowance = manyRows / 2
	t.start()
	t.awaitPartial()
	t.stop()
	t.allowance = 0
	t.start()
	t.expect(strings.Repeat("u", manyRows+1))
}
