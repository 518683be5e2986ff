package child

import (
	"context"
	"errors"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// neverReady is a program whose every readiness check calls a function and fails.
type neverReady func()

func (neverReady) Command(context.Context, string) (*exec.Cmd, error) {
	return exec.Command("sleep", "600"), nil
}

func (checked neverReady) Ready(context.Context, string) error {
	checked()
	return errors.New("not yet")
}

func TestAnInterruptedStartLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	for range 2 { // the second start needs the folder's lock
		ctx, cancel := context.WithCancel(t.Context())
		server := &Server{Name: "it", Dir: dir, Program: neverReady(cancel), Shutdown: politely}
		require.ErrorIs(t, server.Start(ctx), context.Canceled)
		require.True(t, server.current.Load().exited())
	}
}
