package laketest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/api"
)

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command that needs no lake, with env's NAME=value pairs as its only DATASPONGE_ variables.
func Run(t testing.TB, env []string, args ...string) Result {
	t.Helper()
	ctx := t.Context()
	// A command that hangs is stopped in time to say which it was. Benchmarks have no deadline.
	if test, isTest := t.(*testing.T); isTest {
		if deadline, has := test.Deadline(); has {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline.Add(-20*time.Second))
			defer cancel()
		}
	}
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, Binary(t), args...)
	command.Env, command.Stdout, command.Stderr = environment(env...), &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	require.NoError(t, ctx.Err(), "datasponge %s did not end", strings.Join(args, " "))
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// environment leaves out the developer's own DATASPONGE_ variables, which may name a real lake.
func environment(more ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "DATASPONGE_") }), more...)
}

func (l *Lake) clientEnv() []string {
	return []string{"DATASPONGE_URL=" + l.URL, "DATASPONGE_TOKEN=" + l.Token}
}

// Command returns a client command, not yet started, for one that runs on beside the test.
func (l *Lake) Command(args ...string) *exec.Cmd {
	return l.CommandContext(l.t.Context(), args...)
}

// CommandContext is Command, killed when ctx ends.
func (l *Lake) CommandContext(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, l.program(), args...)
	command.Env = environment(l.clientEnv()...)
	return command
}

// Run runs a client command, however it ends.
func (l *Lake) Run(args ...string) Result {
	l.t.Helper()
	return Run(l.t, l.clientEnv(), args...)
}

// OK runs a command that must succeed, and returns its standard output.
func (l *Lake) OK(args ...string) string {
	l.t.Helper()
	result := l.Run(args...)
	require.Zero(l.t, result.Status, "datasponge %s\n%s", strings.Join(args, " "), result.Stderr)
	return result.Stdout
}

// Fails runs a command that must exit with 1, and returns its standard error.
func (l *Lake) Fails(args ...string) string {
	l.t.Helper()
	result := l.Run(args...)
	require.Equal(l.t, 1, result.Status, "datasponge %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	return result.Stderr
}

// JSON runs a command with --json, and decodes what it prints.
func JSON[Reply any](l *Lake, args ...string) (reply Reply) {
	l.t.Helper()
	require.NoError(l.t, json.Unmarshal([]byte(l.OK(append(args, "--json")...)), &reply))
	return reply
}

// Wait runs `wait` for the names, or for everything, and allows it as long as Eventually.
func (l *Lake) Wait(names ...string) {
	l.t.Helper()
	l.OK(append([]string{"wait", "--timeout", Patience.String()}, names...)...)
}

// Status runs `status`.
func (l *Lake) Status() api.Status {
	l.t.Helper()
	return JSON[api.Status](l, "status")
}

// Get fetches a path of the server, sending token unless it is empty.
func (l *Lake) Get(path, token string) (status int, body string) {
	l.t.Helper()
	status, body, err := l.get(l.t.Context(), path, token)
	require.NoError(l.t, err)
	return status, body
}

func (l *Lake) get(ctx context.Context, path, token string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.URL+path, nil)
	if err != nil {
		return 0, "", err
	}
	// A kept connection would not survive a restart.
	if request.Close = true; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}
