package deploytest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/internal/broker"
	"github.com/data-sponge/datasponge/deploy/internal/child"
	"github.com/data-sponge/datasponge/deploy/internal/kafkadist"
)

// Plaintext is the listener that every broker has. The brokers use it among themselves, and
// so does the check that they are ready: with an authorizer, put User:ANONYMOUS in super.users.
const Plaintext = "PLAINTEXT"

// ClusterOptions configure StartCluster.
type ClusterOptions struct {
	// Brokers is 1 unless it is given. Kafka's own topics have up to three replicas.
	Brokers int
	// Listeners are those that each broker has beside Plaintext.
	Listeners []Listener
	// Settings are broker properties, which override ours.
	Settings map[string]string
	// FormatArgs are added to `kafka-storage format`, as in "--add-scram", "SCRAM-SHA-256=[name=ada,password=secret]".
	FormatArgs []string
}

// A Listener is a free loopback port on each broker.
type Listener struct {
	// Name is in capitals. Protocol is PLAINTEXT unless it is SSL, SASL_PLAINTEXT or SASL_SSL.
	Name, Protocol string
	// Proxied advertises a Proxy in the port's place, so that all its clients' traffic passes through proxies.
	Proxied bool
}

// A Cluster is real Kafka that one test has to itself. Every member is a broker and a controller.
type Cluster []*Broker

// A Broker is a member of a Cluster.
type Broker struct {
	process
	server  *child.Server
	addrs   map[string]string
	proxies map[string]*Proxy
}

// StartCluster returns once transactions and groups work. The brokers end with the test.
func StartCluster(t testing.TB, options ClusterOptions) Cluster {
	t.Helper()
	for name := range options.Settings {
		require.NotContains(t, broker.Reserved, name, "this setting follows from Brokers and Listeners")
	}
	dist, err := kafkadist.Find(t.Context(), io.Discard)
	require.NoError(t, err)
	cluster := make(Cluster, max(1, options.Brokers))
	quorum := broker.NewQuorum()
	for i := range cluster {
		quorum.Controllers = append(quorum.Controllers, FreeAddress(t))
		cluster[i] = newBroker(t, options.Listeners, &broker.Program{
			ID: i + 1, Quorum: quorum, Dist: dist, Progress: io.Discard, FormatArgs: options.FormatArgs,
			Settings: layered(broker.Defaults, replication(len(cluster)), options.Settings),
			// The optimizing compiler would take more of a small machine than a test's traffic does.
			JavaFlags: []string{"-Xms128m", "-Xmx384m", "-XX:TieredStopAtLevel=1"},
		})
	}

	// No member is ready before the others, nor ever will be if one of them fails.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	errs := make([]error, len(cluster))
	var starting sync.WaitGroup
	for i, member := range cluster {
		starting.Go(func() {
			if errs[i] = member.server.Start(ctx); errs[i] != nil {
				cancel()
			}
		})
	}
	starting.Wait()
	require.NoError(t, errors.Join(errs...))
	return cluster
}

func newBroker(t testing.TB, listeners []Listener, program *broker.Program) *Broker {
	t.Helper()
	b := &Broker{process: newProcess(t, "kafka"), addrs: map[string]string{Plaintext: FreeAddress(t)}, proxies: map[string]*Proxy{}}
	program.Dir, program.Addr = b.dir, netip.MustParseAddrPort(b.addrs[Plaintext])
	for _, listener := range listeners {
		addr := FreeAddress(t)
		if b.addrs[listener.Name] = addr; listener.Proxied {
			b.proxies[listener.Name] = newProxy(t, addr)
			b.addrs[listener.Name] = b.proxies[listener.Name].addr
		}
		program.Listeners = append(program.Listeners, broker.Listener{
			Name: listener.Name, Protocol: cmp.Or(listener.Protocol, Plaintext), Addr: addr, Advertised: b.addrs[listener.Name],
		})
	}
	b.server = program.Server()
	t.Cleanup(func() {
		require.NoError(t, errors.Join(child.StopRecorded(b.dir, nil), b.server.Stop(), os.RemoveAll(b.dir)))
	})
	return b
}

func replication(brokers int) map[string]string {
	replicas, inSync := strconv.Itoa(min(brokers, 3)), "1"
	if brokers >= 3 {
		inSync = "2"
	}
	return map[string]string{
		"offsets.topic.replication.factor":         replicas,
		"transaction.state.log.replication.factor": replicas,
		"transaction.state.log.min.isr":            inSync,
	}
}

// layered merges settings. Later layers win.
func layered(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// Addrs are the members' addresses for the clients of a listener.
func (c Cluster) Addrs(listener string) []string {
	var addrs []string
	for _, member := range c {
		addrs = append(addrs, member.addrs[listener])
	}
	return addrs
}

// Proxy is the one before a Proxied listener.
func (b *Broker) Proxy(listener string) *Proxy { return b.proxies[listener] }

// Kill ends the broker with SIGKILL, and waits until it has gone.
func (b *Broker) Kill() {
	b.t.Helper()
	b.end(syscall.SIGKILL, b.server.Done())
}

// Freeze sends SIGSTOP.
func (b *Broker) Freeze() {
	b.t.Helper()
	b.signal(syscall.SIGSTOP)
}

// Thaw sends SIGCONT.
func (b *Broker) Thaw() {
	b.t.Helper()
	b.signal(syscall.SIGCONT)
}

// Start starts a killed broker on the same addresses and data, and returns once it has
// joined the cluster. Its replicas may still be catching up.
func (b *Broker) Start(ctx context.Context) error { return b.server.Start(ctx) }
