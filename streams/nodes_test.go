package streams_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams"
)

const patience = 2 * time.Minute

func openNodes(t *testing.T, names ...string) (nodes []*streams.Lake) {
	config := newConfig(t)
	for _, config.Node = range names {
		nodes = append(nodes, open(t, config))
	}
	return nodes
}

func TestUpdatesAtSeveralNodesAreEachAppliedOnce(t *testing.T) {
	nodes := openNodes(t, "a", "b", "c")
	const each = 10
	var editors errgroup.Group
	for _, node := range nodes {
		editors.Go(func() (err error) {
			for range each {
				err = errors.Join(err, streams.NewStore[int](node, "count").Update(t.Context(), "n", func(present *int) (*int, error) {
					if present == nil {
						return new(1), nil
					}
					return new(*present + 1), nil
				}))
			}
			return err
		})
	}
	require.NoError(t, editors.Wait())
	for _, node := range nodes {
		count, _, err := streams.NewStore[int](node, "count").Latest(t.Context(), "n")
		require.NoError(t, err)
		require.Equal(t, each*len(nodes), count)
	}
}

func TestNodesTakeTurns(t *testing.T) {
	nodes := openNodes(t, "a", "b")
	var inside, turns atomic.Int32
	var callers errgroup.Group
	for _, node := range append(nodes, nodes...) {
		callers.Go(func() error {
			return node.Exclusively(t.Context(), "chore", func(ctx context.Context) error {
				assert.EqualValues(t, 1, inside.Add(1))
				defer inside.Add(-1)
				return streams.NewStore[int32](node, "turn").Update(ctx, "last", func(*int32) (*int32, error) { return new(turns.Add(1)), nil })
			})
		})
	}
	require.NoError(t, callers.Wait())

	// A node that drops out during its turn is told so, and holds up nobody.
	err := nodes[0].Exclusively(t.Context(), "chore", func(ctx context.Context) error {
		nodes[0].Leave()
		require.NoError(t, nodes[1].Exclusively(t.Context(), "chore", func(context.Context) error { return nil }))
		<-ctx.Done()
		return ctx.Err()
	})
	require.ErrorContains(t, err, "lost its place")
}

func TestJobMovesWhenItsNodeStepsAside(t *testing.T) {
	nodes := openNodes(t, "a", "b")
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	for _, node := range nodes {
		working.Go(func() {
			streams.NewBoard[string](node, "chore").Work(ctx, "sweep", func(ctx context.Context, reporter *streams.Reporter[string]) error {
				return reporter.Idle(ctx, node.Node())
			}, error.Error)
		})
	}
	awaitOwner := func(members int) (owner *streams.Lake) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			listed, err := nodes[0].Nodes(ctx)
			require.NoError(t, err)
			require.Len(t, listed, members)
			reporter, _ := streams.NewBoard[string](nodes[0], "chore").Report("sweep")
			owner = map[string]*streams.Lake{"a": nodes[0], "b": nodes[1]}[reporter]
			require.True(t, slices.ContainsFunc(listed, func(n streams.Node) bool { return n.Name == reporter && slices.Contains(n.Jobs, "chore/sweep") }))
		}, patience, 20*time.Millisecond)
		return owner
	}
	first := awaitOwner(2)
	require.Eventually(t, func() bool { first.StepAside(errors.New("the disk is full")); return first.Membership() != nil }, patience, 20*time.Millisecond)
	require.ErrorContains(t, first.Membership(), "the disk is full")
	require.NotSame(t, first, awaitOwner(1))
}
