package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// pingPatience is how long one broker has to answer before all are asked.
const pingPatience = 500 * time.Millisecond

// Ping fails unless a broker answers.
func (c *Cluster) Ping(ctx context.Context) error {
	err := Explain(c.pingAny(ctx))
	if errors.Is(err, ErrDenied) {
		return fmt.Errorf("cannot get into Kafka at %s: %w", strings.Join(c.Brokers, ","), err)
	} else if err != nil {
		return fmt.Errorf("no answer from Kafka at %s: %w; %s", strings.Join(c.Brokers, ","), err, c.Security.guess(err))
	}
	return nil
}

// pingAny does not wait for each broker in turn, as franz-go does: one that is frozen would make every node unready.
func (c *Cluster) pingAny(ctx context.Context) error {
	ctx, settle := context.WithCancelCause(ctx)
	defer settle(nil)
	go func() { settle(cmp.Or(c.client.Ping(ctx), errAnswered)) }()
	others := time.AfterFunc(pingPatience, func() {
		for _, broker := range c.client.DiscoveredBrokers() {
			go func() {
				request := kmsg.NewPtrMetadataRequest()
				request.Topics = []kmsg.MetadataRequestTopic{}
				if _, err := request.RequestWith(ctx, broker); err == nil {
					settle(errAnswered)
				}
			}()
		}
	})
	defer others.Stop()
	<-ctx.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, errAnswered) {
		return cause
	}
	return nil
}

var errAnswered = errors.New("a broker has answered")
