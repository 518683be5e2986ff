package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

const checkout = "../.."

// A reader types a page's commands into a shell, and compares what they print with the text block that follows.
type reader struct {
	t   *testing.T
	env []string
	// own has the values that stand for those which a page tells its reader to put in.
	own map[string]string
	log string
}

var (
	codeBlock   = regexp.MustCompile("(?s)```(sh|text|yaml)\n(.*?)```")
	placeholder = regexp.MustCompile(`(?m)^export (\w+)=postgres://.*$`)
)

func TestReadmeAndTutorialRunAsWritten(t *testing.T) {
	t.Parallel()
	// Unlike t.TempDir, this can be entered by a Postgres that root starts as another user.
	home, err := os.MkdirTemp("", "manual-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	require.NoError(t, os.Chmod(home, 0o755))
	address := laketest.FreeAddress(t)
	r := &reader{t: t, own: map[string]string{"SHOP_URL": "postgres://unused"}, log: filepath.Join(home, "log")}
	// The variables move the lake off the default ports and folders, where the developer's own may be.
	r.env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "DATASPONGE_") || strings.HasPrefix(pair, "MAKE")
	}),
		"GOFLAGS="+os.Getenv("GOFLAGS")+" -ldflags=-w", // debug symbols only slow the linking
		"GOBIN="+home, "PATH="+home+":"+os.Getenv("PATH"), "ARGS=--for 1s --listen 127.0.0.1:0", "DATASPONGE_URL=http://"+address,
		"DATASPONGE_LISTEN="+address, "DATASPONGE_KAFKA_LISTEN="+laketest.FreeAddress(t), "DATASPONGE_DATA="+filepath.Join(home, "lake"))

	r.follow("docs/tutorial.md")
	r.own["SHOP_URL"] = r.run(`echo "$SHOP_URL"`)
	r.run(`psql "$SHOP_URL" -c 'DELETE FROM orders WHERE id > 4'`)
	r.follow("README.md")
	screen := writeTemp(t, "screen.yaml", codeBlock.FindStringSubmatch(readText(t, checkout+"/docs/screens.md"))[2])
	require.Contains(t, r.run("datasponge apply -f "+screen), "screen hall")
}

func (r *reader) follow(page string) {
	var printed string
	for _, block := range codeBlock.FindAllStringSubmatch(readText(r.t, filepath.Join(checkout, page)), -1) {
		if block[1] == "text" {
			require.Contains(r.t, strings.Join(strings.Fields(printed), " "), strings.Join(strings.Fields(block[2]), " "), page)
			continue
		}
		script := placeholder.ReplaceAllStringFunc(block[2], func(line string) string {
			name := placeholder.FindStringSubmatch(line)[1]
			return "export " + name + "='" + r.own[name] + "'"
		})
		// This test is a part of make test.
		script, _, _ = strings.Cut(script, "make test")
		script, _, startsALake := strings.Cut(script, "datasponge dev")
		if printed = r.run(script); startsALake && r.own["WAREHOUSE_URL"] == "" {
			r.startLake()
		}
		if strings.Contains(script, "make demo") {
			require.Regexp(r.t, `Console +http://127.0.0.1:\d+/\n`, printed)
		}
	}
}

// run keeps what a script has exported for the next.
func (r *reader) run(script string) string {
	r.t.Helper()
	var output bytes.Buffer
	exported := filepath.Join(filepath.Dir(r.log), "exported")
	shell := exec.CommandContext(r.t.Context(), "bash", "-euc", script+"\nexport -p | grep '_URL=' > "+exported)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = checkout, append(r.env, "BASH_ENV="+exported), &output, &output
	require.NoError(r.t, shell.Run(), "%s\n%s", script, &output)
	return strings.TrimSpace(output.String())
}

// startLake runs the installed program outside the checkout.
func (r *reader) startLake() {
	log, err := os.Create(r.log)
	require.NoError(r.t, err)
	defer log.Close()
	dev := exec.Command("bash", "-c", "exec datasponge dev")
	dev.Dir, dev.Env, dev.Stderr = filepath.Dir(r.log), r.env, log
	require.NoError(r.t, dev.Start())
	r.t.Cleanup(func() {
		assert.NoError(r.t, dev.Process.Signal(syscall.SIGINT))
		assert.NoError(r.t, dev.Wait())
	})
	laketest.Eventually(r.t, func(t require.TestingT) {
		printed := readText(r.t, r.log)
		require.Contains(t, printed, "Next")
		r.own["WAREHOUSE_URL"] = captures(`Warehouse: +(\S+)`, printed)[0]
	})
}

func TestManualHasNoBrokenLinkAndNoLostPage(t *testing.T) {
	pages := []string{checkout + "/README.md"}
	require.NoError(t, filepath.WalkDir(checkout+"/docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	prose := func(page string) string {
		return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(readText(t, page), "")
	}
	indexed := []string{checkout + "/README.md", checkout + "/docs/README.md"}
	for _, page := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, regexp.MustCompile("`[^`\n]*`").ReplaceAllString(prose(page), "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if page == indexed[1] {
				indexed = append(indexed, target)
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || anchor == "" {
				continue
			}
			var anchors []string
			for _, heading := range captures(`(?m)^#+ (.*)`, prose(target)) {
				anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, "%s links to %s", page, link)
		}
	}
	assert.Subset(t, indexed, pages, "docs/README.md lists every page")
}
