package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

var dist = flag.Bool("dist", false, "build the release archive, and use it")

func TestDist(t *testing.T) {
	if !*dist {
		t.Skip("run make test-dist")
	}
	out, name := t.TempDir(), "datasponge_v9.8.7_"+runtime.GOOS+"_"+runtime.GOARCH
	run := func(program string, args ...string) string {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir, command.Env = out, append(os.Environ(), "VERSION=v9.8.7")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	script, err := filepath.Abs(checkout + "/deploy/dist.sh")
	require.NoError(t, err)
	run(script, out)
	archive := readText(t, filepath.Join(out, name+".tar.gz"))
	require.Equal(t, fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(archive)), name), readText(t, filepath.Join(out, "SHA256SUMS")))

	run("tar", "-xzf", name+".tar.gz")
	program := filepath.Join(out, name, "datasponge")
	require.Equal(t, "datasponge v9.8.7\n", run(program, "version"))
	require.Contains(t, run("bash", "-c", "source "+name+"/completion/datasponge.bash && complete -p datasponge"), "datasponge")
	for _, file := range []string{"completion/datasponge.zsh", "completion/datasponge.fish", "README.md", "docs/tutorial.md", "docs/images/overview.png"} {
		require.FileExists(t, filepath.Join(out, name, file))
	}
	require.Contains(t, run(program, "demo", "--for", "1s", "--listen", "127.0.0.1:0"), "/screens/campus")
}
