package kafkadist

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/data-sponge/datasponge/deploy/internal/atomicdir"
	"github.com/data-sponge/datasponge/deploy/internal/child"
)

//go:embed pom.xml
var pom []byte

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

// cachedLibs returns the folder of pinned jars. It is named after the POM, so
// that builds which pin different versions can share a cache.
func cachedLibs(ctx context.Context, progress io.Writer) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep Kafka's jars in: %w; set HOME, or set KAFKA_HOME", err)
	}
	sum := sha256.Sum256(pom)
	home := filepath.Join(cache, "datasponge", fmt.Sprintf("kafka-%x", sum[:6]))
	libs := filepath.Join(home, "libs")
	if _, err := os.Stat(libs); err == nil {
		return libs, nil
	}

	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return "", fmt.Errorf("no folder to keep Kafka's jars in: %w; make it writable, or set KAFKA_HOME", err)
	}
	lock := flock.New(home + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for another program to fetch Kafka: %w", err)
	}
	defer lock.Close()
	return libs, atomicdir.Ensure(home, func(draft string) error { return fetch(ctx, draft, progress) })
}

// fetch leaves the download to Maven, which knows the user's mirrors and proxies.
func fetch(ctx context.Context, home string, progress io.Writer) error {
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return errors.New("it is fetched with Maven, and mvn was not found; " +
			"run `sudo apt-get install maven` or `brew install maven`, or set KAFKA_HOME to an Apache Kafka 4 that you have")
	}
	if err := os.WriteFile(filepath.Join(home, "pom.xml"), pom, 0o644); err != nil {
		return err
	}
	fmt.Fprintln(progress, "Fetching Apache Kafka with Maven (55 MB, only this once)")
	cmd := exec.CommandContext(ctx, mvn, "--batch-mode", "--quiet", "--strict-checksums",
		copyDependencies, "-DincludeScope=runtime", "-DoutputDirectory=libs")
	cmd.Dir = home
	if err := child.Run(ctx, cmd); err != nil {
		return fmt.Errorf("fetch Kafka with Maven (check the network and ~/.m2/settings.xml, or set KAFKA_HOME): %w", err)
	}
	return nil
}
