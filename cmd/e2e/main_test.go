// Package e2e tests the built binary on real Kafka and Postgres, as a user would use it.
package e2e

import (
	"flag"
	"testing"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for servers, so the number of cores is no guide. -parallel still overrides this.
	_ = flag.Set("test.parallel", "5")
	laketest.Main(m)
}
