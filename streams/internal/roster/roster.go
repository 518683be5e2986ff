// Package roster says which node owns each job.
//
// The nodes are the members of one Kafka consumer group. Kafka decides who is in it, and each
// rebalance gives every member the same list of names. A job belongs to the name that hashes highest
// with it, so only the jobs of a node that comes or goes ever move, and a node that comes back gets
// the jobs for which its disk has caches.
//
// Owning a job only keeps nodes out of each other's way. A node that was frozen goes on for a moment
// as if nothing had happened, so whatever a job writes has a fence of its own.
package roster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

const (
	// SessionTimeout is how long Kafka waits for a silent node.
	SessionTimeout = 10 * time.Second
	// heartbeatPace bounds how long the others take to hear that a node has left.
	heartbeatPace = 500 * time.Millisecond
	// asideTime is how long a node that cannot work stays out.
	asideTime = 30 * time.Second
)

// Config says which group to join, and as whom.
type Config struct {
	Cluster *kafka.Cluster
	Group   string
	// Topic is any that exists. A consumer group must name one, and none of it is read.
	Topic  string
	Node   string
	Logger *slog.Logger
	// Changed is fired whenever the members change.
	Changed *kafka.Signal
}

// A Roster is one node's place among the others.
type Roster struct {
	Config
	start sync.Once
	// running ends at Leave.
	running context.Context
	leave   context.CancelFunc
	left    chan struct{}
	aside   chan error
	moved   kafka.Signal

	mu sync.Mutex
	// term is nil while this node is no member.
	term  *term
	fault error
	// tenure lasts through rebalances, until the node is no member.
	tenure    context.Context
	endTenure context.CancelFunc
	// jobs counts the calls of Play, by job.
	jobs map[Job]int
}

// A term lasts from one rebalance to the next.
type term struct {
	client     *kgo.Client
	member     string
	generation int32
	nodes      []string
}

// New returns a roster that has not joined yet.
func New(config Config) *Roster {
	r := &Roster{Config: config, left: make(chan struct{}), aside: make(chan error), jobs: map[Job]int{}, fault: errors.New("it is joining the lake's other nodes")}
	r.running, r.leave = context.WithCancel(context.Background())
	return r
}

// Join makes this node a member until Leave, in the background.
func (r *Roster) Join() {
	r.start.Do(func() {
		go func() {
			defer close(r.left)
			for r.belong(); r.stayAside(); {
				r.belong()
			}
		}()
	})
}

// Leave gives this node's jobs to the others, for good.
func (r *Roster) Leave() {
	r.leave()
	r.start.Do(func() { close(r.left) })
	<-r.left
}

// StepAside gives this node's jobs to the others for a while. The last node keeps them.
func (r *Roster) StepAside(cause error) {
	if now := r.current(); now != nil && len(now.nodes) > 1 {
		select {
		case r.aside <- cause:
		default:
		}
	}
}

// stayAside reports whether to join again. Nodes that step aside at once must not leave the lake with none.
func (r *Roster) stayAside() bool {
	for until := time.Now().Add(asideTime); clock.Sleep(r.running, 2*time.Second) && time.Now().Before(until); {
		if groups, err := r.Cluster.Admin.DescribeGroups(r.running, r.Group); err == nil && groups.Error() == nil && len(groups[r.Group].Members) == 0 {
			break
		}
	}
	return r.running.Err() == nil
}

