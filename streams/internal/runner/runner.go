// Package runner runs a Go processor on Kafka.
//
// Goka delivers each partition's records. What follows from a batch of them commits in one Kafka
// transaction: the messages to other partitions, the changes to the group table, the output rows,
// and a mark with the offsets that were read. If we crash while record 41 is being counted, the
// transaction aborts, the mark still says 41, and no count has it.
//
// The nodes share the partitions. On one of them a coordinator follows the marks, and writes ordinary checkpoints
// for the output table. To a view, a processor is one more source.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/consumer"
	"github.com/data-sponge/datasponge/streams/internal/graph"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

// OutputTable is the name of a processor's output in its checkpoints.
const OutputTable = "output"

// A Lake is what a processor needs of the lake.
type Lake interface {
	Changed() <-chan struct{}
	Logger() *slog.Logger
	StepAside(cause error)
	Registry() *schemas.Registry
	NewWriter(ctx context.Context, source string) (*checkpoint.Writer, error)
	Undecodable(epoch string, record consumer.Record, cause error) error
}

// A History has one source's checkpoints.
type History interface {
	Sync(context.Context) error
	Newest() checkpoint.Checkpoint
	Find(tables []string, accept func(checkpoint.Checkpoint) bool) (checkpoint.Checkpoint, bool)
}

// A Group is the processor's Goka group.
type Group interface {
	Run(ctx context.Context, topics []string, handler consumer.Handler) error
	Rewound(ctx context.Context, stored map[string][]int64) (bool, error)
}

// A Task says which processor to run, and whom to tell.
type Task struct {
	Processor *graph.Processor
	// Label is stored with the state, and another one starts a rebuild.
	Label string
	// Dir is a folder for this version alone. It holds only caches.
	Dir string
	// Confirm fails unless the job is still this node's, and its definition the present one.
	Confirm func(context.Context) error
	// Unanswered returns the newest request to catch up, and whether it needs an answer.
	Unanswered func() (ticket int64, unanswered bool)
	// Report is given the ticket that it answers, or 0. A node without one only takes a share of the partitions.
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
	History func(source string) (History, error)
	// Own has the processor's own checkpoints.
	Own        History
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
		case errors.Is(err, errDiskFailed):
			r.Lake.StepAside(err)
			return err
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
	begin, oversee := current.prepare, func(ctx context.Context) error { return newCoordinator(current).coordinate(ctx) }
	if r.Report == nil {
		begin, oversee = current.follow, current.awaitReplan
	}
	if err := begin(ctx); err != nil {
		return err
	}
	disk, err := openDisk(vfs.Default, r.Dir, current.ID, r.Lake.Logger())
	if err != nil {
		return err
	}
	defer func() { err = disk.close(err) }()

	workers, ctx := errgroup.WithContext(ctx)
	share := &share{run: current, disk: disk, failed: make(chan error, r.Partitions)}
	workers.Go(func() error {
		defer share.End()
		return r.Group.Run(ctx, append(current.inputTopics(), current.topic(loopTopic)), share)
	})
	workers.Go(func() error { return share.watch(ctx) })
	workers.Go(func() error { return oversee(ctx) })
	workers.Go(func() error { return disk.watch(ctx) })
	return workers.Wait()
}
