// Package pgdist finds Postgres's programs, and runs them as a user that they accept.
package pgdist

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// Debian and Homebrew keep the server's programs off the PATH.
var installations = []string{
	"/usr/lib/postgresql/*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
}

var (
	versionOutput = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)
	firstNumber   = regexp.MustCompile(`\d+`)
)

// Find returns the folder that holds postgres and initdb: bin if it is given,
// else the one on the PATH, else the newest installed. A major version other
// than 0 is that of existing data, which no other version can read.
func Find(ctx context.Context, bin string, major int) (string, error) {
	folders := []string{bin}
	if bin == "" {
		folders = candidates()
	}
	for _, folder := range folders {
		if found := majorVersion(ctx, folder); found != 0 && (major == 0 || found == major) {
			return filepath.Abs(folder)
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	where := "was not found"
	if bin != "" {
		where = "is not in " + bin
	}
	if major != 0 {
		return "", fmt.Errorf("the data was made by Postgres %[1]d, which %[2]s; "+
			"run `sudo apt-get install postgresql-%[1]d` or `brew install postgresql@%[1]d`, or choose a new folder", major, where)
	}
	return "", fmt.Errorf("the server (postgres and initdb) %s; run `sudo apt-get install postgresql` or `brew install postgresql@17`", where)
}

func candidates() []string {
	var folders []string
	for _, pattern := range installations {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		folders = append(folders, matches...)
	}
	slices.SortStableFunc(folders, func(a, b string) int { return cmp.Compare(numberIn(b), numberIn(a)) })
	if postgres, err := exec.LookPath("postgres"); err == nil {
		if postgres, err = filepath.EvalSymlinks(postgres); err == nil {
			folders = slices.Insert(folders, 0, filepath.Dir(postgres))
		}
	}
	return folders
}

// majorVersion is 0 unless the folder holds a server that runs.
func majorVersion(ctx context.Context, folder string) int {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return 0
	}
	if _, err := exec.LookPath(filepath.Join(folder, "initdb")); err != nil {
		return 0
	}
	output, _ := exec.CommandContext(ctx, filepath.Join(folder, "postgres"), "--version").Output()
	return numberIn(versionOutput.FindString(string(output)))
}

func numberIn(text string) int {
	number, _ := strconv.Atoi(firstNumber.FindString(text))
	return number
}
