package runner

import (
	"context"
	"fmt"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/streams/internal/checkpoint"
	"github.com/data-sponge/datasponge/streams/internal/graph"
)

// A plan is a processor on the ledger as it is now. inputs are in the order of the program's tables.
type plan struct {
	program *graph.Program
	inputs  []input
}

type input struct {
	history History
	name    string
	planned checkpoint.Table
}

func anyCheckpoint(checkpoint.Checkpoint) bool { return true }

// newest returns the table as it is now, and fails with errReplan if that is not as planned.
func (in input) newest() (checkpoint.Table, error) {
	found, _ := in.history.Find([]string{in.name}, anyCheckpoint)
	table := found.Tables[in.name]
	if table.Dropped || table.Epoch != in.planned.Epoch || table.KeySchema != in.planned.KeySchema || table.ValueSchema != in.planned.ValueSchema {
		return table, errReplan
	}
	return table, nil
}

func (r *Runner) plan(ctx context.Context) (*plan, error) {
	type name struct{ source, table string }
	inputs := map[name]input{}
	program, err := graph.Bind(r.Processor, func(source, table string) (shape schemas.Table, err error) {
		in, known := inputs[name{source, table}]
		if !known {
			if in, err = r.findInput(ctx, source, table); err != nil {
				return shape, err
			}
			inputs[name{source, table}] = in
		}
		codec, err := r.Lake.Registry().Codec(ctx, in.planned.KeySchema, in.planned.ValueSchema)
		if err != nil {
			return shape, err
		}
		return codec.Table(), nil
	})
	if err != nil {
		return nil, err
	}
	planned := &plan{program: program}
	for _, table := range program.Tables {
		planned.inputs = append(planned.inputs, inputs[name{table.Source, table.Name}])
	}
	return planned, nil
}

func (r *Runner) findInput(ctx context.Context, source, table string) (input, error) {
	history, err := r.History(source)
	if err == nil {
		err = history.Sync(ctx)
	}
	if err != nil {
		return input{}, err
	}
	newest, found := history.Find([]string{table}, anyCheckpoint)
	if !found || newest.Tables[table].Dropped {
		return input{}, fmt.Errorf("source %s has no table %q, or no longer captures it; `datasponge status` lists its tables, and the processor goes on once it is there", source, table)
	}
	return input{history, table, newest.Tables[table]}, nil
}

func (p *plan) inputTopics() []string {
	topics := make([]string, len(p.inputs))
	for i, in := range p.inputs {
		topics[i] = in.planned.Topic
	}
	return topics
}
