package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
)

// maxPoints bounds the checkpoints that a restore writes for one source.
const maxPoints = 32

// Unsettled names the tables that no view could read at the point.
func (p Point) Unsettled() (names []string) {
	for name, table := range p.Tables {
		if !table.Consistent && !table.Dropped {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// RestorePoints returns the checkpoints to restore of a source, oldest first, or none if it has none up to until.
//
// The newest may lie within a scan or a transaction. So that views can load with no source at
// hand, earlier ones follow at which other tables were consistent, back to one at which all were.
// With stopThere, that one is the only one, if there is such.
func (c *Catalog) RestorePoints(ctx context.Context, source string, until time.Time, stopThere bool) ([]Point, error) {
	var points []Point
	settled := false
	err := c.Points(ctx, source, until, func(point Point) bool {
		unsettled := point.Unsettled()
		if len(points) > 0 && (len(point.Tables) == 0 || !sameLives(point, points[0])) {
			return true
		}
		offersNothing := func(later Point) bool {
			return !slices.ContainsFunc(later.Unsettled(), func(name string) bool { return point.Tables[name].Consistent })
		}
		if settled = len(unsettled) == 0; len(points) == 0 || !slices.ContainsFunc(points, offersNothing) {
			points = append(points, Point{point.Time, maps.Clone(point.Tables)})
		}
		return settled || len(points) == maxPoints
	})
	if slices.Reverse(points); stopThere && settled && len(points[0].Unsettled()) == 0 {
		points = points[:1]
	}
	return points, err
}

func sameLives(earlier, last Point) bool {
	for name, table := range earlier.Tables {
		if table.Life != last.Tables[name].Life {
			return false
		}
	}
	return true
}

// A Refill writes one table's archived records into a topic that has no other writer.
//
// The records always come in the same order, so the n-th of a partition gets offset n. A topic
// whose partition ends at 1000 thus has the first 1000, and a second run passes over those.
type Refill struct {
	Catalog       *Catalog
	Cluster       *kafka.Cluster
	Source, Table string
	Points        []Point
	// Into is the topic as it is now, with as many partitions as the archive has.
	Into checkpoint.Table
	// Progress is told of records as they are read.
	Progress func(records int64)
}

// Last returns the table at the last point.
func (r Refill) Last() Table { return r.Points[len(r.Points)-1].Tables[r.Table] }

func (r Refill) spans() []Span { return r.Catalog.Rows(r.Source, r.Table, r.Last()) }

// Files lists what the refill reads.
func (r Refill) Files() (files []File) {
	for _, span := range r.spans() {
		files = append(files, slices.Concat(span.batches...)...)
	}
	return files
}

// Run returns the table's new ends at each point.
func (r Refill) Run(ctx context.Context) ([][]int64, error) {
	client, err := r.Cluster.NewClient(kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.ProducerLinger(20*time.Millisecond),
		kgo.MaxBufferedRecords(20_000), kgo.RecordDeliveryTimeout(kafka.TransactionTimeout))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// Closing is the only way to abandon records that are in flight.
	defer context.AfterFunc(ctx, client.Close)()

	partitions := len(r.Into.Ends)
	ends := make([][]int64, len(r.Points))
	for i := range ends {
		ends[i] = make([]int64, partitions)
	}
	acknowledge, spans, counts := r.acknowledger(fail), r.spans(), make([]int64, partitions)
	cuts := make([][]int64, len(r.Points))
	for i, point := range r.Points {
		cuts[i] = point.Tables[r.Table].Ends
	}
	var read, buffered int64
	for number, span := range spans {
		err := r.Catalog.Read(ctx, span, func(found consumer.Record) error {
			record := &kgo.Record{Topic: r.Into.Topic, Key: found.Key, Value: found.Value, Partition: found.Partition}
			counts[record.Partition]++
			for i, cut := range cuts {
				if cut != nil && (number < len(spans)-1 || found.Offset < cut[found.Partition]) {
					ends[i][record.Partition] = counts[record.Partition]
				}
			}
			if counts[record.Partition] > r.Into.Ends[record.Partition] {
				client.Produce(ctx, record, acknowledge)
				buffered += int64(len(found.Value))
			}
			if read++; read%10_000 == 0 {
				r.Progress(10_000)
			}
			if buffered < partBytes {
				return context.Cause(ctx)
			}
			buffered = 0
			return client.Flush(ctx)
		})
		if err != nil {
			fail(err)
			break
		}
	}
	if err := client.Flush(ctx); err != nil {
		fail(err)
	}
	r.Progress(read % 10_000)
	return ends, context.Cause(ctx)
}

// acknowledger makes sure that each record gets the offset that the checkpoints will say.
func (r Refill) acknowledger(fail func(error)) func(*kgo.Record, error) {
	var mu sync.Mutex
	next := slices.Clone(r.Into.Ends)
	return func(record *kgo.Record, err error) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err != nil:
			fail(fmt.Errorf("write to Kafka topic %s: %w", record.Topic, err))
		case record.Offset != next[record.Partition]:
			fail(fmt.Errorf("%w: %s", ErrOtherWriter, record.Topic))
		}
		next[record.Partition]++
	}
}

// ErrOtherWriter means that a topic got records that the refill did not count, and must be made again.
var ErrOtherWriter = errors.New("something else wrote to a topic during the restore")
