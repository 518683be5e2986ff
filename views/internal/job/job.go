package job

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/data-sponge/datasponge/streams"
	"github.com/data-sponge/datasponge/views/internal/stage"
	"github.com/data-sponge/datasponge/views/internal/warehouse"
)

// A Job is all that keeping one version current takes.
type Job struct {
	Lake       *streams.Lake
	Warehouse  *warehouse.Warehouse
	Budget     *stage.Budget
	Metrics    *Metrics
	Alarm      *Alarm
	Definition Definition
	// Reporter is nil on a node that does not own the job.
	Reporter *streams.Reporter[Report]
}

// A label says what a version's private state was built from. It is stored with that state.
type label struct {
	Rebuilds int          `json:"rebuilds"`
	Inputs   []inputLabel `json:"inputs"`
	// Columns is the plan's InputFingerprint.
	Columns string    `json:"columns,omitempty"`
	Started time.Time `json:"started"`
	// Rebuild is true if readers had rows when this state was begun.
	Rebuild bool `json:"rebuild,omitempty"`
	// SeedBelow has offsets that the load must reach, since records before them may go straight into the copies.
	SeedBelow warehouse.Offsets `json:"seed_below,omitempty"`
}

type inputLabel struct {
	Topic     string `json:"topic"`
	Epoch     string `json:"epoch"`
	KeySchema int    `json:"key_schema"`
}

// A position is stored with each apply.
type position struct {
	CurrentAt time.Time `json:"current_at"`
}

// errReplan ends a run whose inputs or stored state are no longer as it found them.
var errReplan = errors.New("plan again")

// Run keeps the version current, or helps its owner to, until ctx ends or something fails.
func (j Job) Run(ctx context.Context) error {
	if j.Reporter == nil {
		return j.help(ctx)
	}
	forced := ""
	for restarts := 0; ; restarts++ {
		started := time.Now()
		err := j.runOnce(ctx, forced)
		if time.Since(started) > 10*time.Second {
			restarts = 0
		}
		switch {
		case errors.Is(err, errReplan):
			forced = ""
		// A processor's rebuild deletes the old output once checkpoints name the new one.
		case (errors.Is(err, warehouse.ErrStale) || errors.Is(err, streams.ErrNoTopic)) && restarts < 3:
			forced = ""
		case errors.Is(err, warehouse.ErrRebuild) && forced == "":
			forced = err.Error()
		case lostConnection(err) && restarts < 3:
			j.Warehouse.Reconnect()
		default:
			return err
		}
	}
}

func (j Job) runOnce(ctx context.Context, forced string) error {
	planned, inputs, err := Plan(ctx, j.Lake, j.Warehouse, j.Definition)
	if err != nil {
		return err
	}
	planned, tables := planned.WithOutbox(j.Definition.outboxKey(planned)), tablesOf(inputs)
	state, built, err := j.prepare(ctx, planned, inputs, forced)
	if err != nil {
		return err
	}
	workers, ctx := errgroup.WithContext(ctx)
	stager := j.stage(ctx, workers, planned, tables, state, built)
	a := newApplier(j, planned, inputs, state, built, stager)
	if j.Definition.Publication != nil {
		a.publishing = j.newPublishing(planned, inputs, state.Generation)
		workers.Go(func() error { a.publishing.Run(ctx); return nil })
	}
	workers.Go(func() error { return a.run(ctx) })
	return workers.Wait()
}

// stage starts this node's member of the version's group.
func (j Job) stage(ctx context.Context, workers *errgroup.Group, planned *warehouse.Plan, tables []streams.TableState, state *warehouse.State, built label) *stage.Stager {
	name := j.Definition.Name()
	stager := stage.New(stage.Config{
		Lake: j.Lake, Warehouse: j.Warehouse, Budget: j.Budget, Plan: planned, Generation: state.Generation, Tables: tables, Staged: state.Staged,
		SeedBelow: built.SeedBelow,
		Observe: func(records int, took time.Duration) {
			j.Metrics.records.WithLabelValues(name).Add(float64(records))
			j.Metrics.batches.WithLabelValues(name, "stage").Observe(took.Seconds())
		},
	})
	var topics []string
	for _, table := range tables {
		topics = append(topics, table.Topic)
	}
	if len(topics) > 0 {
		workers.Go(func() error { return stager.Run(ctx) })
		workers.Go(func() error { return j.group().Run(ctx, topics, stager) })
	}
	return stager
}

func tablesOf(inputs []Input) (tables []streams.TableState) {
	for _, input := range inputs {
		tables = append(tables, input.State)
	}
	return tables
}

