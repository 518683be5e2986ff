package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/cmd/internal/laketest"
	"github.com/data-sponge/datasponge/deploy/deploytest"
	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views"
)

// A fleet is the nodes of one lake, by name.
type fleet map[string]*laketest.Lake

// newFleet returns nodes that are not started yet.
func newFleet(t *testing.T, names []string, flags ...string) fleet {
	nodes, prefix, warehouse := fleet{}, "t"+streams.NewID(), deploytest.Database(t)
	for _, name := range names {
		node := laketest.NewOn(t, deploytest.Kafka(t).Addr(), warehouse, prefix, append([]string{"--node", name}, flags...)...)
		nodes[name] = node
		node.Key = nodes[names[0]].Key
	}
	return nodes
}

// awaitNodes returns the nodes as asked reports them, once they are those named.
func awaitNodes(t *testing.T, asked *laketest.Lake, names ...string) (nodes []streams.Node) {
	t.Helper()
	laketest.Eventually(t, func(t require.TestingT) {
		nodes = asked.Status().Nodes
		var present []string
		for _, node := range nodes {
			present = append(present, node.Name)
		}
		require.Equal(t, slices.Sorted(slices.Values(names)), present)
	})
	return nodes
}

// split returns the node that runs a job, and the others.
func (f fleet) split(t *testing.T, job string) (owner string, others []string) {
	t.Helper()
	names := slices.Sorted(maps.Keys(f))
	for _, node := range awaitNodes(t, f[names[0]], names...) {
		if slices.Contains(node.Jobs, job) {
			require.Empty(t, owner, "two nodes run %s", job)
			owner = node.Name
		} else {
			others = append(others, node.Name)
		}
	}
	require.NotEmpty(t, owner, "no node runs %s", job)
	return owner, others
}

func TestNodesShareTheWorkAndTakeItOver(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "c"}
	nodes, source := newFleet(t, names, "--archive", "file://"+t.TempDir(), "--archive-interval", "1s"), laketest.NewDatabase(t, shopTables)
	for _, node := range nodes {
		node.Program, node.Env = laketest.Build(t, "cmd/internal/laketest/counter"), []string{"COUNTER_VERSIONS=1"}
		node.Start()
	}
	nodes["a"].OK("source", "add", "shop", source.URL, "--mode", "log")
	nodes["b"].OK("view", "create", "sales", "--sql", salesQuery)
	follows := func(name string) {
		t.Helper()
		source.Exec(shopChange)
		laketest.Eventually(t, func(t require.TestingT) {
			result := nodes[name].Run("wait", "--timeout", laketest.Patience.String())
			require.Zero(t, result.Status, result.Stderr)
		})
		nodes[name].ViewEquals("sales", source, "shop", salesQuery)
		nodes[name].ViewEquals("counted", source, "shop", salesQuery)
	}
	follows("c")
	laketest.Eventually(t, func(t require.TestingT) {
		for _, group := range []string{"sales-v1", "counted-v1"} {
			var partitions []int32
			for _, node := range nodes["a"].Status().Nodes {
				require.NotEmpty(t, node.Partitions[nodes["a"].Prefix+"."+group], "%s has no share of %s", node.Name, group)
				partitions = append(partitions, node.Partitions[nodes["a"].Prefix+"."+group]...)
			}
			require.ElementsMatch(t, []int32{0, 1, 2, 3}, partitions)
		}
	})
	require.Regexp(t, `(?m)^[abc] +127\.0\.0\.1 .*source/shop`, nodes["b"].OK("status"))
	follows("a")

	t.Log("a clean stop")
	owner, others := nodes.split(t, "view/sales_v1")
	nodes[owner].Stop(syscall.SIGTERM)
	require.Len(t, nodes[others[0]].Status().Nodes, 2, "it has left by the time that it ends")
	follows(others[0])
	nodes[owner].Start()
	follows(owner)

	t.Log("a freeze that outlasts the session, with a rebuild meanwhile")
	owner, others = nodes.split(t, "source/shop")
	require.NoError(t, syscall.Kill(nodes[owner].PID(), syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(nodes[owner].PID(), syscall.SIGCONT) })
	follows(others[0])
	nodes[others[1]].OK("view", "rebuild", "sales")
	nodes[others[1]].OK("view", "rebuild", "counted")
	follows(others[1])
	require.NoError(t, syscall.Kill(nodes[owner].PID(), syscall.SIGCONT))
	again, _ := nodes.split(t, "source/shop")
	require.Equal(t, owner, again, "a node that comes back gets the jobs that it has caches for")
	follows(owner)

	t.Log("removal, asked of a node that does not run the job")
	nodes["a"].OK("verify")
	_, others = nodes.split(t, "view/sales_v1")
	nodes[others[0]].OK("view", "drop", "sales")
	_, others = nodes.split(t, "source/shop")
	nodes[others[0]].OK("view", "drop", "counted")
	nodes[others[0]].OK("source", "remove", "shop")
	require.Empty(t, source.Lines("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"))
}

