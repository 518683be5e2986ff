package fetch

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

const (
	maxTries = 3
	// A longer Retry-After than longestWait is left to the caller's schedule.
	longestWait       = 10 * time.Second
	longestRetryAfter = 24 * time.Hour
)

func (d *download) pageWithRetries(ctx context.Context, target *url.URL) (answer, error) {
	backoff := d.client.backoff
	for try := 1; ; try++ {
		got, err := d.page(ctx, target)
		fault, ok := errors.AsType[*Error](err)
		if !ok || !fault.transient || try == maxTries {
			return got, err
		}
		wait := max(backoff+rand.N(backoff/2), time.Until(fault.RetryAt))
		if deadline, _ := ctx.Deadline(); wait > longestWait || wait >= time.Until(deadline) {
			return got, err
		}
		if !clock.Sleep(ctx, wait) {
			return got, ctx.Err()
		}
		backoff *= 2
	}
}

// retryAt reads Retry-After, and returns the zero time if there is none.
func retryAt(header http.Header, now time.Time) time.Time {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return now.Add(min(time.Duration(seconds)*time.Second, longestRetryAfter))
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return time.Time{}
	}
	// The date is on the server's clock, which may not agree with ours.
	serverNow, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		serverNow = now
	}
	return now.Add(min(max(date.Sub(serverNow), 0), longestRetryAfter))
}