func labelsOf(tables []streams.TableState) (labels []inputLabel) {
	for _, table := range tables {
		labels = append(labels, inputLabel{table.Topic, table.Epoch, table.KeySchema})
	}
	return labels
}

func (j Job) group() streams.Group {
	group := j.Lake.Group(j.Definition.View, j.Definition.Number).Apart(j.Definition.Warehouse)
	if j.Definition.Processor != nil {
		return group.Output()
	}
	return group
}

// prepare returns the version's private state, made afresh if what is stored cannot go on.
func (j Job) prepare(ctx context.Context, planned *warehouse.Plan, inputs []Input, reason string) (*warehouse.State, label, error) {
	tables := tablesOf(inputs)
	wanted := label{Rebuilds: j.Definition.Rebuilds, Inputs: labelsOf(tables), Columns: planned.InputFingerprint(), Started: time.Now().UTC()}
	// A forced rebuild may be for a row that a seed could not take.
	if reason == "" {
		wanted.SeedBelow = leastLoad(newFeeds(j.Lake, inputs))
	}
	state, err := j.Warehouse.OwnState(ctx, j.Definition.Spec())
	if err != nil {
		return nil, wanted, err
	}
	if state != nil {
		var built label
		_ = json.Unmarshal(state.Label, &built)
		switch {
		case reason != "":
		case built.Rebuilds != wanted.Rebuilds:
			reason = "it was asked for"
		case state.Fingerprint != planned.Fingerprint:
			reason = whyReplanned(built, wanted)
		case !slices.Equal(built.Inputs, wanted.Inputs):
			reason = "an input has a new key or a new topic"
		default:
			if reason, err = j.checkOffsets(ctx, state, built, tables); err != nil || reason == "" {
				return state, built, err
			}
		}
		wanted.Rebuild = state.Loaded || built.Rebuild
		j.Lake.Logger().Info("rebuilding a view", "view", j.Definition.Name(), "because", reason)
		j.Metrics.rebuilds.WithLabelValues(j.Definition.Name()).Inc()
	} else if last, _ := streams.NewBoard[Report](j.Lake, "view").Report(j.Definition.Name()); last.ID == j.Definition.ID && last.State == Running || reason != "" {
		j.Lake.Logger().Warn("loading a view again", "view", j.Definition.Name(), "because", "its tables in the warehouse were dropped, emptied or restored")
		j.Metrics.rebuilds.WithLabelValues(j.Definition.Name()).Inc()
	}
	encoded, err := json.Marshal(wanted)
	if err != nil {
		return nil, wanted, err
	}
	state, err = j.Warehouse.Reset(ctx, planned, encoded, j.confirm)
	return state, wanted, err
}

// confirm keeps a node that woke from a freeze from starting afresh what its successor has built, or what is no longer defined so.
func (j Job) confirm(ctx context.Context) error {
	if err := j.Reporter.Confirm(ctx); err != nil {
		return err
	}
	stored, _, err := streams.NewStore[struct{ Versions []Version }](j.Lake, "view").Latest(ctx, j.Definition.View)
	if err == nil && !slices.ContainsFunc(stored.Versions, func(v Version) bool { return v.ID == j.Definition.ID && v.Revision == j.Definition.Revision }) {
		// The change is about to end this run.
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func whyReplanned(built, wanted label) string {
	switch built.Columns {
	case wanted.Columns:
		return "its plan has changed, as an upgrade can make it"
	case "":
		return "its plan, or a column that it uses, has changed"
	}
	return "a column that it uses has changed"
}

// checkOffsets returns why the stored offsets cannot be gone on from, or "" if they can.
func (j Job) checkOffsets(ctx context.Context, state *warehouse.State, built label, tables []streams.TableState) (string, error) {
	staged, applied := stage.ByTopic(tables, state.Staged), stage.ByTopic(tables, state.Applied)
	if rewound, err := j.group().Rewound(ctx, staged); err != nil || rewound {
		return "its consumer group was rewound", err
	}
	away := time.Since(currentAt(state, built)) >= j.Lake.Settings().TombstoneRetention
	for _, table := range tables {
		ends, err := j.Lake.StableEnds(ctx, table.Topic)
		if err != nil {
			return "", err
		}
		for partition, end := range table.Ends {
			switch {
			case applied[table.Topic][partition] > end || staged[table.Topic][partition] > max(end, ends[partition]):
				return "the ledger has lost records that it had read", nil
			case away && staged[table.Topic][partition] < end:
				return "it was away for longer than tombstones are kept", nil
			}
		}
	}
	return "", nil
}

func currentAt(state *warehouse.State, built label) time.Time {
	stored := position{CurrentAt: built.Started}
	_ = json.Unmarshal(state.Position, &stored)
	return stored.CurrentAt
}
