package chaos

import (
	"cmp"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var unfencedFlag = flag.Bool("unfenced", false, "run the suite on a build that has no fences, and require wrong data")

// An edit takes one fence out of a copy of a file.
type edit struct{ file, fence, without string }

var fences = []edit{
	// The source's new owner no longer shuts out the one before it. Other ids keep their fence:
	// without it each node makes a lake of its own, and each rebalance stalls the processor, before any row can go wrong.
	{"streams/internal/kafka/transactor.go", "kgo.TransactionalID(id)",
		`kgo.TransactionalID(map[bool]string{true: fmt.Sprint(id, time.Now().UnixNano()), false: id}[id == "` + prefix + `._datasponge.capture.bank"])`},
	// Nobody aborts the old owner's open transaction now, so Kafka must do so sooner.
	{"streams/internal/kafka/transactor.go", "kgo.TransactionTimeout(TransactionTimeout)", "kgo.TransactionTimeout(10 * time.Second)"},
	// Records are staged whichever offset the warehouse is at.
	{"views/internal/warehouse/sql/staged_advance.sql", "WHERE s.next_offset = (SELECT low FROM asked WHERE input = s.input AND partition = s.partition)", ""},
	// A node believes that it owns a job without asking Kafka.
	{"streams/internal/roster/roster.go", "if r.stands(ctx, now) {", "if now != nil {"},
	// It goes on with its jobs when Kafka says that it was dropped.
	{"streams/internal/roster/roster.go", "h.enter(nil, err)", "_ = err"},
}

// unfence writes the edited copies, and returns the file for `go build -overlay`.
func unfence(t *testing.T) string {
	dir, copies := t.TempDir(), map[string]string{}
	for i, e := range fences {
		path, err := filepath.Abs(filepath.Join("..", "..", e.file))
		require.NoError(t, err)
		content, err := os.ReadFile(cmp.Or(copies[path], path))
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(content), e.fence), "%s should have this fence once; if it has changed, change the edit: %s", e.file, e.fence)
		copies[path] = filepath.Join(dir, strconv.Itoa(i))
		require.NoError(t, os.WriteFile(copies[path], []byte(strings.Replace(string(content), e.fence, e.without, 1)), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": copies})
	require.NoError(t, err)
	path := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(path, overlay, 0o600))
	return path
}

func TestUnfenced(t *testing.T) {
	// Every run checks that the edits still fit.
	overlay := unfence(t)
	if !*unfencedFlag {
		return
	}
	binary := filepath.Join(t.TempDir(), "tally")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-o", binary, "./tally").CombinedOutput()
	require.NoError(t, err, "%s", output)

	for _, seed := range words(*seedsFlag) {
		var printed strings.Builder
		suite := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestChaos$", "-test.v",
			"-binary", binary, "-seeds", seed, "-faults", strconv.Itoa(*faultsFlag), "-kinds", *kindsFlag)
		suite.Stdout = io.MultiWriter(&printed, t.Output())
		suite.Stderr = suite.Stdout
		// A stall, or a failure of the suite itself, proves nothing.
		if err := suite.Run(); err != nil && strings.Contains(printed.String(), "FAILED: "+errWrongData.Error()) {
			t.Logf("Without fences the suite found wrong data, as it should, with seed %s.", seed)
			return
		}
	}
	t.Fatal("without fences the suite found no wrong data")
}
