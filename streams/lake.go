package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
	"github.com/data-sponge/datasponge/streams/internal/roster"
	"github.com/data-sponge/datasponge/streams/internal/secret"
)

// ErrUnusable marks a failure to open a lake that trying again cannot mend.
var ErrUnusable = errors.New("this lake cannot be opened")

// ownTopics is the compaction of the lake's bookkeeping. The lag keeps recent checkpoints.
var ownTopics = kafka.Compaction{Lag: 10 * time.Minute, Tombstones: 30 * 24 * time.Hour, Segment: 10 * time.Minute}

// A Lake is one node's connection to a lake. It is safe for concurrent use.
type Lake struct {
	config   Config
	identity identity
	names    names.Namer
	cluster  *kafka.Cluster
	keyring  *secret.Keyring
	turns    sync.Map // consumer.Turns, by a group's side
	roster   *roster.Roster
	self     selfReport
	// reading has the names of the groups that this node is in, and localTurns a channel for each name given to Exclusively.
	reading, localTurns sync.Map
	// shelfEpochs has the epoch of each topic that a Shelf last wrote to.
	shelfEpochs sync.Map

	bookmarks lazy[keyedTopic]
	letters   lazy[Letters]
	notify    atomic.Pointer[func(Happening)]

	archive        *Archive
	opened         time.Time
	registry       *schemas.Registry
	registryServer http.Handler
	registryLog    *registryLog
	definitions    *keyedTopic
	control        *keyedTopic
	changed        kafka.Signal
	inspection     inspection
	// fault is what is wrong with the lake's own topics.
	fault atomic.Pointer[error]
	// editing makes each read, change and write of a definition one step.
	editing sync.Mutex
	editor  *kafka.Transactor

	// rotating is held by RotateKey.
	rotating sync.Mutex

	background context.Context
	stop       context.CancelFunc
	followers  sync.WaitGroup
	mu         sync.Mutex
	histories  map[string]*History
}

// Open joins the lake, and creates it if Kafka has none under this prefix.
func Open(ctx context.Context, config Config) (*Lake, error) {
	keyring, err := secret.NewKeyring(config.Key, config.OldKeys...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if err := config.Security.Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	cluster, err := kafka.Connect(config.Brokers, config.Security)
	if err != nil {
		return nil, fmt.Errorf("%w: Kafka's address: %w; give it as HOST:PORT", ErrUnusable, err)
	}
	config.Logger, config.Node = cmp.Or(config.Logger, slog.Default()), cmp.Or(config.Node, NewID())
	lake := &Lake{
		config: config, names: names.Namer{Prefix: config.Prefix}, cluster: cluster, keyring: keyring,
		opened: time.Now(), histories: map[string]*History{},
	}
	lake.roster = roster.New(roster.Config{
		Cluster: cluster, Group: lake.names.Nodes(), Topic: lake.names.Definitions(), Node: config.Node, Logger: config.Logger, Changed: &lake.changed,
	})
	lake.background, lake.stop = context.WithCancel(context.Background())
	if lake.archive, err = newArchive(lake); err == nil {
		err = lake.join(ctx)
	}
	if err != nil {
		lake.Close()
		if errors.Is(err, kafka.ErrRefused) || errors.Is(err, kafka.ErrDenied) {
			err = fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		return nil, err
	}
	lake.followers.Go(lake.guardOwnTopics)
	return lake, nil
}

func (l *Lake) join(ctx context.Context) (err error) {
	if err := l.cluster.Ping(ctx); err != nil {
		return err
	}
	if err := l.checkPrefix(ctx); err != nil {
		return err
	}
	if l.definitions, err = l.openKeyed(ctx, l.names.Definitions(), true); err != nil {
		return err
	}
	if l.control, err = l.openKeyed(ctx, l.names.Control(), false); err != nil {
		return err
	}
	if err := l.withdrawOldClaims(ctx); err != nil {
		return err
	}
	if err := l.identify(ctx); err != nil {
		return err
	}
	return l.openRegistry(ctx)
}

// Close leaves the lake, and stops following its topics.
func (l *Lake) Close() {
	l.Leave()
	l.stop()
	l.followers.Wait()
	l.cluster.Close()
}

// Logger returns the node's logger.
func (l *Lake) Logger() *slog.Logger { return l.config.Logger }

// Ping fails, with the cause and the cure, unless Kafka answers and the lake's own topics can be read.
func (l *Lake) Ping(ctx context.Context) error {
	err := l.cluster.Ping(ctx)
	if denied := kafka.Explain(l.Membership()); err == nil && errors.Is(denied, kafka.ErrDenied) {
		return fmt.Errorf("node %s runs no jobs: %w", l.Node(), denied)
	}
	if fault := l.fault.Load(); err == nil && fault != nil {
		return *fault
	}
	return err
}

// Changed returns a channel that closes when a definition, checkpoint, request or report next
// arrives. Take it before looking at them.
func (l *Lake) Changed() <-chan struct{} { return l.changed.Changed() }

// Await returns once holds reports true or fails. It asks again after each change to the lake.
func (l *Lake) Await(ctx context.Context, holds func() (bool, error)) error {
	for {
		changed := l.Changed()
		if done, err := holds(); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// follow runs a follower until ctx ends.
func (l *Lake) follow(ctx context.Context, topic string, mirror kafka.Mirror) *kafka.Follower {
	follower := l.cluster.NewFollower(topic, 0, mirror, &l.changed)
	l.followers.Go(func() {
		if err := follower.Run(ctx); err != nil {
			l.Logger().Error("cannot follow a topic", "topic", topic, "error", err)
		}
	})
	return follower
}

// NewKafkaClient returns a client of the lake's own cluster, with its login.
func (l *Lake) NewKafkaClient(options ...kgo.Opt) (*kgo.Client, error) {
	return l.cluster.NewClient(options...)
}
