package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

func obstacle(construct string) error { return &plan.Obstacle{Construct: construct} }

// asObstacle returns the construct that an error of a trial points to. Any other error is returned as it is.
func asObstacle(err error) (*plan.Obstacle, error) {
	var inTheWay *plan.Obstacle
	switch {
	case errors.As(err, &inTheWay):
		return inTheWay, nil
	case isStatementFault(err):
		return &plan.Obstacle{Construct: fmt.Sprintf("a construct that cannot be kept by its changes (%s)", serverError(err).Message)}, nil
	}
	return nil, err
}

// chooseStrategy compiles the plan twice: over empty tables in the scratch schema, where
// Postgres can check the statements, and then for real.
func (p *planner) chooseStrategy(ctx context.Context, sql string, found facts, result *Plan) error {
	scratch := p.spec.objects()
	scratch.schema = p.scratch
	trial := compileFull(scratch, result, sql)
	for _, input := range trial.inputs {
		if err := run(ctx, p.tx, slices.Concat([]string{input.createInbox(), input.fill("false")}, input.complete())...); err != nil {
			return err
		}
	}
	if err := run(ctx, p.tx, trial.createResult(result.Columns)); err != nil {
		return err
	}
	if _, err := describeStatement(ctx, p.tx, trial.reconcile(trial.wanted)); isStatementFault(err) {
		return &plan.Refusal{
			Cause: "Postgres cannot read the query as it prints it back: " + serverError(err).Message,
			Cure:  "move the expression into a subquery, and refer to it by name",
		}
	} else if err != nil {
		return err
	}
	result.program = compileFull(p.spec.objects(), result, strings.ReplaceAll(sql, p.scratch+".", privateSchema+"."))

	var state *groupState
	err := attempt(ctx, p.tx, func() (err error) {
		state, err = p.tryDelta(ctx, trial, found, result)
		return err
	})
	inTheWay, err := asObstacle(err)
	if err != nil {
		return err
	}
	if inTheWay != nil {
		return p.chooseStages(ctx, scratch, sql, found, result)
	}
	delta, err := derive(result.program, found, result)
	if err != nil {
		return err
	}
	result.program.addDelta(delta, state)
	result.Strategy, result.Reason = Delta, "each row of the result follows from single rows of the inputs"
	if state != nil {
		result.Reason = "the query counts and sums, so each change can be added to its group"
	}
	result.Stages = onlyStage(result, "")
	result.warnOfScans(delta, result.Stages[0].Reads)
	return nil
}

func onlyStage(p *Plan, reason string) []Stage {
	return []Stage{{Strategy: p.Strategy, Does: "computes the whole query", Reason: reason, Reads: mapped(p.Inputs, func(in Input) string { return in.Ref.String() })}}
}

func (p *Plan) warnOfScans(delta *plan.Delta, names []string) {
	for _, i := range delta.Scanned {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s is joined without an equality on its own columns, so a change to another table reads all of it", names[i]))
	}
}

// chooseStages splits a query that is not one delta, or else leaves it to be run whole.
func (p *planner) chooseStages(ctx context.Context, scratch objects, sql string, found facts, result *Plan) error {
	var builder *stageBuilder
	splitBy := func(split splitter) (*plan.Obstacle, error) {
		builder = &stageBuilder{ctx: ctx, planner: p, objects: scratch, readsClock: result.ReadsClock}
		trial := compileFull(scratch, result, sql)
		return asObstacle(attempt(ctx, p.tx, func() error { return p.tryStages(ctx, trial, split, builder, found, result) }))
	}
	inTheWay, err := splitBy((*plan.Resolved).Split)
	if inTheWay != nil && result.ReadsClock {
		first := inTheWay
		if inTheWay, err = splitBy((*plan.Resolved).SplitBelowClock); inTheWay != nil {
			inTheWay = first
		}
	}
	if err != nil {
		return err
	}
	if inTheWay != nil {
		result.Strategy, result.Reason, result.Rewrite = Full, "the query has "+inTheWay.Construct, inTheWay.Rewrite
		result.Stages = onlyStage(result, inTheWay.Construct)
		return nil
	}
	result.program.addStages(builder.built, p.scratch)
	result.Stages = describeStages(builder.built, scratch, result.Inputs)
	result.Strategy, result.Reason = Delta, "each stage's change follows from the changes to what it reads"
	for i, stage := range builder.built {
		switch {
		case stage.Strategy == Delta:
			result.warnOfScans(stage.Delta, result.Stages[i].Reads)
		case result.Strategy == Full:
		case stage.Strategy == Keyed:
			result.Strategy, result.Reason = Keyed, "parts of the query are run again, but only for the keys that a change touches"
		default:
			result.Strategy, result.Rewrite = Full, plan.RewriteFor(stage.Reason)
			result.Reason = fmt.Sprintf("stage %d has %s, and so reads all the rows of the stages before it", i+1, stage.Reason)
		}
	}
	if result.ReadsClock && result.Strategy != Full {
		result.Reason += "; the clock is read for each batch and on a timer, and touches the rows that it has passed"
	}
	return nil
}

