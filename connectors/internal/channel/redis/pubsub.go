package redis

import (
	"context"
	"strings"

	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/connectors/internal/channel"
	"github.com/data-sponge/datasponge/connectors/internal/clock"
)

// subscribe reads on while the inbox is busy, so that the next batch has all that came meanwhile.
func (c *client) subscribe(ctx context.Context, inbox channel.Inbox) error {
	subscription := c.redis.Subscribe(ctx)
	defer subscription.Close()
	start := subscription.Subscribe
	if strings.ContainsAny(c.channel, "*?[") {
		start = subscription.PSubscribe
	}
	err := start(ctx, c.channel)
	if err == nil {
		_, err = subscription.ReceiveTimeout(ctx, answerTimeout)
	}
	if err != nil {
		return c.explain("subscribe to "+c.channel, err)
	}
	inbox.Ready()

	group, running := errgroup.WithContext(ctx)
	context.AfterFunc(running, func() { subscription.Close() })
	arrivals := make(chan *goredis.Message, batchSize-1)
	group.Go(func() error { return c.explain("ping", ping(running, subscription)) })
	group.Go(func() error {
		defer close(arrivals)
		return c.explain("listen to "+c.channel, listen(running, subscription, arrivals))
	})
	// What has arrived is taken even once the connection is lost, since nothing will send it again.
	group.Go(func() error { return c.takeArrivals(ctx, inbox, arrivals) })
	return group.Wait()
}

func ping(ctx context.Context, subscription *goredis.PubSub) error {
	for {
		if !clock.Sleep(ctx, probeInterval) {
			return ctx.Err()
		}
		if err := subscription.Ping(ctx); err != nil {
			return err
		}
	}
}

func listen(ctx context.Context, subscription *goredis.PubSub, arrivals chan<- *goredis.Message) error {
	for {
		reply, err := subscription.ReceiveTimeout(ctx, probeInterval+answerTimeout)
		if err != nil {
			return err
		}
		if message, is := reply.(*goredis.Message); is {
			select {
			case arrivals <- message:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (c *client) takeArrivals(ctx context.Context, inbox channel.Inbox, arrivals <-chan *goredis.Message) error {
	for first := range arrivals {
		messages := c.decode(first.Channel, "", []byte(first.Payload))
		for range len(arrivals) {
			next := <-arrivals
			messages = append(messages, c.decode(next.Channel, "", []byte(next.Payload))...)
		}
		if err := inbox.Take(ctx, messages, ""); err != nil {
			return err
		}
	}
	return nil
}
