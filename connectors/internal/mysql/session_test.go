package mysql

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyASessionThatRunsAStatementIsWorking(t *testing.T) {
	l := newLab(t)
	conn, err := l.source.scans.Conn(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	var id int64
	require.NoError(t, conn.QueryRowContext(t.Context(), "SELECT CONNECTION_ID()").Scan(&id))
	isWorking := func() bool {
		working, err := l.source.working(t.Context(), []int64{id})
		return err == nil && slices.Contains(working, id)
	}
	require.Eventually(t, func() bool { return !isWorking() }, patience, 10*time.Millisecond)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = conn.ExecContext(ctx, "DO SLEEP(60)") }()
	require.Eventually(t, isWorking, patience, 10*time.Millisecond)
}
