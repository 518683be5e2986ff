package demo

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/api"
	"github.com/data-sponge/datasponge/cmd/internal/client"
)

func TestViewsChangeAndOneIsRebuilt(t *testing.T) {
	dir := privateTempDir(t)
	var out, log bytes.Buffer
	require.NoError(t, Run(t.Context(), Config{Listen: anyPort, For: 5 * time.Second, Program: "datasponge", Out: &out, Log: &log}), out.String())

	shown := out.String()
	for _, said := range []string{"keeps nothing", "strategy delta", "strategy keyed", "export DATASPONGE_URL=", "Rebuilt busy_courses",
		"4 rows, with", "transcripts", "route help_desk", "12 rows differ", "/screens/campus"} {
		assert.Contains(t, shown, said)
	}
	assert.NotContains(t, shown, "\x1b", "the output is no terminal")
	assert.Empty(t, log.String())

	frames := strings.Split(shown, "Watch them change")[1:]
	require.Greater(t, len(frames), 1)
	for i, view := range exhibits {
		first := rowsShown(t, frames[0], i)
		differs := func(frame string) bool { return !slices.Equal(first, rowsShown(t, frame, i)) }
		assert.True(t, slices.ContainsFunc(frames, differs), "views.%s stood still", view.name)
	}
	assertNothingLeft(t, shown, dir)
}

func TestItOutlastsAFirstTokenAndStopsCleanly(t *testing.T) {
	dir := privateTempDir(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	out := &tripwire{text: "Watch them change"}
	out.trip = func() {
		// The second frame shows that the demo can still read its lake.
		out.trip = interrupt
		lake := client.Client{URL: regexp.MustCompile(`Console +(\S+)`).FindStringSubmatch(out.seen.String())[1]}
		_, err := client.Call[api.NewToken](ctx, lake, http.MethodPost, "/tokens", access.Grant{Name: "first", Role: access.Admin})
		assert.NoError(t, err)
	}
	require.NoError(t, Run(ctx, Config{Listen: anyPort, Out: out, Log: io.Discard}))
	assert.NotContains(t, out.seen.String(), "the token is missing")
	assertNothingLeft(t, out.seen.String(), dir)
}

func TestAddressInUseIsAFailure(t *testing.T) {
	taken, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer taken.Close()
	err = Run(t.Context(), Config{Listen: taken.Addr().String(), Out: io.Discard, Log: io.Discard})
	assert.ErrorContains(t, err, "--listen")
}

// rowsShown cuts the rows of one exhibit out of a frame.
func rowsShown(t *testing.T, frame string, number int) (rows []string) {
	t.Helper()
	_, below, found := strings.Cut(frame, "views."+exhibits[number].name)
	require.True(t, found, frame)
	table, _, _ := strings.Cut(below, "\n\n")
	for _, line := range strings.Split(table, "\n")[2:] {
		cells := []rune(padRight(line, 2+leftWidth))
		halves := [][]rune{cells[:2+leftWidth], cells[2+leftWidth:]}
		rows = append(rows, strings.TrimSpace(string(halves[number%2])))
	}
	require.NotEmpty(t, rows, frame)
	return rows
}

// privateTempDir is a temporary folder that Postgres can enter even where it runs as another user.
func privateTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "demo-test-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	t.Setenv("TMPDIR", dir)
	return dir
}

func assertNothingLeft(t *testing.T, shown, dir string) {
	t.Helper()
	servers := regexp.MustCompile(`(?m)^  (API|Kafka|Warehouse) .*?(127\.0\.0\.1:\d+)`).FindAllStringSubmatch(shown, -1)
	require.Len(t, servers, 3)
	for _, server := range servers {
		if connection, err := net.Dial("tcp", server[2]); err == nil {
			connection.Close()
			t.Errorf("%s still listens on %s", server[1], server[2])
		}
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

// A tripwire calls trip once text is written to it.
type tripwire struct {
	seen bytes.Buffer
	text string
	trip func()
}

func (w *tripwire) Write(p []byte) (int, error) {
	if w.seen.Write(p); bytes.Contains(p, []byte(w.text)) {
		w.trip()
	}
	return len(p), nil
}
