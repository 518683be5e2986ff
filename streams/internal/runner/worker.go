package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/decode"
	"github.com/data-sponge/datasponge/streams/internal/graph"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

const (
	// A batch commits once it is full, once Kafka has no more records, or after gatherTime. The larger it is,
	// the fewer times a busy key's output is made. A node's partitions share sharedBatchBytes.
	sharedBatchBytes = 16 << 20
	leastBatchBytes  = 1 << 20
	mostBatchBytes   = 4 << 20
	gatherTime       = time.Second
)

// A worker is the one writer of a partition.
type worker struct {
	*run
	number    int
	store     *graph.Store
	partition *graph.Partition
	// topics and readers are in the order of the inputs.
	topics   []string
	readers  []*decode.Reader
	producer *kafka.Transactor
	release  func(topic string, partition int32, next int64)
	// begun is nudged by a batch's first record, and due when it need wait no longer.
	begun, due chan struct{}

	// mu is held while a record is taken or a batch commits. room is signalled after a commit.
	mu   sync.Mutex
	room *sync.Cond
	// open is true if a record has been taken since the last commit.
	open bool
	// failure is set once the partition's memory cannot be trusted, or its work has ended.
	failure error
	// mark is the one that the open batch will commit.
	mark       mark
	loop       string
	batchBytes int
}

func newWorker(r *run, number int, store *graph.Store, producer *kafka.Transactor, release func(string, int32, int64)) *worker {
	w := &worker{
		run: r, number: number, store: store, partition: graph.NewPartition(r.program, store, r.Partitions), topics: r.inputTopics(),
		mark: r.marks.of(number), loop: r.topic(loopTopic),
		producer: producer, release: release, batchBytes: min(max(sharedBatchBytes/r.Partitions, leastBatchBytes), mostBatchBytes),
	}
	for _, table := range r.program.Tables {
		w.readers = append(w.readers, decode.NewReader(r.Lake.Registry(), table.Columns))
	}
	read, sent := map[string]int64{}, make([]int64, r.Partitions)
	maps.Copy(read, w.mark.Read)
	copy(sent, w.mark.Sent)
	w.mark.Read, w.mark.Sent, w.room = read, sent, sync.NewCond(&w.mu)
	return w
}

// work must be called with mu held, so that no record is taken before the store is restored.
func (w *worker) work(ctx context.Context) (err error) {
	defer func() {
		w.failure = err
		w.store.Close()
		w.room.Broadcast()
		w.mu.Unlock()
	}()
	if err := w.restore(ctx); err != nil {
		return err
	}
	for {
		if w.mark.Settled == w.mark.Read[w.loop] {
			if err := w.gather(ctx); err != nil {
				return err
			}
		}
		if err := w.commit(ctx); err != nil {
			return err
		}
		w.open = false
	}
}

