package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// A Writer is the only producer of one source's ledger. It is not safe for concurrent use.
//
// After any error the outcome of the open transaction is unknown: close the writer, open
// another, and resume from the checkpoint that it finds.
type Writer struct {
	client      *kgo.Client
	stopClosing func() bool
	topic       string
	partitions  int
	partitioner kgo.TopicPartitioner
	last        Checkpoint
	open        bool
	onProduced  func(*kgo.Record, error)

	mu      sync.Mutex
	ends    map[string][]int64
	failure error
}

// NewWriter fences every earlier writer with this id, and then calls newest for the last checkpoint.
// The writer closes when ctx ends.
func NewWriter(ctx context.Context, cluster *kafka.Cluster, id, topic string, partitions int, newest func() (Checkpoint, error)) (*Writer, error) {
	client, err := cluster.NewClient(
		kgo.TransactionalID(id),
		kgo.TransactionTimeout(kafka.TransactionTimeout),
		kgo.RecordDeliveryTimeout(kafka.TransactionTimeout/3),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		// Commit flushes, so lingering only makes batches fuller.
		kgo.ProducerLinger(20*time.Millisecond),
		kgo.MaxBufferedRecords(50_000),
	)
	if err != nil {
		return nil, err
	}
	writer := &Writer{
		client: client, topic: topic, partitions: partitions, ends: map[string][]int64{},
		// With a nil hasher this is Kafka's own murmur2.
		partitioner: kgo.StickyKeyPartitioner(nil).ForTopic(topic),
		// Closing is the only way to abandon records that are in flight.
		stopClosing: context.AfterFunc(ctx, client.Close),
	}
	writer.onProduced = writer.produced
	if _, _, err = client.ProducerID(ctx); err != nil {
		err = fmt.Errorf("take Kafka's transactional id %s: %w", id, err)
	} else {
		writer.last, err = newest()
	}
	if err != nil {
		writer.Close()
		return nil, err
	}
	return writer, nil
}

// Last returns the last committed checkpoint. Callers must not change its tables.
func (w *Writer) Last() Checkpoint { return w.last }

// Append adds a record to the open transaction, and blocks while Kafka is behind.
// A nil value is a tombstone. The writer keeps key and value.
func (w *Writer) Append(ctx context.Context, topic string, key, value []byte) error {
	record := &kgo.Record{Topic: topic, Key: key, Value: value}
	// The lake's count, not the topic's: a key must never move, even if someone adds partitions.
	record.Partition = int32(w.partitioner.Partition(record, w.partitions))
	return w.produce(ctx, record)
}

func (w *Writer) produce(ctx context.Context, record *kgo.Record) error {
	if !w.open {
		if err := w.client.BeginTransaction(); err != nil {
			return fmt.Errorf("begin a Kafka transaction: %w", err)
		}
		w.open = true
	}
	w.client.Produce(ctx, record, w.onProduced)
	return nil
}

func (w *Writer) produced(record *kgo.Record, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		if w.failure == nil {
			w.failure = fmt.Errorf("write to Kafka topic %s: %w", record.Topic, err)
		}
		return
	}
	ends := w.ends[record.Topic]
	if ends == nil {
		ends = make([]int64, w.partitions)
		w.ends[record.Topic] = ends
	}
	ends[record.Partition] = max(ends[record.Partition], record.Offset+1)
}

// flush waits for the appended records, and returns how far they took each topic.
func (w *Writer) flush(ctx context.Context) (map[string][]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, kafka.TransactionTimeout/2)
	defer cancel()
	if err := w.client.Flush(ctx); err != nil {
		return nil, fmt.Errorf("wait for Kafka to take the records: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	ends := w.ends
	w.ends = map[string][]int64{}
	return ends, w.failure
}

// Commit ends the transaction with a checkpoint. next has the new Sequence and Position, and
// the tables that changed, which must include all that got records. Commit fills in the rest.
func (w *Writer) Commit(ctx context.Context, next Checkpoint) error {
	written, err := w.flush(ctx)
	if err != nil {
		return err
	}
	next.Number, next.Time = w.last.Number+1, time.Now().UTC()
	changed := make(map[string]Table, len(next.Tables))
	for name, table := range next.Tables {
		table.Number, table.Time, table.Ends = next.Number, next.Time, slices.Clone(table.Ends)
		for partition, end := range written[table.Topic] {
			table.Ends[partition] = max(table.Ends[partition], end)
		}
		delete(written, table.Topic)
		changed[name] = table
		if err := w.store(ctx, tableKeys+name, storedTable{format, table}); err != nil {
			return err
		}
	}
	if len(written) > 0 {
		return fmt.Errorf("the checkpoint leaves out topics that got records: %v", slices.Sorted(maps.Keys(written)))
	}
	head := storedHead{Format: format, Checkpoint: next, TableNumbers: next.Number * int64(len(changed))}
	for name, table := range w.last.Tables {
		if _, replaced := changed[name]; !replaced {
			head.TableNumbers += table.Number
		}
	}
	if err := w.store(ctx, headKey, head); err != nil {
		return err
	}
	if _, err := w.flush(ctx); err != nil {
		return err
	}
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("commit to Kafka: %w", err)
	}
	maps.Copy(w.last.Tables, changed)
	next.Tables = w.last.Tables
	w.last, w.open = next, false
	return nil
}

func (w *Writer) store(ctx context.Context, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.produce(ctx, &kgo.Record{Topic: w.topic, Key: []byte(key), Value: encoded})
}

// Close abandons the open transaction. The next writer, or Kafka's timeout, aborts it.
func (w *Writer) Close() {
	if w.stopClosing() {
		w.client.Close()
	}
}
