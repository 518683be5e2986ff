package node

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/access"
	"github.com/data-sponge/datasponge/cmd/internal/client"
)

// selfSigned writes a certificate for 127.0.0.1 and its key.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile
}

func TestTLSAndRenewal(t *testing.T) {
	t.Parallel()
	certFile, keyFile := selfSigned(t)
	renewedCert, renewedKey := selfSigned(t)
	logger := slog.New(slog.DiscardHandler)
	config := Listener{Address: "127.0.0.1:0", Access: access.Config{Token: "own"}, CertFile: certFile, KeyFile: renewedKey}
	_, err := Listen(config, logger)
	require.ErrorContains(t, err, "belong together")
	config.KeyFile = keyFile
	server, err := Listen(config, logger)
	require.NoError(t, err)
	defer server.Close()
	answer := func(url, authority string) string {
		_, err := client.Call[any](t.Context(), client.Client{URL: url, Token: "own", CAFile: authority}, http.MethodGet, "/version", nil)
		return err.Error()
	}

	// With no lake yet, this is what a request that gets through is told.
	const reached = "the server is starting"
	require.Equal(t, reached, answer(server.URL(), certFile))
	require.Contains(t, answer(server.URL(), ""), "set DATASPONGE_CA")
	require.Contains(t, answer(server.URL(), renewedCert), "cannot be trusted")
	require.Contains(t, answer(server.URL(), keyFile), "it has no certificate")
	require.Contains(t, answer(strings.Replace(server.URL(), "https", "http", 1), ""), "with https://")

	require.NoError(t, os.Rename(renewedKey, keyFile))
	require.NoError(t, os.Remove(certFile))
	require.NoError(t, os.Link(renewedCert, certFile))
	require.Eventually(t, func() bool { return answer(server.URL(), renewedCert) == reached }, time.Minute, 100*time.Millisecond)
}

func TestHalfRenewedPairKeepsTheOldOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certFile, keyFile := selfSigned(t)
		pair, err := loadKeyPair(certFile, keyFile, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		old, _ := pair.current(nil)
		renewedCert, _ := selfSigned(t)
		require.NoError(t, os.Rename(renewedCert, certFile))
		time.Sleep(renewalPace)
		now, err := pair.current(nil)
		require.NoError(t, err)
		require.Same(t, old, now)
		require.True(t, pair.failing)
	})
}

func TestSlowReaderIsKeptAndStalledOneDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		go func() {
			for range 3 {
				time.Sleep(stallTimeout - time.Second)
				_, _ = theirs.Read(make([]byte, stallBytes))
			}
		}()
		written, err := limitedConn{Conn: ours}.Write(make([]byte, 4*stallBytes))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, 3*stallBytes, written)
	})
}

func TestConnectionsPastTheLimitWait(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer socket.Close()
	for range 2 {
		conn, err := net.Dial("tcp", socket.Addr().String())
		require.NoError(t, err)
		defer conn.Close()
	}
	listener := limit(t.Context(), socket, 1).(limitedListener)
	first, err := listener.Accept()
	require.NoError(t, err)
	require.False(t, listener.slots.TryAcquire(1))
	require.NoError(t, first.Close())
	require.Error(t, first.Close())
	second, err := listener.Accept()
	require.NoError(t, err)
	defer second.Close()
	require.False(t, listener.slots.TryAcquire(1), "closing twice frees one place")
}