type splitter func(*plan.Resolved, plan.Catalog, plan.Builder) ([]*plan.Stage, error)

func (p *planner) tryStages(ctx context.Context, trial *program, split splitter, builder *stageBuilder, found facts, result *Plan) error {
	resolved, err := plan.Resolve(trial.query)
	if err != nil {
		return err
	}
	if result.ReadsClock && (len(result.Inputs) == 0 || resolved.CastsClockWord()) {
		return plan.ErrClock
	}
	if _, err := split(resolved, catalogOf(trial, found, result), builder); err != nil {
		return err
	}
	trial.addStages(builder.built, p.scratch)
	if err := p.checkSameTypes(ctx, trial.wanted, trial.wantedFromState); err != nil {
		return err
	}
	for _, statement := range append(mapped(trial.steps, func(s step) string { return s.sql }), trial.deltas...) {
		if _, err := describeStatement(ctx, p.tx, statement); err != nil {
			return err
		}
	}
	return nil
}

func catalogOf(prog *program, found facts, p *Plan) plan.Catalog {
	catalog := plan.Catalog{Aggregates: found.aggregates, SetReturning: found.setReturning}
	for i, input := range p.Inputs {
		catalog.Inputs = append(catalog.Inputs, prog.inputs[i].relation(input))
	}
	return catalog
}

func derive(prog *program, found facts, p *Plan) (*plan.Delta, error) {
	resolved, err := plan.Resolve(prog.query)
	if err != nil {
		return nil, err
	}
	delta, err := resolved.Derive(catalogOf(prog, found, p))
	if err != nil {
		return nil, obstacle(err.Error())
	}
	return delta, nil
}

// tryDelta returns the layout of the query's group state, if it has one.
func (p *planner) tryDelta(ctx context.Context, trial *program, found facts, result *Plan) (*groupState, error) {
	if result.ReadsClock {
		return nil, plan.ErrClock
	}
	delta, err := derive(trial, found, result)
	if err != nil {
		return nil, err
	}
	var state *groupState
	if delta.Grouping != nil {
		if state, err = p.layOutGroups(ctx, delta); err != nil {
			return nil, err
		}
	}
	trial.addDelta(delta, state)
	if state != nil {
		if err := run(ctx, p.tx, declare(trial.state)...); err != nil {
			return nil, err
		}
		if err := p.checkSameTypes(ctx, trial.wanted, trial.wantedFromState); err != nil {
			return nil, err
		}
	}
	for _, statement := range trial.deltas {
		if _, err := describeStatement(ctx, p.tx, statement); err != nil {
			return nil, err
		}
	}
	return state, nil
}

func (p *planner) checkSameTypes(ctx context.Context, query, rewritten string) error {
	want, err := describeStatement(ctx, p.tx, query)
	if err != nil {
		return err
	}
	got, err := describeStatement(ctx, p.tx, rewritten)
	if err == nil && !slices.EqualFunc(want, got, func(a, b pgconn.FieldDescription) bool { return a.DataTypeOID == b.DataTypeOID }) {
		return obstacle("an aggregate whose type cannot be kept")
	}
	return err
}
