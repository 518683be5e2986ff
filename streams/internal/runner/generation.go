package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/format"
	"github.com/data-sponge/datasponge/streams/internal/kafka"
	"github.com/data-sponge/datasponge/streams/internal/names"
)

// formats upgrade a generation. Its format is also that of its marks, loop, group table and local cache,
// so a step that cannot carry those over clears Built, which starts a rebuild.
var formats = format.Steps{}

// The topics of one generation.
const (
	loopTopic   = "loop"
	tableTopic  = "table"
	outputTopic = "output"
	marksTopic  = "marks"
)

// A generation is one life of a processor's topics, from a first load or a rebuild on.
// It is stored as the position in the processor's checkpoints.
type generation struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Built is a digest of all that the state was built from.
	Built   string            `json:"built"`
	Epochs  map[string]string `json:"epochs"`
	Started time.Time         `json:"started"`
	Loaded  bool              `json:"loaded,omitempty"`
	Rebuild bool              `json:"rebuild,omitempty"`
}

func (r *run) topic(role string) string { return r.Names.Topic(r.ID, role) }

func (r *run) digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %s", r.Label, r.program.Shape())
	for _, in := range r.inputs {
		fmt.Fprintf(sum, " %s", in.planned.Epoch)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func (r *run) register(ctx context.Context) (err error) {
	shape := r.program.Output()
	shape.Source, shape.Schema, shape.Name = "views", "views", r.Names.Source
	r.output, _, err = r.Lake.Registry().Register(ctx, r.Names.Subject(), shape)
	return err
}

// prepare fences the last coordinator, finds the generation and its marks, and starts a new one if the stored one cannot go on.
func (r *run) prepare(ctx context.Context) (err error) {
	if err := r.Confirm(ctx); err != nil {
		return err
	}
	if r.checkpoints, err = r.Lake.NewWriter(ctx, r.Names.Source); err != nil {
		return err
	}
	if err := r.register(ctx); err != nil {
		return err
	}
	reason := "it is new"
	if position := r.checkpoints.Last().Position; position != "" {
		if err := formats.Read("its state", []byte(position), &r.generation); err != nil {
			return err
		}
		if reason, err = r.resume(ctx); err != nil {
			return err
		}
	}
	if reason != "" {
		r.Lake.Logger().Info("starting a processor afresh", "processor", r.Names.Source, "because", reason)
		if err := r.begin(ctx); err != nil {
			return err
		}
	}
	return Sweep(ctx, r.Cluster, r.Names, slices.Collect(maps.Keys(r.Epochs)), r.Confirm)
}

// resume reads the marks, and returns why they cannot be gone on from, or "" if they can.
func (r *run) resume(ctx context.Context) (string, error) {
	if r.Built != r.digest() {
		return "a rebuild was asked for, or one of its types, columns or input topics has changed", nil
	}
	if whole, err := r.topicsAreWhole(ctx); err != nil || !whole {
		return "one of its topics was deleted", err
	}
	if err := r.followMarks(ctx); err != nil {
		return "", err
	}
	committed, read := r.marks.all(), map[string][]int64{}
	for _, in := range r.inputs {
		topic := in.planned.Topic
		ends, err := r.Cluster.Ends(ctx, topic)
		if err != nil {
			return "", err
		}
		for number, mark := range committed {
			switch read[topic] = append(read[topic], mark.Read[topic]); {
			case mark.Read[topic] > ends[number]:
				return "the ledger has lost records that it had read", nil
			case mark.Read[topic] < in.planned.Ends[number] && time.Since(cmp.Or(mark.Time, r.Started)) >= r.Keep.Tombstones:
				return "it was away for longer than tombstones are kept", nil
			}
		}
	}
	if rewound, err := r.Group.Rewound(ctx, read); err != nil || rewound {
		return "its consumer group was rewound", err
	}
	return "", nil
}

func (r *run) lastMarked(committed []mark) time.Time {
	last := r.Started
	for _, mark := range committed {
		if mark.Time.After(last) {
			last = mark.Time
		}
	}
	return last
}

func (r *run) topicsAreWhole(ctx context.Context) (bool, error) {
	found, err := r.Cluster.Describe(ctx, slices.Collect(maps.Keys(r.Epochs))...)
	return maps.EqualFunc(r.Epochs, found, func(epoch string, topic kafka.Topic) bool { return epoch == topic.Epoch }), err
}

// begin makes a generation's topics, and then the checkpoint that points at them.
func (r *run) begin(ctx context.Context) error {
	r.generation = generation{
		Format: formats.Current(), ID: strings.ToLower(rand.Text()[:8]), Built: r.digest(), Epochs: map[string]string{},
		Started: time.Now().UTC(), Rebuild: r.Loaded || r.Rebuild,
	}
	// Only the last value of a state or a mark is ever needed.
	latest := kafka.Compaction{Tombstones: r.Keep.Tombstones, Segment: time.Hour}
	for role, keep := range map[string]kafka.Compaction{loopTopic: {Off: true, Segment: time.Hour}, tableTopic: latest, marksTopic: latest, outputTopic: r.Keep} {
		partitions := r.Partitions
		if role == marksTopic {
			partitions = 1
		}
		topic, err := r.Cluster.Ensure(ctx, r.topic(role), int32(partitions), keep)
		if err != nil {
			return err
		}
		r.Epochs[topic.Name] = topic.Epoch
	}
	if err := r.publish(ctx, make([]int64, r.Partitions), false); err != nil {
		return err
	}
	return r.followMarks(ctx)
}

// publish writes a checkpoint for the output table, unless the last one says the same.
func (r *run) publish(ctx context.Context, ends []int64, consistent bool) error {
	position, err := json.Marshal(r.generation)
	if err != nil {
		return err
	}
	last := r.checkpoints.Last()
	if table := last.Tables[OutputTable]; last.Position == string(position) && table.Consistent == consistent && slices.Equal(table.Ends, ends) {
		return nil
	}
	topic := r.topic(outputTopic)
	return r.checkpoints.Commit(ctx, checkpoint.Checkpoint{Position: string(position), Tables: map[string]checkpoint.Table{OutputTable: {
		Topic: topic, Epoch: r.Epochs[topic], KeySchema: r.output.KeyID(), ValueSchema: r.output.ValueID(), Ends: ends, Consistent: consistent,
	}}})
}

// Sweep deletes a processor's topics of every generation, but for those to keep. It asks confirm once it
// has listed them, or a node that woke from a freeze would delete its successor's.
func Sweep(ctx context.Context, cluster *kafka.Cluster, name names.Processor, keep []string, confirm func(context.Context) error) error {
	topics, err := cluster.Admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("list Kafka's topics: %w", err)
	}
	if err := confirm(ctx); err != nil {
		return err
	}
	for topic := range topics {
		if name.Owns(topic) && !slices.Contains(keep, topic) {
			if err := cluster.Delete(ctx, topic); err != nil {
				return fmt.Errorf("delete topic %s: %w", topic, err)
			}
		}
	}
	return nil
}
