// Package bench measures the built binary on real Kafka and Postgres, and fails where it misses a target.
//
// It holds only benchmarks, so `go test` runs nothing here. docs/performance.md has the commands and figures.
package bench
