package laketest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because it only ends tests that fail anyway.
const Patience = 2 * time.Minute

// Eventually calls check until it passes, and reports its last failure if it never does.
// Unlike testify's, it runs check on the test's goroutine, so check may also fail the test for good.
func Eventually(t testing.TB, check func(t require.TestingT)) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		var last attempt
		if last.run(check); last.failure == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still failing after %s:%s", Patience, last.failure)
		}
		time.Sleep(pause)
	}
}

type attempt struct{ failure string }

func (a *attempt) Errorf(format string, args ...any) { a.failure += fmt.Sprintf(format, args...) }

func (a *attempt) FailNow() { panic(a) }

func (a *attempt) run(check func(require.TestingT)) {
	defer func() {
		if cause := recover(); cause != nil && cause != a {
			panic(cause)
		}
	}()
	check(a)
}
