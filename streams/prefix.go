package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

// checkPrefix refuses a long prefix for a new lake. One that was made with it goes on working.
func (l *Lake) checkPrefix(ctx context.Context) error {
	if l.names.PrefixFits() {
		return nil
	}
	_, err := l.cluster.Topic(ctx, l.names.Definitions(), "")
	if errors.Is(err, kafka.ErrNoTopic) {
		return fmt.Errorf("%w: --prefix is too long for Kafka's names; use up to %d letters, digits and underscores", ErrUnusable, names.MaxPrefix)
	}
	return err
}
