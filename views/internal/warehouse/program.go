package warehouse

import (
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A program is the SQL that keeps one version.
type program struct {
	objects objects
	inputs  []*inputTables
	result  resultSQL
	// query is the user's, as Postgres printed it.
	query string
	// wanted gives every row of the result: its hash, then its columns.
	wanted string
	// folds move one input's inbox rows into its copy.
	folds []string

	// deltas do as folds do, and update the result too, or else leave work for steps. There are
	// none for a query that is run whole.
	deltas    []string
	steps     []step
	selfJoins bool
	limits    limits
	// state lists the tables between the copies and the result, each after those that it reads.
	// wantedFromState gives the result from them, and grain says what their columns mean.
	state                  []stateTable
	wantedFromState, grain string
	// pending names the tables that carry changes to the steps.
	pending, createPending []string
}

// resultSQL feeds the templates that write a result. Inside them its columns are c1, c2, ...
type resultSQL struct {
	Table             string
	Stored, Positions []string
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%d", prefix, i+1)
	}
	return names
}

// compileFull returns a program with the Full strategy.
func compileFull(o objects, p *Plan, query string) *program {
	prog := &program{objects: o, query: query, limits: usualLimits}
	prog.result = resultSQL{
		Table:     o.result(),
		Stored:    mapped(p.Columns, func(c Column) string { return quote(storedName(c.Name)) }),
		Positions: numbered("c", len(p.Columns)),
	}
	prog.wanted = render("result_select", map[string]any{"Result": prog.result, "Query": query})
	for i, input := range p.Inputs {
		tables := newInputTables(o, i, input)
		prog.inputs = append(prog.inputs, tables)
		prog.folds = append(prog.folds, render("input_apply", map[string]any{"Input": tables}))
	}
	return prog
}

// addDelta gives the program the Delta strategy. state is nil for a query that does not group.
func (prog *program) addDelta(delta *plan.Delta, state *groupState) {
	if state != nil {
		state.Table = prog.objects.groups()
		prog.state, prog.wantedFromState = []stateTable{state.stateTable(delta.Rows)}, state.wanted()
		prog.grain = fmt.Sprint(delta.Rows, state.Hash, state.Grain, state.Totals)
	}
	for i, tables := range prog.inputs {
		tables.addLookups(delta.Lookups[i])
		prog.deltas = append(prog.deltas, render("input_apply", map[string]any{
			"Input": tables, "Terms": delta.Terms[i], "Groups": state, "Result": prog.result,
			"NewState": map[string]any{"Groups": state, "From": "new_state"},
		}))
		prog.selfJoins = prog.selfJoins || slices.ContainsFunc(delta.Terms[i], func(t plan.Term) bool { return t.Changed > 1 })
	}
}

// reconcile returns the statement that makes the result hold the wanted rows, touching only those that differ.
func (prog *program) reconcile(wanted string) string {
	return render("result_reconcile", map[string]any{"Result": prog.result, "Wanted": wanted})
}

// answerAlone returns the statements that make the result right without the state. A table takes the query's rows
// first, because a statement that deletes cannot run in parallel. The hashes that the stages gave to rows are not known
// here, so they are not compared, and new rows have none until the stages catch up.
func (prog *program) answerAlone() []string {
	answer := prog.objects.private("answer")
	return []string{
		fmt.Sprintf("CREATE UNLOGGED TABLE %s (%s) AS %s", answer, commas(prog.result.Positions), prog.query),
		render("result_reconcile", map[string]any{"Result": prog.result, "Wanted": "SELECT NULL::bigint, * FROM " + answer, "Unhashed": true}),
		"DROP TABLE " + answer,
	}
}

// privateTables lists what a loaded version cannot do without, apart from its result.
func (prog *program) privateTables() []string {
	tables := []string{}
	for _, input := range prog.inputs {
		tables = append(tables, input.Inbox, input.Table, input.Facade)
	}
	tables = append(tables, mapped(prog.state, func(t stateTable) string { return t.table })...)
	return slices.Compact(append(tables, prog.pending...))
}
