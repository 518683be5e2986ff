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

// An obstacle is the construct that keeps a query from the Delta strategy.
type obstacle string

func (o obstacle) Error() string { return string(o) }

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
	var inTheWay obstacle
	switch {
	case errors.As(err, &inTheWay):
	case isStatementFault(err):
		inTheWay = obstacle(fmt.Sprintf("a construct that cannot be kept by its changes (%s)", serverError(err).Message))
	case err != nil:
		return err
	}
	if inTheWay != "" {
		result.Strategy, result.Reason = Full, "the query has "+string(inTheWay)
		return nil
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
	for _, i := range delta.Scanned {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"%s is joined without an equality on its own columns, so a change to another table reads all of it", result.Inputs[i].Ref))
	}
	return nil
}

func derive(prog *program, found facts, p *Plan) (*plan.Delta, error) {
	resolved, err := plan.Resolve(prog.query)
	if err != nil {
		return nil, err
	}
	catalog := plan.Catalog{Aggregates: found.aggregates, SetReturning: found.setReturning}
	for i, input := range p.Inputs {
		catalog.Inputs = append(catalog.Inputs, prog.inputs[i].relation(input))
	}
	delta, err := resolved.Derive(catalog)
	if err != nil {
		return nil, obstacle(err.Error())
	}
	return delta, nil
}

// tryDelta returns the layout of the query's group state, if it has one.
func (p *planner) tryDelta(ctx context.Context, trial *program, found facts, result *Plan) (*groupState, error) {
	if result.ReadsClock {
		return nil, obstacle("a reading of the clock")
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
		if err := run(ctx, p.tx, fmt.Sprintf("CREATE TABLE %s AS %s WITH NO DATA", state.Table, trial.groups)); err != nil {
			return nil, err
		}
		if err := p.checkSameTypes(ctx, trial.wanted, trial.wantedFromGroups); err != nil {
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
