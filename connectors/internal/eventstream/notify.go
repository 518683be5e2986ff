package eventstream

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/data-sponge/datasponge/connectors/internal/clock"
	"github.com/data-sponge/datasponge/connectors/internal/cloudevent"
	"github.com/data-sponge/datasponge/streams"
)

// waitingHappenings is how many a node keeps while Kafka does not take them.
const waitingHappenings = 1000

// Notify has this node's happenings put into their stream, once that exists. They are sent by the function that it returns.
func (s *Streams) Notify() (run func(context.Context)) {
	waiting := make(chan cloudevent.Event, waitingHappenings)
	s.lake.Notifications(func(happening streams.Happening) {
		if !s.Has(Notifications) {
			return
		}
		event := cloudevent.Event{
			ID: uuid.NewString(), Source: "/datasponge", Type: "datasponge." + happening.Type, Subject: happening.Subject,
			Time: time.Now().UTC().Format(time.RFC3339Nano), DataContentType: "application/json",
		}
		data, _ := json.Marshal(happening.Data) // plain data always encodes
		event.SetData(data)
		select {
		case waiting <- event:
		default:
			s.lake.Logger().Warn("too many notifications are waiting, so one is dropped", "type", event.Type, "subject", event.Subject)
		}
	})
	return func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-waiting:
				var batch Batch
				batch.Add(&event)
				for s.Has(Notifications) && s.Accept(ctx, Notifications, &batch) != nil && clock.Sleep(ctx, time.Second) {
					s.lake.Logger().Debug("a notification waits for Kafka", "type", event.Type)
				}
			}
		}
	}
}
