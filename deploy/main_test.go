package deploy_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/scratch"
)

const (
	patience = time.Minute
	tick     = 20 * time.Millisecond
)

// With these two set, the test binary plays a program that starts one server and waits to be killed.
const parentKind, parentDir = "DEPLOY_TEST_PARENT_KIND", "DEPLOY_TEST_PARENT_DIR"

func TestMain(m *testing.M) {
	if kind := os.Getenv(parentKind); kind != "" {
		playParent(kind, os.Getenv(parentDir))
		return
	}
	deploytest.Main(m)
}

func playParent(kind, dir string) {
	var (
		server  interface{ Stop() error }
		address string
	)
	if kind == "kafka" {
		kafka, err := deploy.StartKafka(context.Background(), deploy.KafkaOptions{Dir: dir})
		if err != nil {
			panic(err)
		}
		server, address = kafka, kafka.Addr()
	} else {
		postgres, err := deploy.StartPostgres(context.Background(), deploy.PostgresOptions{Dir: dir, Bin: postgresBin})
		if err != nil {
			panic(err)
		}
		server, address = postgres, postgres.URL("postgres")
	}
	fmt.Println(address)
	_, _ = io.Copy(io.Discard, os.Stdin)
	if err := server.Stop(); err != nil {
		panic(err)
	}
}

// startParent returns the address of a server that another process started, and a way to kill that process alone.
func startParent(t *testing.T, kind, dir string) (address string, kill func()) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	parent := exec.Command(self)
	parent.Env = append(os.Environ(), parentKind+"="+kind, parentDir+"="+dir)
	parent.Stderr = os.Stderr
	_, err = parent.StdinPipe()
	require.NoError(t, err)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	kill = func() {
		_ = parent.Process.Kill()
		_ = parent.Wait()
	}
	t.Cleanup(kill)
	_, err = fmt.Fscanln(output, &address)
	require.NoError(t, err)
	return address, kill
}

func serverDir(t *testing.T) string {
	t.Helper()
	// The name has what configuration files and shells trip over.
	dir, err := scratch.Dir("dépôt, 'a' b")
	require.NoError(t, err)
	return dir
}

func serverPID(t *testing.T, dir string) int {
	t.Helper()
	pids, err := child.FindRecorded(dir)
	require.NoError(t, err)
	require.Len(t, pids, 1)
	return pids[0]
}

func signalAndAwait(t *testing.T, dir string, signal syscall.Signal, done <-chan struct{}) {
	t.Helper()
	require.False(t, closed(done))
	require.NoError(t, syscall.Kill(serverPID(t, dir), signal))
	require.Eventually(t, func() bool { return closed(done) }, patience, tick)
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// occupy holds a loopback address until the test ends.
func occupy(t *testing.T, address string) string {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func requireLoopbackOnly(t *testing.T, pid int) {
	t.Helper()
	sockets, err := psnet.ConnectionsPid("tcp", int32(pid))
	require.NoError(t, err)
	require.NotEmpty(t, sockets)
	for _, socket := range sockets {
		require.True(t, net.ParseIP(socket.Laddr.IP).IsLoopback(), "%v", socket)
	}
}
