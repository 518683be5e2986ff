package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A Stage is one step by which a view is kept.
type Stage struct {
	Strategy string `json:"strategy"`
	Does     string `json:"does"`
	// Reads names inputs as the query does, and earlier stages as "stage 1" and so on.
	Reads  []string `json:"reads"`
	Key    string   `json:"key,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// A builtStage is a stage that Postgres has checked in the scratch schema.
type builtStage struct {
	*plan.Stage
	name   string
	width  int
	groups *groupState
}

// A stageBuilder makes stages' tables in the scratch schema.
type stageBuilder struct {
	ctx     context.Context
	planner *planner
	objects objects
	// readsClock is true if the query does, so that any stage might.
	readsClock bool
	built      []builtStage
}

// checkClock has Postgres confirm that a stage which is kept by its changes does not read the clock.
func (b *stageBuilder) checkClock(stage *plan.Stage) error {
	if !b.readsClock || stage.ReadsClock {
		return nil
	}
	view := b.objects.schema + ".clockless"
	if err := run(b.ctx, b.planner.tx, "CREATE OR REPLACE VIEW "+view+" AS SELECT FROM ("+stage.SQL+") AS stage"); err != nil {
		return err
	}
	found, err := b.planner.guard().check(b.ctx, b.planner.tx, view)
	if err == nil && found.readsClock {
		return plan.ErrClock
	}
	return err
}

func (b *stageBuilder) Add(stage *plan.Stage) (schema, table string, err error) {
	columns, err := describeStatement(b.ctx, b.planner.tx, stage.SQL)
	if err == nil {
		err = b.checkClock(stage)
	}
	if err != nil {
		return "", "", err
	}
	built := builtStage{Stage: stage, name: fmt.Sprintf("%sstage%d", b.objects.prefix(), len(b.built)+1), width: len(columns)}
	if stage.Driver != "" {
		built.width--
	}
	if stage.Delta != nil && stage.Delta.Grouping != nil {
		if built.groups, err = b.planner.layOutGroups(b.ctx, stage.Delta); err != nil {
			return "", "", err
		}
	}
	b.built = append(b.built, built)
	compiled := built.compile(b.objects)
	return b.objects.schema, built.name, run(b.ctx, b.planner.tx, slices.Concat(declare(compiled.state), []string{compiled.createPending})...)
}

func (b *stageBuilder) Describe(sql string) ([]plan.ColumnKind, error) {
	columns, err := describeStatement(b.ctx, b.planner.tx, sql)
	if err != nil {
		return nil, err
	}
	types, err := describeTypes(b.ctx, b.planner.tx, columns)
	kinds := make([]plan.ColumnKind, len(types))
	for i := 0; err == nil && i < len(types); i++ {
		kinds[i], err = b.planner.kindOf(b.ctx, types[i])
	}
	return kinds, err
}

// stageSQL is the SQL that keeps one stage. The exported fields feed the templates.
type stageSQL struct {
	Result resultSQL
	// Pending holds, within a batch, the signed rows or the keys that the stage has yet to take.
	Pending                  string
	Terms                    []plan.Term
	Groups                   *groupState
	NewState                 map[string]any
	Driver, KeyColumn, Rerun string
	// Wanted gives every row: its hash, then its columns.
	Wanted string
	// Always is true if the stage is run with nothing pending too.
	Always bool
	Feeds  []handover
	Signs  map[string]int

	// state ends with the stage's own table.
	state         []stateTable
	createPending string
}

// A handover is how one relation's change reaches one stage.
type handover struct {
	Pending string
	Terms   []plan.Term
}

func (s builtStage) compile(o objects) *stageSQL {
	table, positions := o.schema+"."+s.name, numbered("c", s.width)
	sql := &stageSQL{
		Result: resultSQL{Table: table, Stored: positions, Positions: positions}, Pending: table + "_pending",
		KeyColumn: s.KeyColumn, Rerun: s.Rerun, Always: s.ReadsClock, Signs: map[string]int{plan.Added: 1, plan.Removed: -1},
	}
	pending, pendingWidth := "SELECT 0::bigint", 1
	if s.Delta != nil {
		pending, pendingWidth = s.Delta.Rows, s.width
	}
	switch {
	case s.groups != nil:
		groups := *s.groups
		groups.Table = table + "_groups"
		sql.Groups, sql.NewState, pendingWidth = &groups, map[string]any{"Groups": &groups, "From": "new_state"}, len(groups.Columns)
		sql.state, sql.Wanted = []stateTable{groups.stateTable(s.Delta.Rows)}, groups.wanted()
	case s.Driver != "":
		sql.Driver, sql.Wanted = o.schema+"."+s.Driver, s.SQL
	default:
		sql.Wanted = render("result_select", map[string]any{"Result": sql.Result, "Query": s.SQL})
	}
	columns := numbered("x", pendingWidth)
	if s.Delta != nil {
		for _, sign := range []int{1, -1} {
			sql.Terms = append(sql.Terms, plan.Term{Sign: sign, SQL: fmt.Sprintf("SELECT %s FROM taken WHERE sign = %d", commas(columns), sign)})
		}
	}
	sql.state = append(sql.state, stateTable{table: table, columns: "(" + commas(append([]string{hashColumn}, positions...)) + ")", query: sql.Wanted, hash: hashColumn})
	// It is empty between batches, so a crash loses nothing. The index passes over the dead rows of earlier ones.
	sql.createPending = fmt.Sprintf("CREATE UNLOGGED TABLE %[1]s (%[2]s) AS SELECT 0::bigint, 1, * FROM (%[3]s) AS pending WITH NO DATA;\nCREATE INDEX ON %[1]s (batch)",
		sql.Pending, commas(append([]string{"batch", "sign"}, columns...)), pending)
	return sql
}

// termsFor returns what a change to a relation adds to the stage's pending rows.
func (s builtStage) termsFor(relation string) []plan.Term {
	at := slices.Index(s.Reads, relation)
	switch {
	case at < 0:
		return nil
	case s.Delta != nil:
		return s.Delta.Terms[at]
	case s.Driver != "":
		return mapped(s.Touches[relation], func(sql string) plan.Term {
			return plan.Term{Sign: 1, SQL: "SELECT DISTINCT * FROM (" + sql + ") AS keys"}
		})
	}
	return []plan.Term{{Sign: 1, SQL: "SELECT 0 FROM " + plan.Moved + " LIMIT 1"}}
}

// A step is the statement that applies one stage.
type step struct {
	sql string
	// inputs are those whose changes can reach the stage. They include theClock.
	inputs []int
}

// theClock stands among a step's inputs for the clock, which has changed in every batch.
const theClock = -1

// addStages gives the program its stages. The last writes the result, and needs no table of its own.
// The stages' SQL names the scratch schema.
func (prog *program) addStages(stages []builtStage, scratch string) {
	o := prog.objects
	moved := func(sql string) string { return strings.ReplaceAll(sql, scratch+".", o.schema+".") }
	compiled := mapped(stages, func(s builtStage) *stageSQL { return s.compile(o) })
	readers := func(relation string) (feeds []handover, lookups [][]string) {
		for i, stage := range stages {
			if terms := stage.termsFor(relation); len(terms) > 0 {
				feeds = append(feeds, handover{compiled[i].Pending, terms})
				prog.selfJoins = prog.selfJoins || slices.ContainsFunc(terms, func(t plan.Term) bool { return t.Changed > 1 })
			}
			lookups = append(lookups, stage.Lookups[relation]...)
		}
		return feeds, lookups
	}
	reached := map[string][]int{}
	for i, input := range prog.inputs {
		feeds, lookups := readers(inputName(o, i))
		input.addLookups(lookups)
		prog.deltas = append(prog.deltas, moved(render("input_apply", map[string]any{"Input": input, "Feeds": feeds})))
		reached[inputName(o, i)] = []int{i}
	}
	for i, stage := range stages {
		sql, own := compiled[i], len(compiled[i].state)-1
		if i == len(stages)-1 {
			sql.Result, sql.state, prog.wantedFromState = prog.result, sql.state[:own], moved(sql.Wanted)
		} else {
			var lookups [][]string
			sql.Feeds, lookups = readers(stage.name)
			sql.state[own].lookups = chooseLookups(sql.Result.Table, nil, lookups)
		}
		for _, table := range sql.state {
			table.query = moved(table.query)
			prog.state = append(prog.state, table)
		}
		if stage.ReadsClock {
			reached[stage.name] = []int{theClock}
		}
		for _, relation := range stage.Reads {
			reached[stage.name] = append(reached[stage.name], reached[relation]...)
		}
		slices.Sort(reached[stage.name])
		reached[stage.name] = slices.Compact(reached[stage.name])
		prog.steps = append(prog.steps, step{moved(render("stage_apply", sql)), reached[stage.name]})
		prog.pending, prog.createPending = append(prog.pending, sql.Pending), append(prog.createPending, moved(sql.createPending))
		prog.grain += moved(stage.SQL)
	}
}

// describeStages puts the stages in the words of the query's author.
func describeStages(stages []builtStage, o objects, inputs []Input) []Stage {
	names := map[string]string{}
	for i, input := range inputs {
		names[inputName(o, i)] = input.Ref.String()
	}
	described := make([]Stage, len(stages))
	for i, stage := range stages {
		names[stage.name] = fmt.Sprintf("stage %d", i+1)
		described[i] = Stage{stage.Strategy, stage.Does, mapped(stage.Reads, func(name string) string { return names[name] }), stage.Key, stage.Reason}
	}
	return described
}
