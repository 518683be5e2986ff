package kafkadist

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	oldestJava  = 17
	installJava = "run `sudo apt-get install default-jre-headless` or `brew install openjdk`, or set JAVA_HOME"
)

var javaVersion = regexp.MustCompile(`version "(\d+)`)

func findJava(ctx context.Context) (string, error) {
	// Homebrew keeps its Java off the PATH.
	candidates := []string{"java", "/opt/homebrew/opt/openjdk/bin/java", "/usr/local/opt/openjdk/bin/java"}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		candidates = append([]string{filepath.Join(home, "bin", "java")}, candidates...)
	}
	found := "none was found"
	for _, candidate := range candidates {
		java, err := exec.LookPath(candidate)
		if err != nil {
			continue
		}
		// On macOS, a java that only says to install Java is always there.
		output, _ := exec.CommandContext(ctx, java, "-version").CombinedOutput()
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		match := javaVersion.FindSubmatch(output)
		if match == nil {
			continue
		}
		if major, _ := strconv.Atoi(string(match[1])); major >= oldestJava {
			return filepath.Abs(java)
		}
		found = java + " is older"
	}
	return "", fmt.Errorf("it needs Java %d or newer, and %s; %s", oldestJava, found, installJava)
}
