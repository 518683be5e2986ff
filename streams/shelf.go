package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// Kafka frees the disk of trimmed records only once their segment has closed.
var keepShelves = kafka.Compaction{Off: true, Segment: time.Hour}

// A Shelf keeps what a table was made from, where every node finds it. It is one partition of a topic
// that is neither compacted nor archived.
type Shelf struct {
	lake         *Lake
	topic        string
	number, many int32
}

// A ShelfSpan is the offsets from From up to, but not including, To, in one life of a shelf.
type ShelfSpan struct {
	Epoch string `json:"epoch"`
	From  int64  `json:"from"`
	To    int64  `json:"to"`
}

// Shelves returns so many shelves of a table. Their topic is made by the first Put.
func (l *Lake) Shelves(source, table string, many int32) []Shelf {
	shelves := make([]Shelf, many)
	for number := range many {
		shelves[number] = Shelf{l, l.names.Shelves(source, table), number, many}
	}
	return shelves
}

// DropShelves deletes the shelves of a table, or of all a source's tables if table is empty.
func (l *Lake) DropShelves(ctx context.Context, source, table string) error {
	topics, err := l.cluster.Find(ctx, func(name string) bool {
		return name == l.names.Shelves(source, table) || table == "" && l.names.IsShelvesOf(source, name)
	})
	for name := range topics {
		if err := l.cluster.Delete(ctx, name); err != nil {
			return fmt.Errorf("delete topic %s: %w", name, err)
		}
		l.cluster.Forget(name)
	}
	return err
}

func (s Shelf) ensure(ctx context.Context) (kafka.Topic, error) {
	topic, err := s.lake.cluster.Ensure(ctx, s.topic, s.many, keepShelves)
	if err != nil {
		return topic, err
	}
	if last, known := s.lake.shelfEpochs.Swap(s.topic, topic.Epoch); known && last != topic.Epoch {
		s.lake.cluster.Forget(s.topic)
	}
	return topic, nil
}

// Put returns a record's place once Kafka has it.
func (s Shelf) Put(ctx context.Context, key, value []byte) (ShelfSpan, error) {
	topic, err := s.ensure(ctx)
	if err != nil {
		return ShelfSpan{}, err
	}
	record := &kgo.Record{Topic: s.topic, Partition: s.number, Key: key, Value: value}
	if err := s.lake.cluster.Append(ctx, record); err != nil {
		return ShelfSpan{}, err
	}
	return ShelfSpan{topic.Epoch, record.Offset, record.Offset + 1}, nil
}

// Span returns all that the shelf holds. It is zero if there is no topic.
func (s Shelf) Span(ctx context.Context) (ShelfSpan, error) {
	topic, err := s.lake.cluster.Topic(ctx, s.topic, "")
	if errors.Is(err, ErrNoTopic) || err == nil && topic.Partitions() <= int(s.number) {
		return ShelfSpan{}, nil
	} else if err != nil {
		return ShelfSpan{}, err
	}
	starts, err := s.lake.cluster.Starts(ctx, s.topic)
	if err != nil {
		return ShelfSpan{}, err
	}
	ends, err := s.lake.cluster.Ends(ctx, s.topic)
	if err != nil {
		return ShelfSpan{}, err
	}
	return ShelfSpan{topic.Epoch, starts[s.number], ends[s.number]}, nil
}

// Read visits the records of a span, which may include other writers'.
func (s Shelf) Read(ctx context.Context, span ShelfSpan, visit func(key, value []byte) error) error {
	if span.From >= span.To {
		return nil
	}
	topic, err := s.lake.cluster.Topic(ctx, s.topic, span.Epoch)
	if err != nil {
		return err
	}
	return s.lake.cluster.Read(ctx, topic, s.number, span.From, span.To, func(record *kgo.Record) error { return visit(record.Key, record.Value) })
}

// Trim removes the records before a span.
func (s Shelf) Trim(ctx context.Context, keep ShelfSpan) error {
	if _, err := s.lake.cluster.Topic(ctx, s.topic, keep.Epoch); err != nil {
		return err
	}
	before := make([]int64, s.number+1)
	before[s.number] = keep.From
	return s.lake.cluster.Trim(ctx, s.topic, before)
}

// Open makes the shelf's topic unless it exists, and returns all that it holds.
func (s Shelf) Open(ctx context.Context) (ShelfSpan, error) {
	if _, err := s.ensure(ctx); err != nil {
		return ShelfSpan{}, err
	}
	return s.Span(ctx)
}

// Append is Put for several values. It looks for the topic only at first and after a failure, and so gives no epoch.
func (s Shelf) Append(ctx context.Context, key []byte, values [][]byte) (end int64, err error) {
	if _, known := s.lake.shelfEpochs.Load(s.topic); !known {
		if _, err := s.ensure(ctx); err != nil {
			return 0, err
		}
	}
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: s.topic, Partition: s.number, Key: key, Value: value}
	}
	if err := s.lake.cluster.Append(ctx, records...); err != nil {
		s.lake.shelfEpochs.Delete(s.topic)
		return 0, err
	}
	return records[len(records)-1].Offset + 1, nil
}

// Follow visits the records from an offset on, as they come, until ctx ends or something fails.
func (s Shelf) Follow(ctx context.Context, from int64, visit func([]Record) error) error {
	client, err := s.lake.cluster.NewClient(kgo.FetchMaxWait(time.Second), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.topic: {s.number: kgo.NewOffset().At(from)}}))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return errors.Join(ctx.Err(), kafka.Explain(err))
		}
		var records []Record
		fetches.EachRecord(func(r *kgo.Record) {
			records = append(records, Record{Topic: s.topic, Offset: r.Offset, Key: r.Key, Value: r.Value})
		})
		if err := visit(records); err != nil {
			return err
		}
	}
}
