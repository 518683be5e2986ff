package deploytest

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

// A Proxy is a toxiproxy on loopback, between a server and its clients. Its methods may be called concurrently.
type Proxy struct {
	t     testing.TB
	addr  string
	proxy *toxiproxy.Proxy
	wire  *wire
}

// newProxy puts a proxy before a host:port, until the test ends.
func newProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	p := &Proxy{t: t, addr: FreeAddress(t), wire: newWire()}
	p.proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), server, p.addr, server)
	for _, direction := range []string{"upstream", "downstream"} {
		added, err := p.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "stream": %q}`, wireToxicName, direction)))
		require.NoError(t, err)
		added.Toxic.(*wireToxic).wire = p.wire
	}
	require.NoError(t, p.proxy.Start())
	t.Cleanup(p.Cut)
	return p
}

// ProxyURL puts a proxy before the server of a URL, and returns the URL that leads through it.
func ProxyURL(t testing.TB, direct string) (*Proxy, string) {
	t.Helper()
	address, err := url.Parse(direct)
	require.NoError(t, err)
	p := newProxy(t, address.Host)
	address.Host = p.addr
	return p, address.String()
}

// Cut closes every connection, the half-open ones too, and refuses new ones until Heal.
func (p *Proxy) Cut() {
	p.proxy.Stop()
	p.wire.release()
}

// Slow delays all data, in each direction, until Heal.
func (p *Proxy) Slow(latency time.Duration) { p.wire.latency.Store(int64(latency)) }

// HalfOpen has the connections that exist pass nothing from now on, not even a close. New ones work.
// The proxy's own kernel still answers TCP keepalives, so only a protocol's timeouts can notice.
func (p *Proxy) HalfOpen() { p.wire.abandon(false) }

// Hang is HalfOpen, and until Heal new connections are half-open from their start.
func (p *Proxy) Hang() { p.wire.abandon(true) }

// Heal ends Cut, Slow and Hang. What is half-open stays so.
func (p *Proxy) Heal() {
	p.t.Helper()
	p.Slow(0)
	p.wire.admit()
	if err := p.proxy.Start(); !errors.Is(err, toxiproxy.ErrProxyAlreadyStarted) {
		require.NoError(p.t, err)
	}
}