// belong keeps the node in the group until it leaves or steps aside.
func (r *Roster) belong() {
	list := &listBalancer{}
	client, err := r.Cluster.NewClient(
		kgo.ConsumerGroup(r.Group), kgo.ConsumeTopics(r.Topic), kgo.Balancers(list), kgo.DisableAutoCommit(),
		// A killed node that comes back takes its own place at once, and no job moves.
		kgo.InstanceID(r.Node),
		kgo.SessionTimeout(SessionTimeout), kgo.RebalanceTimeout(SessionTimeout), kgo.HeartbeatInterval(heartbeatPace),
		// A connection that has gone silent must be replaced within the session.
		kgo.RequestTimeoutOverhead(SessionTimeout/3), kgo.DialTimeout(SessionTimeout/3), kgo.RetryTimeout(SessionTimeout),
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, _ map[string][]int32) {
			member, generation := client.GroupMetadata()
			r.enter(&term{client, member, generation, list.received()}, nil)
		}),
		kgo.WithHooks(lossHook{r}),
	)
	if err != nil {
		r.enter(nil, err)
		return
	}
	// Each error of the group waits in memory until it is polled.
	var draining sync.WaitGroup
	draining.Go(func() {
		for !client.PollFetches(context.Background()).IsClientClosed() {
		}
	})
	cause := errors.New("it is stopping")
	select {
	case <-r.running.Done():
	case why := <-r.aside:
		cause = fmt.Errorf("it gave its jobs to the other nodes, and tries again every %s: %w", asideTime, why)
	}
	replaced := errors.Is(r.Fault(), kerr.FencedInstanceID)
	client.Close()
	draining.Wait()
	r.enter(nil, cause)
	if !replaced {
		// If this fails, Kafka drops the node after the session timeout.
		leaving, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = r.Cluster.Admin.LeaveGroup(leaving, kadm.LeaveGroup(r.Group).InstanceIDs(r.Node))
	}
}

type lossHook struct{ *Roster }

func (h lossHook) OnGroupManageError(err error) {
	if errors.Is(err, kerr.FencedInstanceID) {
		err = fmt.Errorf("another node has joined under the same name; give each its own --node and --data, and restart this one (%w)", err)
	} else {
		err = fmt.Errorf("it is not in Kafka's group %s, and joins again by itself: %w", h.Group, err)
	}
	h.enter(nil, err)
}

func (r *Roster) enter(next *term, fault error) {
	r.mu.Lock()
	last := r.term
	r.term, r.fault = next, fault
	if last == nil && next != nil {
		r.tenure, r.endTenure = context.WithCancel(context.Background())
	} else if last != nil && next == nil {
		r.endTenure()
	}
	r.mu.Unlock()
	switch {
	case next != nil && (last == nil || !slices.Equal(last.nodes, next.nodes)):
		r.Logger.Info("sharing the lake's jobs", "node", r.Node, "nodes", strings.Join(next.nodes, ","))
	case next == nil && last != nil && r.running.Err() == nil:
		r.Logger.Warn("this node runs no jobs", "error", fault)
	}
	r.moved.Fire()
	r.Changed.Fire()
}

func (r *Roster) current() *term {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.term
}

// Fault says why this node is no member, or is nil.
func (r *Roster) Fault() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault
}

// Tenure returns a context that ends when this node is no longer a member, or else why it is none now.
func (r *Roster) Tenure() (context.Context, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tenure, r.fault
}

// Known returns the members as of this node's last rebalance, and none if it is not one itself.
func (r *Roster) Known() []string {
	if now := r.current(); now != nil {
		return now.nodes
	}
	return nil
}

// Confirm returns once Kafka has said that this node's list of members is the present one, and
// reports whether the job is its own by that list. Without it, a node that woke from a freeze would
// take its transactional ids again, and so fence the rightful owner.
func (r *Roster) Confirm(ctx context.Context, job Job) (bool, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		now := r.current()
		if now == nil || Owner(now.nodes, job) != r.Node {
			return false, ctx.Err()
		}
		if r.stands(ctx, now) {
			return true, nil
		}
		if !clock.Sleep(ctx, pause) {
			return false, ctx.Err()
		}
	}
}

func (r *Roster) stands(ctx context.Context, now *term) bool {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.InstanceID, request.Generation = r.Group, now.member, &r.Node, now.generation
	response, err := request.RequestWith(ctx, now.client)
	// While a rebalance gathers its members, nobody has a newer list.
	return err == nil && (response.ErrorCode == 0 || response.ErrorCode == kerr.RebalanceInProgress.Code)
}
