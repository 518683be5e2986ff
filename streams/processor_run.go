package streams

import (
	"context"
	"errors"
	"slices"

	"github.com/data-sponge/datasponge/streams/internal/runner"
)

type (
	// A ProcessorTask says which processor to run, and whom to tell how far it is.
	ProcessorTask = runner.Task
	// A ProcessorState is how far a processor is.
	ProcessorState = runner.State
)

// ProcessorOutput returns the source and table under which checkpoints have the rows of a Go processor.
// No user's source can have that name.
func (l *Lake) ProcessorOutput(view string, version int) (source, table string) {
	return l.names.Processor(view, version).Source, runner.OutputTable
}

// Process runs a Go processor until ctx ends or anything fails.
func (l *Lake) Process(ctx context.Context, task ProcessorTask) error {
	outline := task.Processor.Outline()
	name := l.names.Processor(outline.Name, outline.Version)
	return (&runner.Runner{
		Task: task, Lake: l, Cluster: l.cluster, Names: name, Own: l.History(name.Source), Group: l.Group(outline.Name, outline.Version),
		Partitions: l.identity.Partitions, Keep: l.ledgerCompaction(),
		History: func(source string) (runner.History, error) {
			if known := l.Sources(); !slices.Contains(known, source) {
				return nil, Unknown("source", source, known, "add it with `datasponge source add`, and the processor starts by itself")
			}
			return l.History(source), nil
		},
	}).Run(ctx)
}

// PurgeProcessor deletes the topics and checkpoints of a Go processor that has stopped.
func (l *Lake) PurgeProcessor(ctx context.Context, view string, version int) error {
	name := l.names.Processor(view, version)
	return errors.Join(runner.Sweep(ctx, l.cluster, name, nil, context.Context.Err), l.Purge(ctx, name.Source))
}
