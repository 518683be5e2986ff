package access

import (
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// The default rates, each for one second.
const (
	DefaultRequestRate = 1000
	DefaultFailureRate = 20
)

const (
	// burstSeconds is how many seconds' worth of requests may come at once.
	burstSeconds = 5
	// maxBuckets bounds a limiter's memory. The key that was seen longest ago starts afresh.
	maxBuckets = 10_000
)

// A limiter has a token bucket for each key.
type limiter struct {
	// perSecond is 0 for no limit.
	perSecond int
	buckets   *lru.Cache[string, *rate.Limiter]
}

func newLimiter(perSecond int) limiter {
	buckets, _ := lru.New[string, *rate.Limiter](maxBuckets) // only a size below 1 fails
	return limiter{min(perSecond, math.MaxInt32/burstSeconds), buckets}
}

func (l limiter) allow(key string) bool {
	if l.perSecond == 0 {
		return true
	}
	bucket, found := l.buckets.Get(key)
	if !found {
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond*burstSeconds)
		if first, raced, _ := l.buckets.PeekOrAdd(key, bucket); raced {
			bucket = first
		}
	}
	return bucket.Allow()
}

// spent reports whether allow would refuse, and takes nothing.
func (l limiter) spent(key string) bool {
	bucket, found := l.buckets.Get(key)
	return found && bucket.Tokens() < 1
}

func tooMany(format string, args ...any) *Denial {
	return &Denial{Status: http.StatusTooManyRequests, Message: fmt.Sprintf(format, args...), RetryAfter: time.Second}
}

// addressOf ignores X-Forwarded-For, which anyone can write.
func addressOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap()
}

// networkOf counts an IPv6 /64 as one address, since one machine may have all of it.
func networkOf(r *http.Request) string {
	address := addressOf(r)
	if address.Is6() {
		network, _ := address.Prefix(64)
		return network.String()
	}
	return address.String()
}
