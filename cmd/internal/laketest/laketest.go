// Package laketest drives the datasponge binary as a user would, for tests and benchmarks.
//
//	func TestMain(m *testing.M) { laketest.Main(m) }
//
//	lake, shop := laketest.Serve(t), laketest.NewDatabase(t)
//	lake.OK("source", "add", "shop", shop.URL)
//
// A Lake or a Database fails the test that made it; For lends one to a subtest.
package laketest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

var buildDir string

// Main runs the tests, then removes the binary and the shared servers.
func Main(m *testing.M) {
	deploytest.Main(m)
	os.RemoveAll(buildDir)
}

// Binary is the program under test: DATASPONGE_BINARY, or else one built on first use.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (path string, err error) {
	if given := os.Getenv("DATASPONGE_BINARY"); given != "" {
		return filepath.Abs(given)
	}
	if buildDir, err = os.MkdirTemp("", "laketest-"); err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "datasponge")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/data-sponge/datasponge/cmd/datasponge").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build datasponge: %s", cmp.Or(string(output), err.Error()))
	}
	return path, nil
})
