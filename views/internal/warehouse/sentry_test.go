package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

const testPace = 100 * time.Millisecond

func membersOf(names ...string) func(context.Context) ([]string, error) {
	return func(context.Context) ([]string, error) { return names, nil }
}

func openAs(t *testing.T, url, lake, name string, members func(context.Context) ([]string, error)) *Warehouse {
	node := NewNode(lake, name, members)
	node.pace = testPace
	w, err := Open(t.Context(), url, node)
	require.NoError(t, err)
	t.Cleanup(w.Close)
	require.NoError(t, w.control.Ping(t.Context()))
	return w
}

// holdInCopy leaves a session with an advisory lock in the middle of a COPY, where no time limit of Postgres's applies.
func holdInCopy(t *testing.T, l *lab, w *Warehouse, key int) {
	conn, err := w.staging.Acquire(t.Context())
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), fmt.Sprintf("CREATE TEMP TABLE inbox (n text); BEGIN; SELECT pg_advisory_xact_lock(%d)", key))
	require.NoError(t, err)
	rows, more := io.Pipe()
	t.Cleanup(func() { more.Close() })
	go func() {
		defer conn.Release()
		_, _ = conn.Conn().PgConn().CopyFrom(t.Context(), rows, "COPY inbox FROM STDIN")
	}()
	require.Eventually(t, func() bool {
		return len(l.rows(fmt.Sprintf("SELECT FROM pg_stat_progress_copy JOIN pg_locks USING (pid) WHERE datname = current_database() AND locktype = 'advisory' AND objid = %d", key))) == 1
	}, time.Minute, testPace/5)
}

func (l *lab) heldLocks() string {
	return strings.Join(l.rows("SELECT objid FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND datname = current_database()"), "")
}

func (l *lab) awaitLocks(want string) {
	l.t.Helper()
	require.Eventually(l.t, func() bool { return l.heldLocks() == want }, time.Minute, testPace/5, "want the locks %s", want)
}

// frozen opens a warehouse whose sentry does nothing.
func frozen(t *testing.T, url, lake, name string) *Warehouse {
	w := openAs(t, url, lake, name, membersOf())
	w.stopSentry()
	return w
}

func TestOnlyAMemberEndsTheSessionsOfANodeThatIsGone(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	long := strings.Repeat("nœud:", 30)
	holdInCopy(t, l, frozen(t, l.ownerURL, "lake", long+"gone"), 1)
	holdInCopy(t, l, frozen(t, l.ownerURL, "another lake", long+"gone"), 2)
	holdInCopy(t, l, frozen(t, l.adminURL, "lake", "of another user"), 3)
	live, err := openAs(t, l.ownerURL, "lake", long+"live", membersOf()).staging.Acquire(t.Context())
	require.NoError(t, err)
	defer live.Release()
	_, err = live.Exec(t.Context(), "SELECT pg_advisory_lock(4)")
	require.NoError(t, err)

	var asked, phase atomic.Int64
	openAs(t, l.ownerURL, "lake", "judge", func(context.Context) ([]string, error) {
		asked.Add(1)
		switch phase.Load() {
		case 0:
			return []string{"judge"}, errors.New("no answer from Kafka")
		case 1:
			return []string{"its successor"}, nil
		}
		return []string{"judge", long + "live"}, nil
	})
	outwait := func() {
		from := asked.Load()
		require.Eventually(t, func() bool { return asked.Load() > from+cutOffLooks }, time.Minute, testPace)
	}
	for range 2 {
		outwait()
		require.Equal(t, "(1)(2)(3)(4)", l.heldLocks())
		phase.Add(1)
	}
	outwait()
	l.awaitLocks("(2)(3)(4)")
}

func TestAMemberThatIsCutOffFromTheWarehouseLosesItsSessions(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	holdInCopy(t, l, frozen(t, l.ownerURL, "lake", "cut off"), 1)
	openAs(t, l.ownerURL, "lake", "judge", membersOf("judge", "cut off"))
	l.awaitLocks("")
}

func TestANodeEndsItsEarlierRunAndNotALaterOne(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	earlier := NewNode("lake", "node", nil)
	earlier.pace = time.Hour
	stale, err := Open(t.Context(), l.ownerURL, earlier)
	require.NoError(t, err)
	t.Cleanup(stale.Close)
	holdInCopy(t, l, stale, 1)
	later := openAs(t, l.ownerURL, "lake", "node", nil)
	l.awaitLocks("")

	later.stopSentry()
	holdInCopy(t, l, later, 2)
	woken := &sentry{node: earlier, config: stale.control.Config().ConnConfig}
	defer woken.hangUp()
	backends, err := woken.list(t.Context())
	require.NoError(t, err)
	woken.endOrphans(t.Context(), backends)
	require.Never(t, func() bool { return l.heldLocks() != "(2)" }, 3*testPace, testPace)

	// A verdict that was reached before a freeze has lapsed by the time that it arrives.
	var ended int
	require.NoError(t, woken.conn.QueryRow(t.Context(), "WITH ended AS ("+fixed("session_end")+") SELECT count(*) FROM ended",
		mapped(backends, func(b backend) string { return b.Tag }), backends[0].Seen).Scan(&ended))
	require.Zero(t, ended)
}

func TestASilentConnectionIsCutAndItsLocksAreFreed(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*deploytest.Proxy){"half-open": (*deploytest.Proxy).HalfOpen, "hung": (*deploytest.Proxy).Hang} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, "")
			proxy, proxied := deploytest.ProxyURL(t, l.ownerURL)
			w := openAs(t, proxied+"&connect_timeout=2", "lake", "node", nil)
			tx, err := w.applying.Begin(t.Context())
			require.NoError(t, err)
			defer tx.Rollback(t.Context())
			_, err = tx.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
			require.NoError(t, err)

			fault(proxy)
			ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
			defer cancel()
			_, err = tx.Exec(ctx, "SELECT $1::int", 1)
			require.ErrorContains(t, err, "went silent")
			require.ErrorIs(t, err, syscall.ECONNRESET)

			proxy.Heal()
			_, err = w.control.Exec(ctx, "SELECT pg_advisory_xact_lock(1)")
			require.NoError(t, err)
		})
	}
}

func TestSlowWorkIsNotCut(t *testing.T) {
	t.Parallel()
	w := openAs(t, throttled(t, deploytest.Database(t)), "lake", "node", nil)
	tx, err := w.applying.Begin(t.Context())
	require.NoError(t, err)
	defer tx.Rollback(t.Context())
	const long = 3 * stallLooks * testPace
	_, err = tx.Exec(t.Context(), "SELECT pg_sleep($1)", long.Seconds())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), "CREATE TEMP TABLE inbox (n text)")
	require.NoError(t, err)
	// Buffers take all of this at once, and the link then needs 2 s for it.
	copied, err := tx.Conn().PgConn().CopyFrom(t.Context(), strings.NewReader(strings.Repeat("a short row\n", 70_000)), "COPY inbox FROM STDIN")
	require.NoError(t, err)
	require.EqualValues(t, 70_000, copied.RowsAffected())
	// Nor is a transaction whose owner is busy with something else.
	time.Sleep(long)
	require.NoError(t, tx.Commit(t.Context()))
}
