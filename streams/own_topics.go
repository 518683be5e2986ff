package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/clock"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// Definitions and schemas are the two topics that nothing else in Kafka can bring back.
// A running node has all of both in memory, and writes them back. One that is starting refuses.

const guardPace = 2 * time.Second

// guardOwnTopics runs until the lake is closed. What it cannot mend, Ping reports.
func (l *Lake) guardOwnTopics() {
	epoch := l.definitions.follower.Epoch()
	for clock.Sleep(l.background, guardPace) {
		var fault error
		epoch, fault = l.guardDefinitions(l.background, epoch)
		if l.registryLog != nil {
			if _, err := l.registryLog.all(l.background); errors.Is(err, errNotWrittenBack) {
				fault = err
			}
		}
		fault = cmp.Or(fault, l.definitions.follower.Refusal(), l.control.follower.Refusal())
		l.fault.Store(&fault)
	}
}

// guardDefinitions returns the epoch of a topic that has them all.
func (l *Lake) guardDefinitions(ctx context.Context, epoch string) (string, error) {
	if _, err := l.cluster.Topic(ctx, l.definitions.name, epoch); !errors.Is(err, kafka.ErrNoTopic) {
		return epoch, nil
	}
	l.editing.Lock()
	defer l.editing.Unlock()
	records, err := l.definitions.records()
	if err != nil {
		return epoch, err
	}
	topic, err := l.writeBack(ctx, l.definitions.name, epoch, records)
	return cmp.Or(topic.Epoch, epoch), err
}

var errNotWrittenBack = errors.New("keep this server running, since it has the only copy, and let it create and write the topic")

// writeBack gives a topic that has lost its epoch those of the records whose keys it lacks, all or none.
func (l *Lake) writeBack(ctx context.Context, name, epoch string, records []*kgo.Record) (kafka.Topic, error) {
	topic, err := l.remake(ctx, name, epoch)
	if err == nil {
		err = l.writeMissing(ctx, topic, records)
	}
	if err != nil {
		return kafka.Topic{}, fmt.Errorf("topic %s was deleted, and cannot be filled again: %w; %w", name, err, errNotWrittenBack)
	}
	l.cluster.Forget(name)
	l.Logger().Warn("one of the lake's own topics was deleted, and has been filled again from memory", "topic", name)
	return topic, nil
}

// remake replaces an empty topic too: a broker that makes one for a passing client gives it a limited retention.
func (l *Lake) remake(ctx context.Context, name, epoch string) (kafka.Topic, error) {
	if found, err := l.cluster.Topic(ctx, name, ""); err == nil && found.Epoch != epoch {
		if ends, err := l.cluster.Ends(ctx, name); err == nil && ends[0] == 0 {
			if err := l.cluster.Delete(ctx, name); err != nil {
				return kafka.Topic{}, err
			}
		}
	}
	return l.cluster.Ensure(ctx, name, 1, ownTopics)
}

func (l *Lake) writeMissing(ctx context.Context, topic kafka.Topic, records []*kgo.Record) error {
	producer, err := l.cluster.NewTransactor(ctx, topic.Name, 1)
	if err != nil {
		return err
	}
	defer producer.Close()
	ends, err := l.cluster.Ends(ctx, topic.Name)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	if err := l.cluster.Read(ctx, topic, 0, 0, ends[0], func(record *kgo.Record) error { present[string(record.Key)] = true; return nil }); err != nil {
		return err
	}
	written := false
	for _, record := range records {
		if !present[string(record.Key)] {
			if err := producer.Produce(ctx, &kgo.Record{Topic: topic.Name, Key: record.Key, Value: record.Value}); err != nil {
				return err
			}
			written = true
		}
	}
	if !written {
		return nil
	}
	if err := producer.Commit(ctx); err != nil {
		return err
	}
	// The commit reaches the partition a moment later. Reading to the end waits for it.
	if ends, err = l.cluster.Ends(ctx, topic.Name); err != nil {
		return err
	}
	return l.cluster.Read(ctx, topic, 0, ends[0]-1, ends[0], func(*kgo.Record) error { return nil })
}

const lostTopicCure = "bring the topic back from a backup; or start under another --prefix, and run `datasponge restore` there if the lake has an archive, or else `datasponge apply`"

// refuseRemains keeps a new lake from being made over what is left of one.
func (l *Lake) refuseRemains(ctx context.Context) error {
	remains, err := l.cluster.Find(ctx, l.names.IsCheckpoints)
	if err != nil {
		return err
	}
	schemas, err := l.cluster.Ends(ctx, l.names.Schemas())
	if err != nil && !errors.Is(err, kafka.ErrNoTopic) {
		return err
	}
	if len(remains) == 0 && (err != nil || schemas[0] == 0) {
		return nil
	}
	// Another node may just have made the lake.
	if _, exists, err := NewStore[identity](l, "lake").Latest(ctx, "identity"); exists || err != nil {
		return err
	}
	return fmt.Errorf("%w: topic %s was deleted, and with it the sources and views of the ledger that is still there; %s", ErrUnusable, l.names.Definitions(), lostTopicCure)
}

// openRegistryLog keeps the registry from giving the ids in the ledger's records to other schemas.
func (l *Lake) openRegistryLog(ctx context.Context) error {
	lost := fmt.Errorf("%w: topic %s was deleted, and no record can be read without it; %s", ErrUnusable, l.names.Schemas(), lostTopicCure)
	topic, err := l.cluster.Topic(ctx, l.names.Schemas(), "")
	if errors.Is(err, kafka.ErrNoTopic) {
		return lost
	} else if err != nil {
		return err
	}
	l.registryLog = &registryLog{lake: l, turn: make(chan struct{}, 1), epoch: topic.Epoch, keys: map[string]bool{}}
	if records, err := l.registryLog.all(ctx); err != nil || len(records) > 0 {
		return err
	}
	for _, source := range l.Sources() {
		history := l.History(source)
		if err := history.Sync(ctx); err != nil {
			return err
		}
		if len(history.Newest().Tables) > 0 {
			// Another node may just have registered them.
			if records, err := l.registryLog.all(ctx); err != nil || len(records) > 0 {
				return err
			}
			return lost
		}
	}
	return nil
}
