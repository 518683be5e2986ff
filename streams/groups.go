package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/roster"
)

// A Group is the Goka processor group of one version of a view.
type Group struct {
	lake *Lake
	name string
	side string
}

// Group returns the group of one version of a view.
func (l *Lake) Group(view string, version int) Group {
	return Group{lake: l, name: l.names.Group(view, version)}
}

// Output returns the group that takes a Go processor's rows to the warehouse.
func (g Group) Output() Group { return Group{g.lake, g.name + "-output", g.side} }

// Apart returns the group taking turns at large fetches only with those that are given the same side.
// Groups whose handlers may all be stuck at once then hold up no others.
func (g Group) Apart(side string) Group { return Group{g.lake, g.name, side} }

// Name returns the consumer group's name in Kafka.
func (g Group) Name() string { return g.name }

// Run feeds the topics' records to the handler, until ctx ends or anything fails.
// It leaves the group before it returns, so that Kafka's tools may reset it at once.
func (g Group) Run(ctx context.Context, topics []string, handler consumer.Handler) error {
	g.lake.reading.Store(g.name, true)
	defer g.lake.reading.Delete(g.name)
	config := g.lake.config
	turns, _ := g.lake.turns.LoadOrStore(g.side, consumer.NewTurns())
	err := consumer.Run(ctx, consumer.Group{
		Cluster: g.lake.cluster, Name: g.name, Topics: topics, Partitions: g.lake.identity.Partitions, Node: config.Node, Logger: config.Logger, Turns: turns.(consumer.Turns),
	}, handler)
	// This node is about to join again in another role. Keeping its place saves the others a rebalance.
	if errors.Is(context.Cause(ctx), roster.ErrMoved) {
		return err
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	g.leave(leaving)
	return err
}

// leave gives up this node's lasting membership. If that fails, Kafka ends it after the session timeout.
func (g Group) leave(ctx context.Context) {
	_, _ = g.lake.cluster.Admin.LeaveGroup(ctx, kadm.LeaveGroup(g.name).InstanceIDs(g.lake.config.Node))
}

// Empty removes every node from the group, without waiting for each to hear that the group is to stop.
func (g Group) Empty(ctx context.Context) {
	groups, _ := g.lake.cluster.Admin.DescribeGroups(ctx, g.name)
	var nodes []string
	for _, member := range groups[g.name].Members {
		if member.InstanceID != nil {
			nodes = append(nodes, *member.InstanceID)
		}
	}
	if len(nodes) > 0 {
		_, _ = g.lake.cluster.Admin.LeaveGroup(ctx, kadm.LeaveGroup(g.name).InstanceIDs(nodes...))
	}
}

// Rewound reports whether somebody else has set the group's offsets back from stored.
func (g Group) Rewound(ctx context.Context, stored map[string][]int64) (bool, error) {
	committed, err := g.lake.cluster.Admin.FetchOffsets(ctx, g.name)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return false, nil
	}
	if err == nil {
		err = committed.Error()
	}
	if err != nil {
		return false, fmt.Errorf("read the offsets of group %s: %w", g.name, kafka.Explain(err))
	}
	for topic, offsets := range stored {
		for partition, next := range offsets {
			if found, ok := committed.Lookup(topic, int32(partition)); ok && found.Metadata != consumer.Mark && found.At >= 0 && found.At < next {
				return true, nil
			}
		}
	}
	return false, nil
}

// Delete removes the group and its offsets from Kafka.
func (g Group) Delete(ctx context.Context) error {
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		g.Empty(ctx)
		_, err := g.lake.cluster.Admin.DeleteGroup(ctx, g.name)
		if err == nil || errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		if !errors.Is(err, kerr.NonEmptyGroup) || pause > 2*time.Second || !clock.Sleep(ctx, pause) {
			return fmt.Errorf("delete group %s: %w", g.name, kafka.Explain(err))
		}
	}
}
