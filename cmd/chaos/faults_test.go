package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// takeover is used by the faults that keep a node away until the others do its work.
const takeover = "takeover"

// sessionTimeout is how long Kafka waits for a silent node.
const sessionTimeout = 10 * time.Second

func kinds() []kind {
	all := []kind{
		{"node-kill", 2, "", true, func(s *strike) { s.restartNode(func() {}) }},
		{"node-death", 2, takeover, true, func(s *strike) { s.takeNodeAway(syscall.SIGKILL, "a node's death") }},
		{"node-stop", 2, takeover, true, func(s *strike) { s.takeNodeAway(syscall.SIGTERM, "a clean stop") }},
		{"node-freeze-short", 2, "", true, func(s *strike) { s.freezeNode(func(time.Time) { s.sleep(s.hold) }) }},
		{"node-freeze-long", 3, takeover, true, (*strike).outlastSession},
		{"disk-wipe", 1, "", true, func(s *strike) { s.restartNode(s.node.wipe) }},
		{"disk-full", 1, "", true, (*strike).fillDisk},
		{"broker-kill", 1, "broker", false, (*strike).killBroker},
		{"broker-freeze", 1, "broker", false, (*strike).freezeBroker},
		{"rebuild", 2, "command", false, (*strike).rebuild},
		{"promote", 2, "command", false, (*strike).promote},
	}
	for _, server := range []string{"source", "warehouse"} {
		all = append(all,
			kind{server + "-restart", 1, server, false, func(s *strike) { s.restartPostgres(server, false) }},
			kind{server + "-crash", 1, server, false, func(s *strike) { s.restartPostgres(server, true) }})
	}
	for _, server := range []string{"source", "warehouse", "kafka"} {
		link := func(name string, spoil func(*deploytest.Proxy)) kind {
			return kind{server + "-" + name, 1, server + " link", false, func(s *strike) { s.spoilLink(server, spoil) }}
		}
		all = append(all,
			link("cut", (*deploytest.Proxy).Cut),
			link("slow", func(p *deploytest.Proxy) { p.Slow(300 * time.Millisecond) }),
			link("half-open", (*deploytest.Proxy).HalfOpen),
			link("hang", (*deploytest.Proxy).Hang))
	}
	return all
}

// A strike is a fault under way.
type strike struct {
	*suite
	fault
	alone bool
	node  *node
	jobs  []string
}

// aim picks the node: three times in four one that owns a job, and then as often as not the source's.
// It returns the nodes that are still free for a fault of their process.
func (s *strike) aim(owners map[string]string, free []*node) []*node {
	s.node = free[s.dice[0]%len(free)]
	jobs := slices.Sorted(maps.Keys(owners))
	if len(jobs) > 0 && s.dice[1]%4 > 0 {
		job := jobs[s.dice[0]%len(jobs)]
		if s.dice[2]%2 == 0 {
			job = "source/bank"
		}
		if i := slices.IndexFunc(free, func(n *node) bool { return n.name == owners[job] }); i >= 0 {
			s.node = free[i]
		}
	}
	s.jobs = slices.DeleteFunc(jobs, func(job string) bool { return owners[job] != s.node.name })
	if !s.process {
		return free
	}
	return slices.DeleteFunc(slices.Clone(free), func(n *node) bool { return n == s.node })
}

func (s *strike) announce(target string) { s.note("%s: %s", s.name, target) }

func (s *strike) announceNode() { s.announce(s.node.name + " [" + strings.Join(s.jobs, " ") + "]") }

func (s *strike) restartNode(meanwhile func()) {
	s.announceNode()
	s.node.stop(syscall.SIGKILL)
	meanwhile()
	s.sleep(s.hold / 4)
	s.startNode(s.node)
}

func (s *strike) takeNodeAway(signal syscall.Signal, event string) {
	s.announceNode()
	struck := time.Now()
	s.node.stop(signal)
	s.awaitTakeover(struck, event)
	s.startNode(s.node)
}

func (s *strike) awaitTakeover(struck time.Time, event string) {
	s.awaitWork(event)
	s.note("all work goes on without %s, after %s", s.node.name, since(struck))
	if s.alone && len(s.jobs) > 0 {
		s.sums.measure(event, time.Since(struck))
	}
}

func (s *strike) freezeNode(meanwhile func(frozen time.Time)) {
	s.announceNode()
	require.NoError(s.t, syscall.Kill(s.node.PID(), syscall.SIGSTOP))
	defer func() {
		// After a failure, the report is of the lake as it was.
		if s.ctx.Err() == nil {
			require.NoError(s.t, syscall.Kill(s.node.PID(), syscall.SIGCONT))
			s.note("%s wakes", s.node.name)
		}
	}()
	meanwhile(time.Now())
}

// outlastSession wakes the node only once others have done the work that it is about to do.
func (s *strike) outlastSession() {
	s.freezeNode(func(frozen time.Time) {
		s.awaitTakeover(frozen, "a node's freeze")
		s.sleep(time.Until(frozen.Add(sessionTimeout + time.Second)))
	})
}

func (s *strike) fillDisk() {
	s.announceNode()
	defer s.node.fill()()
	// Small changes may stay in memory for all that time.
	s.bank.orderPayroll()
	s.sleep(2*time.Second + s.hold)
}

// broker waits until the last broker that was lost has caught up, so that only one is ever missing.
func (s *strike) broker() *deploytest.Broker {
	s.await("every replica to be in sync", s.replicasInSync)
	number := s.dice[0] % len(s.kafka)
	s.note("%s: broker %d", s.name, number+1)
	return s.kafka[number]
}

func (s *suite) replicasInSync(ctx context.Context) error {
	metadata, err := s.ledger.admin.Metadata(ctx)
	if err != nil {
		return err
	}
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			if len(partition.ISR) != len(s.kafka) {
				return fmt.Errorf("partition %d of %s is in sync on brokers %v", partition.Partition, topic.Topic, partition.ISR)
			}
		}
	}
	return nil
}

func (s *strike) killBroker() {
	broker := s.broker()
	broker.Kill()
	s.sleep(s.hold / 2)
	s.must(broker.Start(s.ctx))
	s.note("the broker is back")
}

// freezeBroker lasts from less to more than the 4 s after which the others give a broker up.
func (s *strike) freezeBroker() {
	broker := s.broker()
	broker.Freeze()
	defer broker.Thaw()
	s.sleep(2 * s.hold)
	s.note("the broker wakes")
}

func (s *strike) restartPostgres(name string, crash bool) {
	server := map[string]*deploytest.OwnPostgres{"source": s.source, "warehouse": s.warehouse}[name]
	s.announce("the server")
	if crash {
		server.Crash()
	}
	s.must(server.Stop())
	s.sleep(s.hold / 3)
	s.must(server.Start(s.ctx))
	s.note("the %s is back", name)
}

// spoilLink strikes one node's way to a server, or one time in four every node's.
// The source has one address for the whole lake, and so one proxy.
func (s *strike) spoilLink(server string, spoil func(*deploytest.Proxy)) {
	var proxies []*deploytest.Proxy
	switch {
	case server == "source":
		s.announce("every node")
		proxies = append(proxies, s.sourceProxy)
	case s.dice[3]%4 == 0:
		s.announce("every node")
		for _, n := range s.nodes {
			proxies = append(proxies, n.proxies[server]...)
		}
	default:
		s.announceNode()
		proxies = s.node.proxies[server]
	}
	for _, proxy := range proxies {
		spoil(proxy)
		defer proxy.Heal()
	}
	s.sleep(s.hold)
	s.note("%s ends", s.name)
}