func TestNodesStageAgainWhatTheWarehouseHasLost(t *testing.T) {
	t.Parallel()
	nodes := newFleet(t, []string{"a", "b"})
	for _, node := range nodes {
		node.Start()
	}
	s := openLoggedShop(t, nodes["a"], laketest.NewDatabase(t))
	laketest.Eventually(t, func(t require.TestingT) {
		for _, node := range s.Status().Nodes {
			require.Len(t, node.Partitions[s.Prefix+".sales-v1"], 2)
		}
	})
	inbox := s.Warehouse.Value("SELECT oid::regclass FROM pg_class WHERE relname LIKE '%inbox0' AND relkind = 'r'")
	failover := s.Warehouse.Connect()
	defer failover.Close(context.Background())
	// The lock keeps the batch from being applied, so that taking it back looks like a failover to a replica that never got it.
	_, err := failover.Exec(t.Context(), "BEGIN; SELECT FROM datasponge.versions FOR NO KEY UPDATE; CREATE TEMP TABLE before AS TABLE datasponge.staged")
	require.NoError(t, err)
	s.source.Exec("UPDATE orders SET cents = cents + 1")
	awaitLines(t, s.Warehouse, "SELECT count(*) FROM "+inbox, "40")
	_, err = failover.Exec(t.Context(), "DELETE FROM "+inbox+"; DELETE FROM datasponge.staged; INSERT INTO datasponge.staged TABLE before; COMMIT")
	require.NoError(t, err)
	s.awaitSales(salesQuery)
}

func TestEditsAtSeveralNodesAreNeverLost(t *testing.T) {
	t.Parallel()
	nodes := newFleet(t, []string{"a", "b"})
	// They also race to make the lake.
	for _, node := range nodes {
		node.Spawn()
	}
	for _, node := range nodes {
		laketest.Eventually(t, func(t require.TestingT) { require.Zero(t, node.Run("status").Status) })
	}
	const each = 4
	var editors errgroup.Group
	for name, node := range nodes {
		for number := range each {
			command := node.Command("view", "create", "constant", "--sql", fmt.Sprintf("SELECT '%s%d' AS label", name, number))
			editors.Go(func() error {
				if printed, err := command.CombinedOutput(); err != nil {
					return fmt.Errorf("%w: %s", err, printed)
				}
				return nil
			})
		}
	}
	require.NoError(t, editors.Wait())
	nodes["a"].Wait()
	labels := map[string]bool{}
	for _, version := range laketest.JSON[[]views.Status](nodes["b"], "view", "list") {
		labels[nodes["a"].Warehouse.Value("TABLE "+version.Table)] = true
	}
	require.Len(t, labels, 2*each)
}

func TestNodesThatDifferAreReported(t *testing.T) {
	t.Parallel()
	nodes := newFleet(t, []string{"a", "b"})
	nodes["a"].Env = []string{"DATASPONGE_ARCHIVE=file://" + t.TempDir()}
	nodes["a"].Start()
	nodes["b"].Start()
	laketest.Eventually(t, func(t require.TestingT) {
		require.Contains(t, nodes["a"].OK("status"), `Warning: node b: its --archive is ""`)
	})

	twin := laketest.NewOn(t, nodes["b"].Kafka, nodes["b"].Warehouse.URL, nodes["b"].Prefix, "--node", "b")
	twin.Key = nodes["b"].Key
	twin.Start()
	laketest.Eventually(t, func(t require.TestingT) {
		require.Contains(t, nodes["b"].OK("status"), "another node has joined under the same name")
	})
	ready, _ := nodes["b"].Get("/readyz", "")
	require.Equal(t, http.StatusServiceUnavailable, ready)
	nodes["b"].Stop(syscall.SIGTERM)
	require.Len(t, twin.Status().Nodes, 2, "the node that was replaced must not take its twin out of the lake")
}
