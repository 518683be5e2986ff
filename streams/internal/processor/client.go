package processor

import (
	"context"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// fetchWait is how long a broker holds a fetch that finds nothing. A record ends the wait at once.
const fetchWait = 3 * time.Second

// farewellTime is what a group has for its last commit. Sarama's own closing would wait out each dead connection in turn.
const farewellTime = time.Second

// A longPollClient fetches on connections of their own. Sarama has one for each broker, and takes one
// request at a time on it, so a waiting fetch would hold up heartbeats, commits and stopping.
type longPollClient struct {
	sarama.Client
	fetching *sarama.Config
	cut      context.CancelFunc

	mu      sync.Mutex
	leaders map[string]*sarama.Broker
}

// connect returns a client whose fetches are cut short when ctx ends, and all else a moment later.
func connect(ctx context.Context, group Group) (*longPollClient, error) {
	config := settings(group.Node)
	config.Consumer.MaxWaitTime = fetchWait
	config.Consumer.Fetch.MaxBytes = 2 * config.Consumer.Fetch.Default
	// Sarama would leave a slow partition out of the next fetch, where it would have to sit out the wait.
	config.Consumer.MaxProcessingTime = time.Hour
	ctx, cut := context.WithCancel(ctx)
	lasting, cutAll := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(farewellTime, cutAll) })
	var client sarama.Client
	err := secure(lasting, config, group.Security)
	if err == nil {
		client, err = sarama.NewClient(group.Brokers, config)
	}
	if err != nil {
		cut()
		return nil, err
	}
	fetching := *config
	fetching.Net.Proxy.Dialer = fetchDialer{ctx, group.Security, group.Turns}
	return &longPollClient{Client: client, fetching: &fetching, cut: cut, leaders: map[string]*sarama.Broker{}}, nil
}

// LeaderAndEpoch is how a consumer finds the connection to fetch on.
func (c *longPollClient) LeaderAndEpoch(topic string, partition int32) (*sarama.Broker, int32, error) {
	shared, epoch, err := c.Client.LeaderAndEpoch(topic, partition)
	if err != nil {
		return nil, epoch, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.leaders[shared.Addr()]
	if own == nil {
		own = sarama.NewBroker(shared.Addr())
		c.leaders[shared.Addr()] = own
	}
	// This does nothing if it is open, and the next fetch reports a failure to dial.
	_ = own.Open(c.fetching)
	return own, epoch, nil
}

func (c *longPollClient) Close() error {
	c.cut()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, leader := range c.leaders {
		_ = leader.Close()
	}
	return c.Client.Close()
}
