package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
)

// errWrongData marks a broken promise about rows, as against a stall or a fault in the suite itself.
var errWrongData = errors.New("WRONG DATA")

// A suite is one seed's lake, its servers, and those who write and read.
type suite struct {
	t    *testing.T
	seed uint64
	// ctx ends at the first failure, which is its cause.
	ctx    context.Context
	cancel context.CancelCauseFunc
	sums   *summary
	diary

	kafka             deploytest.Cluster
	source, warehouse *deploytest.OwnPostgres
	sourceProxy       *deploytest.Proxy
	nodes             []*node
	archive           string

	bank     *bank
	views    []*view
	ledger   *ledger
	watchers sync.WaitGroup
}

func startSuite(t *testing.T, seed uint64, sums *summary) *suite {
	s := &suite{t: t, seed: seed, sums: sums, diary: diary{out: t.Output(), began: time.Now()}, archive: t.TempDir(), views: newViews()}
	s.ctx, s.cancel = context.WithCancelCause(t.Context())
	s.startServers()
	t.Cleanup(func() {
		s.cancel(nil)
		s.watchers.Wait()
		if t.Failed() {
			s.report()
		}
	})
	var starting sync.WaitGroup
	for _, n := range s.nodes {
		s.spawn(&starting, func() { s.startNode(n) })
	}
	starting.Wait()
	s.requireSound()
	s.spawn(&s.watchers, s.watchNodes)
	s.defineLake()

	s.ledger = s.followLedger()
	for _, v := range s.views {
		s.spawn(&s.watchers, func() { s.read(v) })
	}
	s.bank = s.openBank()
	s.awaitWork("the start")
	s.note("all work goes on")
	return s
}

func (s *suite) startServers() {
	binary := *binaryFlag
	var building sync.WaitGroup
	defer building.Wait()
	if binary == "" {
		building.Go(func() { binary = laketest.Build(s.t, "cmd/chaos/tally") })
	}
	small := map[string]string{"shared_buffers": "32MB", "log_line_prefix": "%m [%p] %a "}
	s.source, s.warehouse = deploytest.StartPostgres(s.t, small), deploytest.StartPostgres(s.t, small)
	// Clients go where a listener is advertised, so a node can be cut off alone only if it has one to itself.
	listeners := []deploytest.Listener{{Name: "A", Proxied: true}, {Name: "B", Proxied: true}, {Name: "C", Proxied: true}}
	s.kafka = deploytest.StartCluster(s.t, deploytest.ClusterOptions{Brokers: 3, Listeners: listeners})
	building.Wait()
	require.NotEmpty(s.t, binary)

	for _, listener := range listeners {
		// Jobs go to nodes by name, so each seed spreads them differently.
		n := &node{t: s.t, name: fmt.Sprint(strings.ToLower(listener.Name), s.seed)}
		proxy, warehouse := deploytest.ProxyURL(s.t, s.warehouse.URL("postgres"))
		n.proxies = map[string][]*deploytest.Proxy{"warehouse": {proxy}}
		for _, broker := range s.kafka {
			n.proxies["kafka"] = append(n.proxies["kafka"], broker.Proxy(listener.Name))
		}
		n.Lake = laketest.NewOn(s.t, strings.Join(s.kafka.Addrs(listener.Name), ","), warehouse, prefix,
			"--node", n.name, "--partitions", "3", "--archive", "file://"+s.archive, "--archive-interval", "1s")
		s.nodes = append(s.nodes, n)
		n.Program, n.Token, n.Key = binary, s.nodes[0].Token, s.nodes[0].Key
		n.mountDisk()
		s.sums.mounted = n.mounted
	}
}

func (s *suite) defineLake() {
	laketest.OpenDatabase(s.t, s.source.URL("postgres")).Exec(bankSchema)
	var source string
	s.sourceProxy, source = deploytest.ProxyURL(s.t, s.source.URL("postgres"))
	s.command(0, "source", "add", "bank", source, "--mode", "log")
	for i, v := range s.sqlViews() {
		s.command(i, "view", "create", v.name, "--sql", v.query())
	}
	s.command(1, "wait")
	status, err := s.nodes[0].status(s.ctx)
	s.must(err)
	strategies := map[string]string{}
	for _, listed := range status.Views {
		strategies[listed.Name] = listed.Strategy
	}
	for _, v := range s.views {
		require.Equal(s.t, v.strategy, strategies[v.name], "the strategy of %s", v.name)
	}
}

func (s *suite) watchNodes() {
	for {
		for _, n := range s.nodes {
			if n.up.Load() && !n.Running() && n.up.Load() {
				s.fail(fmt.Errorf("node %s ended by itself", n.name))
			}
		}
		s.sleep(200 * time.Millisecond)
	}
}

// spawn runs work beside the test. If work fails the test, everything else stops too.
func (s *suite) spawn(group *sync.WaitGroup, work func()) {
	group.Go(func() {
		defer func() {
			if s.t.Failed() {
				s.cancel(nil)
			}
		}()
		work()
	})
}

// fail ends the calling goroutine, and the run. Only the first failure is told, since the rest follow from it.
func (s *suite) fail(err error) {
	if s.ctx.Err() == nil {
		s.note("FAILED: %v", err)
		s.t.Fail()
		s.cancel(err)
	}
	s.requireSound()
}

func (s *suite) wrong(format string, args ...any) {
	s.fail(fmt.Errorf("%w: %s", errWrongData, fmt.Sprintf(format, args...)))
}

func (s *suite) must(err error) {
	if err != nil {
		s.fail(err)
	}
}

// requireSound ends the calling goroutine if the run has failed or is over.
func (s *suite) requireSound() {
	if s.t.Failed() {
		s.t.FailNow()
	} else if s.ctx.Err() != nil {
		runtime.Goexit()
	}
}

func (s *suite) sleep(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-s.ctx.Done():
	}
	s.requireSound()
}

// await calls check until it passes. Speed is measured and not asserted, so only a stall fails.
func (s *suite) await(what string, check func(context.Context) error) {
	ctx, cancel := context.WithTimeout(s.ctx, laketest.Patience)
	defer cancel()
	var last error
	told := time.Now()
	for err := check(ctx); err != nil; err = check(ctx) {
		if ctx.Err() != nil {
			s.fail(fmt.Errorf("STALLED: waited %s for %s: %w", laketest.Patience, what, cmp.Or(last, err)))
		}
		if last = err; time.Since(told) > 15*time.Second {
			told = time.Now()
			s.note("still waiting for %s: %.300s", what, strings.TrimSpace(err.Error()))
		}
		s.sleep(100 * time.Millisecond)
	}
}
