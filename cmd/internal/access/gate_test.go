package access

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/streams"
)

// admit returns the status that a request with the token would get, and its context if that is 200.
func admit(t *testing.T, gate *Gate, token string) (context.Context, int) {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	ctx, release, err := gate.Admit(request)
	if denial, denied := errors.AsType[*Denial](err); denied {
		return nil, denial.Status
	}
	t.Cleanup(release)
	return ctx, http.StatusOK
}

func TestStoredTokensEndWhenKafkaIsSilent(t *testing.T) {
	t.Parallel()
	broker, err := deploy.StartMemoryKafka("127.0.0.1:0")
	require.NoError(t, err)
	stopBroker := sync.OnceValue(broker.Stop)
	t.Cleanup(func() { _ = stopBroker() })
	lake, err := streams.Open(t.Context(), streams.Config{Brokers: []string{broker.Addr()}, Node: "only", Key: rand.Text() + rand.Text(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(lake.Close)
	gate := NewGate(Config{Token: "own", MaxSilence: 2 * heartbeat}, prometheus.NewRegistry())
	gate.Guard(t.Context(), lake)
	asAdmin, _ := admit(t, gate, "own")
	_, secret, err := TokensOf(lake).Create(t.Context(), Grant{Name: "reader", Role: Reader})
	require.NoError(t, err)

	// An entry is there while its change runs, and one page of the log leads to the next.
	const changes = 600
	audit := AuditOf(lake)
	for i := range changes {
		require.NoError(t, Record(asAdmin, Change{Action: "test", Subject: fmt.Sprint(i)}, func() error {
			if i == 0 {
				entries, err := audit.Read(t.Context(), Filter{Limit: 1})
				require.NoError(t, err)
				require.Equal(t, Unknown, entries[0].Outcome)
			}
			return nil
		}))
	}
	entries, err := audit.Read(t.Context(), Filter{Limit: 2 * changes})
	require.NoError(t, err)
	require.Len(t, entries, changes)
	for i, entry := range entries {
		require.Equal(t, []string{fmt.Sprint(changes - 1 - i), Done}, []string{entry.Subject, entry.Outcome})
	}

	stream, status := admit(t, gate, secret)
	require.Equal(t, http.StatusOK, status)
	require.NoError(t, stopBroker())
	_, status = admit(t, gate, secret)
	require.Equal(t, http.StatusOK, status, "a short outage locks nobody out")
	<-stream.Done()
	require.ErrorContains(t, context.Cause(stream), "has not heard from Kafka")
	_, status = admit(t, gate, secret)
	require.Equal(t, http.StatusServiceUnavailable, status)
	asAdmin, status = admit(t, gate, "own")
	require.Equal(t, http.StatusOK, status)
	require.ErrorContains(t, Record(asAdmin, Change{}, func() error { t.Error("changed with no entry"); return nil }), "no answer from Kafka")
}

func TestShortServerTokenCannotBeGuessedAtSpeed(t *testing.T) {
	for token, want := range map[string]int{"short": http.StatusTooManyRequests, rand.Text(): http.StatusOK} {
		synctest.Test(t, func(t *testing.T) {
			gate := NewGate(Config{Token: token, FailureRate: 1}, prometheus.NewRegistry())
			for range burstSeconds {
				_, status := admit(t, gate, "wrong")
				require.Equal(t, http.StatusUnauthorized, status)
			}
			_, status := admit(t, gate, token)
			require.Equal(t, want, status)
			time.Sleep(time.Second)
			_, status = admit(t, gate, token)
			require.Equal(t, http.StatusOK, status)
		})
	}
}

func TestLimiterForgetsOldKeys(t *testing.T) {
	limit := newLimiter(1)
	for i := range 3 * maxBuckets {
		require.True(t, limit.allow(fmt.Sprint(i)))
	}
	require.Equal(t, maxBuckets, limit.buckets.Len())
}

func TestUnknownTokensShareFewRounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds atomic.Int64
		m := newMirror(func(context.Context) error { rounds.Add(1); return nil })
		go m.run(t.Context())
		var strangers sync.WaitGroup
		for range 1000 {
			strangers.Go(func() {
				seen := rounds.Load()
				if !m.tryCatchUp(t.Context(), m.paced) || rounds.Load() == seen {
					t.Error("no round started after the request")
				}
			})
			time.Sleep(time.Millisecond)
		}
		strangers.Wait()
		require.LessOrEqual(t, rounds.Load(), int64(time.Second/strangerPace)+1)
		time.Sleep(time.Second)
	})
}

func TestOnlyTheFirstReadWaitsForAKafkaThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMirror(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		go m.run(t.Context())
		start := time.Now()
		for range 5 {
			require.False(t, m.tryCatchUp(t.Context(), m.urgent))
		}
		require.Equal(t, readPatience, time.Since(start))
	})
}
