package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/roster"
)

// A Node is one of the servers that share a lake's work.
type Node struct {
	Name       string             `json:"name"`
	Host       string             `json:"host" doc:"Its address, as Kafka sees it"`
	Version    string             `json:"version,omitempty"`
	Jobs       []string           `json:"jobs" doc:"What it alone runs, such as source/shop or view/sales_v1"`
	Partitions map[string][]int32 `json:"partitions,omitempty" doc:"Those that it reads, by consumer group"`
	Troubles   map[string]string  `json:"troubles,omitempty" doc:"Why it cannot help with a job that another node runs, by job"`
	Warnings   []string           `json:"warnings,omitempty"`
}

// Node returns this node's name.
func (l *Lake) Node() string { return l.config.Node }

// Nodes asks Kafka which nodes are in the lake now. It leaves their Partitions out.
func (l *Lake) Nodes(ctx context.Context) ([]Node, error) {
	groups, err := l.cluster.Admin.DescribeGroups(ctx, l.roster.Group)
	if err == nil {
		err = groups.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("ask Kafka for the members of group %s: %w", l.roster.Group, kafka.Explain(err))
	}
	byName := map[string]Node{}
	for _, member := range groups[l.roster.Group].Members {
		if member.InstanceID != nil {
			byName[*member.InstanceID] = Node{Name: *member.InstanceID, Host: strings.TrimPrefix(member.ClientHost, "/"), Jobs: []string{}}
		}
	}
	names, nodes := slices.Sorted(maps.Keys(byName)), []Node{}
	for _, name := range names {
		nodes = append(nodes, byName[name])
		l.describeNode(&nodes[len(nodes)-1])
	}
	for _, job := range l.roster.Jobs() {
		if at := slices.Index(names, roster.Owner(names, job)); at >= 0 && job.Kind != guardKind {
			nodes[at].Jobs = append(nodes[at].Jobs, job.String())
		}
	}
	return nodes, nil
}

// guardKind is a job that goes with a source's, and is not listed beside it.
const guardKind = "guard"

// AddPartitions fills in what each node reads. A group that is rebalancing is left out.
func (l *Lake) AddPartitions(ctx context.Context, nodes []Node) {
	var names []string
	l.reading.Range(func(name, _ any) bool { names = append(names, name.(string)); return true })
	if len(names) == 0 {
		return
	}
	groups, _ := l.cluster.Admin.DescribeGroups(ctx, names...)
	for name, group := range groups {
		for _, member := range group.Members {
			at := slices.IndexFunc(nodes, func(node Node) bool { return member.InstanceID != nil && node.Name == *member.InstanceID })
			if partitions := claimsOf(member); at >= 0 && len(partitions) > 0 {
				if nodes[at].Partitions == nil {
					nodes[at].Partitions = map[string][]int32{}
				}
				nodes[at].Partitions[name] = partitions
			}
		}
	}
}

// claimsOf returns the partitions that a member has of its first topic, which it has of the others too.
func claimsOf(member kadm.DescribedGroupMember) []int32 {
	if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
		return slices.Sorted(slices.Values(assigned.Topics[0].Partitions))
	}
	return nil
}

// Membership says why this node has no share of the work, or is nil.
func (l *Lake) Membership() error { return l.roster.Fault() }

// Leave hands this node's jobs to the others. Call it once they have stopped.
func (l *Lake) Leave() {
	l.self.start.Do(func() {})
	if l.roster.Leave(); l.self.stop != nil {
		l.self.stop()
	}
}

// StepAside gives this node's jobs to the others for a while, because of something that they may not suffer from.
// The last node keeps them.
func (l *Lake) StepAside(cause error) { l.roster.StepAside(cause) }

// Own runs work whenever the named job falls to this node, until ctx ends.
func (l *Lake) Own(ctx context.Context, job string, work func(context.Context)) {
	l.enlist()
	l.roster.Play(ctx, roster.Job{Kind: job, Name: job}, func(ctx context.Context, role roster.Role) {
		if role == roster.Owning {
			work(ctx)
		}
	})
}
