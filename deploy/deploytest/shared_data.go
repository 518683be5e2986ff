package deploytest

import (
	"os"
	"path/filepath"
	"testing"
)

// The folder of the package under test, noted before a test can leave it.
var packageDir, _ = os.Getwd()

// SharedData returns the path of a file or folder under ../shared/data, beside
// the repository. Where it is missing the test is skipped, or fails if CI=true.
func SharedData(t testing.TB, relative string) string {
	t.Helper()
	path := filepath.Join(repositoryRoot(t), "..", "shared", "data", relative)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI must run this test, but its data set is missing: %v; put it there", err)
		}
		t.Skipf("this test's data set is missing: %v; put it there to run the test", err)
	}
	return path
}

func repositoryRoot(t testing.TB) string {
	t.Helper()
	for dir := packageDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatalf("no go.mod in or above %s; run the tests from inside the repository", packageDir)
		}
	}
}
