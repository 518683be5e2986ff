// Package runner runs a Go processor on Kafka.
//
// Goka delivers each partition's records. What follows from a batch of them commits in one Kafka
// transaction: the messages to other partitions, the changes to the group table, the output rows,
// and a mark with the offsets that were read. If we crash while record 41 is being counted, the
// transaction aborts, the mark still says 41, and no count has it.
//
// A coordinator follows the marks, and writes ordinary checkpoints for the output table. To a view,
// a processor is one more source.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/graph"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
	"github.com/data-sponge/datasponge/streams/internal/processor"
)

// OutputTable is the name of a processor's output in its checkpoints.
const OutputTable = "output"

// A Lake is what a processor needs of the lake.
type Lake interface {
	Changed() <-chan struct{}
	Logger() *slog.Logger
	Registry() *schemas.Registry
	NewWriter(ctx context.Context, source string) (*checkpoint.Writer, error)
	Undecodable(epoch string, record processor.Record, cause error) error
}

// A History has one source's checkpoints.
type History interface {
	Sync(context.Context) error
	Find(tables []string, accept func(checkpoint.Checkpoint) bool) (checkpoint.Checkpoint, bool)
}

// A Group is the processor's Goka group.
type Group interface {
	Run(ctx context.Context, topics []string, handler processor.Handler) error
	Rewound(ctx context.Context, stored map[string][]int64) (bool, error)
}

// A Task says which processor to run, and whom to tell.
type Task struct {
	Processor *graph.Processor
	// Label is stored with the state, and another one starts a rebuild.
	Label string
	// Dir is a folder for this version alone. It holds only caches.
	Dir string
	// Unanswered returns the newest request to catch up, and whether it needs an answer.
	Unanswered func() (ticket int64, unanswered bool)
	// Report is given the ticket that it answers, or 0.
	Report func(ticket int64, state State)
}

// A State is how far a processor is.
type State struct {
	// Loaded is true once it has worked through all that its tables had when it began.
	// Rebuild is true if readers had rows before that.
	Loaded, Rebuild bool
	Progress        float64
	// Fault is what is wrong with one row or key. The processor goes on, and its output is not consistent.
	Fault string
	// CurrentAt is a time at which it had read all that the ledger had.
	CurrentAt time.Time
	Tables    []TableRead
}

// A TableRead has the next offset for each partition of a table.
type TableRead struct {
	Source, Table string
	Offsets       []int64
}

// A Runner is a task on a lake.
type Runner struct {
	Task
	Lake    Lake
	Cluster *kafka.Cluster
	Names   names.Processor
	Group   Group
	// History fails for a source that the lake lacks.
	History    func(source string) (History, error)
	Partitions int
	Keep       kafka.Compaction
}

// errReplan ends a run whose tables or topics are no longer as it found them.
var errReplan = errors.New("plan again")

// Run keeps the processor's output current until ctx ends or something fails.
func (r *Runner) Run(ctx context.Context) error {
	for refilled := false; ; {
		switch err := r.runOnce(ctx); {
		case errors.Is(err, graph.ErrDamaged) && !refilled:
			r.Lake.Logger().Warn("filling a processor's local state again", "processor", r.Names.Source, "because", err)
			refilled = true
		case !errors.Is(err, errReplan):
			return err
		}
	}
}

// A run is one generation at work, on tables of one shape.
type run struct {
	*Runner
	*plan
	generation
	checkpoints *checkpoint.Writer
	output      *schemas.Codec
	producers   []*kafka.Transactor
	marks       *marks
	// background has what must end before the run has.
	background sync.WaitGroup
}

func (r *Runner) runOnce(ctx context.Context) (err error) {
	current := &run{Runner: r}
	defer current.background.Wait()
	// This closes the producers too.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if current.plan, err = r.plan(ctx); err != nil {
		return err
	}
	if err := current.fence(ctx); err != nil {
		return err
	}
	if err := current.prepare(ctx); err != nil {
		return err
	}
	disk, err := openDisk(r.Dir, current.ID, r.Lake.Logger())
	if err != nil {
		return err
	}
	defer func() { err = disk.close(err) }()

	workers, ctx := errgroup.WithContext(ctx)
	feed := make(handler, r.Partitions)
	for number := range feed {
		feed[number] = newWorker(current, number, graph.NewStore(disk.db, number))
		workers.Go(func() error { return feed[number].work(ctx) })
	}
	workers.Go(func() error { return r.Group.Run(ctx, append(current.inputTopics(), current.topic(loopTopic)), feed) })
	workers.Go(func() error { return newCoordinator(current).coordinate(ctx) })
	workers.Go(func() error { return disk.watch(ctx) })
	return workers.Wait()
}

// fence ends every earlier owner's work, so that what we read next is final.
func (r *run) fence(ctx context.Context) error {
	var fencing errgroup.Group
	r.producers = make([]*kafka.Transactor, r.Partitions)
	for number := range r.producers {
		fencing.Go(func() (err error) {
			r.producers[number], err = r.Cluster.NewTransactor(ctx, r.Names.Transaction(number), r.Partitions)
			return err
		})
	}
	fencing.Go(func() (err error) {
		r.checkpoints, err = r.Lake.NewWriter(ctx, r.Names.Source)
		return err
	})
	return fencing.Wait()
}

// A handler passes the group's records to the worker of their partition.
type handler []*worker

func (h handler) Begin(_ context.Context, release func(topic string, partition int32, next int64)) (map[string][]int64, error) {
	offsets := map[string][]int64{}
	for _, w := range h {
		w.release.Store(&release)
		committed := w.marks.of(w.number)
		for _, topic := range append(w.inputTopics(), w.topic(loopTopic)) {
			offsets[topic] = append(offsets[topic], committed.Read[topic])
		}
	}
	return offsets, nil
}

func (h handler) Record(ctx context.Context, record processor.Record) error {
	w := h[record.Partition]
	select {
	case w.records <- record:
	case <-w.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}
