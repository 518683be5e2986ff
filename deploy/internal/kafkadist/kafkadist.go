// Package kafkadist finds Java and Apache Kafka's jars, fetching the jars if need be.
package kafkadist

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A Dist is all that it takes to run Kafka's classes.
type Dist struct {
	Java string
	libs string
}

// Find uses the Kafka in KAFKA_HOME, or else the pinned one in the user's cache.
func Find(ctx context.Context, progress io.Writer) (Dist, error) {
	java, err := findJava(ctx)
	if err != nil {
		return Dist{}, err
	}
	var libs string
	if home := os.Getenv("KAFKA_HOME"); home != "" {
		libs, err = installedLibs(home)
	} else {
		libs, err = cachedLibs(ctx, progress)
	}
	return Dist{Java: java, libs: libs}, err
}

// Flags are the JVM's flags for the broker and the tools alike.
func (d Dist) Flags() []string {
	return []string{
		"-cp", filepath.Join(d.libs, "*"),
		"-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:+ExitOnOutOfMemoryError", "-Djava.awt.headless=true",
		// The pinned jars log through slf4j-simple, and a release of Kafka through Log4j.
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss.SSS",
		"-Dlog4j2.level=WARN",
	}
}

func installedLibs(home string) (string, error) {
	libs, err := filepath.Abs(filepath.Join(home, "libs"))
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(libs) // an unreadable folder has the same cure
	for _, entry := range entries {
		if match, _ := filepath.Match("kafka_2.13-4.*.jar", entry.Name()); match {
			return libs, nil
		}
	}
	return "", fmt.Errorf(
		"KAFKA_HOME is set, but %s holds no kafka_2.13-4.*.jar; point it at Apache Kafka 4, or unset it to have Kafka fetched", libs)
}