// gather lets records be taken until a commit is due.
func (w *worker) gather(ctx context.Context) error {
	w.begun, w.due = make(chan struct{}, 1), make(chan struct{}, 1)
	w.room.Broadcast()
	w.mu.Unlock()
	select {
	case <-w.begun:
		select {
		case <-w.due:
		case <-time.After(gatherTime):
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
	w.mu.Lock()
	return cmp.Or(w.failure, ctx.Err())
}

// offer takes a record, once there is room. A failure is for work to report.
func (w *worker) offer(ctx context.Context, record consumer.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.failure == nil && w.open && w.partition.Bytes() >= w.batchBytes {
		nudge(w.due)
		w.room.Wait()
	}
	if w.failure != nil {
		return
	}
	if !w.open {
		w.open = true
		nudge(w.begun)
	}
	if w.failure = w.take(ctx, record); w.failure != nil {
		nudge(w.due)
	}
}

// hurry has an open batch committed at once. A worker that is committing has none.
func (w *worker) hurry() {
	if w.mu.TryLock() {
		defer w.mu.Unlock()
		if w.open {
			nudge(w.due)
		}
	}
}

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (w *worker) take(ctx context.Context, record consumer.Record) error {
	if record.Offset < w.mark.Read[record.Topic] {
		return nil
	}
	w.mark.Read[record.Topic] = record.Offset + 1
	if record.Topic == w.loop {
		return w.partition.Receive(record.Value)
	}
	table := slices.Index(w.topics, record.Topic)
	codec, change, err := w.readers[table].Decode(ctx, record.Key, record.Value)
	if err != nil {
		return w.Lake.Undecodable(w.inputs[table].planned.Epoch, record, err)
	}
	return w.partition.Take(table, record.Key, change.After, func() string {
		key, _ := codec.DecodeKey(record.Key)
		return fmt.Sprintf("(%.200s)", bytes.Join(key, []byte(", ")))
	})
}

func (w *worker) commit(ctx context.Context) error {
	if err := w.checkInputs(ctx); err != nil {
		return err
	}
	effects, err := w.partition.Flush()
	if err != nil {
		return err
	}
	if err := w.produce(ctx, effects); err != nil {
		return err
	}
	ends, err := w.producer.Flush(ctx)
	if err != nil {
		return err
	}
	w.advance(effects, ends)
	encoded, err := json.Marshal(w.mark)
	if err != nil {
		return err
	}
	if err := w.producer.Produce(ctx, &kgo.Record{Topic: w.topic(marksTopic), Key: []byte(strconv.Itoa(w.number)), Value: encoded}); err != nil {
		return err
	}
	if err := w.producer.Commit(ctx); err != nil {
		return err
	}
	for topic, next := range w.mark.Read {
		w.release(topic, int32(w.number), next)
	}
	return w.stamp(w.mark.Table, w.mark.Time)
}

// checkInputs makes sure that the batch came from the tables that were planned for. After a
// column is dropped, say, its field would read as NULL.
func (w *worker) checkInputs(ctx context.Context) error {
	for _, in := range w.inputs {
		table, err := in.newest()
		if err == nil && w.mark.Read[table.Topic] > table.Ends[w.number] {
			if err = in.history.Sync(ctx); err == nil {
				_, err = in.newest()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) produce(ctx context.Context, effects graph.Effects) (err error) {
	send := func(topic string, partition int, key, value []byte) {
		if err == nil {
			err = w.producer.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: value})
		}
	}
	for to, parcels := range effects.Parcels {
		for _, parcel := range parcels {
			send(w.loop, to, nil, parcel)
		}
	}
	table, output, now := w.topic(tableTopic), w.topic(outputTopic), time.Now()
	for key, value := range w.store.Changed() {
		send(table, w.number, []byte(key), value)
	}
	for _, change := range effects.Output {
		key, value, err := w.encode(change, now)
		if err != nil {
			return err
		}
		send(output, w.number, key, value)
	}
	return err
}

// encode gives a record that the stage reads like any other. It needs no before, and for a delete only the tombstone.
func (w *worker) encode(change graph.Output, now time.Time) (key, value []byte, err error) {
	if key, err = w.output.AppendKey(nil, change.Row); err != nil || change.Removed {
		return key, nil, err
	}
	after, err := w.output.AppendImage(nil, change.Row)
	return key, w.output.AppendEnvelope(nil, 'u', nil, after, schemas.Origin{Connector: "go"}, now), err
}

func (w *worker) advance(effects graph.Effects, ends map[string][]int64) {
	for to, end := range ends[w.loop] {
		w.mark.Sent[to] = max(w.mark.Sent[to], end)
	}
	if written := ends[w.topic(tableTopic)]; written != nil {
		w.mark.Table = slices.Max(written)
	}
	if written := ends[w.topic(outputTopic)]; written != nil {
		w.mark.Output = slices.Max(written)
	}
	if !effects.Pending {
		w.mark.Settled = w.mark.Read[w.loop]
	}
	w.mark.Fault, w.mark.Time = effects.Fault, time.Now().UTC()
}
