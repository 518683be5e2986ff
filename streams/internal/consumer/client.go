package consumer

import (
	"context"
	"time"

	"github.com/IBM/sarama"
)

// farewellTime is what a group has for its last commit. Sarama's own closing would wait out each dead connection in turn.
const farewellTime = time.Second

// connect returns a client whose connections are cut a moment after ctx ends.
func connect(ctx context.Context, group Group) (sarama.Client, error) {
	config := settings(group.Node)
	lasting, cut := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(farewellTime, cut) })
	if err := secure(lasting, config, group.Cluster.Security); err != nil {
		return nil, err
	}
	return sarama.NewClient(group.Cluster.Brokers, config)
}

func settings(node string) *sarama.Config {
	config := sarama.NewConfig()
	config.ClientID = "datasponge"
	config.Version = sarama.V3_1_0_0
	config.Net.DialTimeout = 5 * time.Second
	// This ends the wait on a connection that has gone silent. A join, which waits for the other members, must take less.
	config.Net.ReadTimeout, config.Net.WriteTimeout = 20*time.Second, 20*time.Second
	config.Metadata.Full = false
	// A broker that auto-creates would bring a deleted ledger topic back with the wrong settings.
	config.Metadata.AllowAutoTopicCreation = false
	config.Consumer.Return.Errors = true
	config.Consumer.Group.InstanceId = node
	config.Consumer.Group.Session.Timeout, config.Consumer.Group.Rebalance.Timeout = 10*time.Second, 12*time.Second
	// The others hear at their next heartbeat that a node has come or gone.
	config.Consumer.Group.Heartbeat.Interval = 2 * time.Second
	config.Consumer.Group.Rebalance.Retry.Backoff = 100 * time.Millisecond
	config.Consumer.Group.Rebalance.Retry.Max = 30
	return config
}
