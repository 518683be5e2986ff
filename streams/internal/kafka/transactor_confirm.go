package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Confirm fails if a later transactor has this one's id. No transaction may be open.
// It finds out by writing to topic and aborting, which a committed reader never sees.
func (t *Transactor) Confirm(ctx context.Context, topic string) error {
	if err := t.Produce(ctx, &kgo.Record{Topic: topic, Key: []byte("confirm"), Value: []byte("{}")}); err != nil {
		return err
	}
	if _, err := t.Flush(ctx); err != nil {
		return err
	}
	if err := t.client.EndTransaction(ctx, kgo.TryAbort); err != nil {
		return fmt.Errorf("end a Kafka transaction: %w", err)
	}
	t.open = false
	return nil
}
