package warehouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A groupState lays out the table of counts and sums behind a grouped query. It feeds the SQL templates.
//
// The state is finer than the groups, so that subtracting undoes adding in every respect. Rows are
// kept apart by how their key is spelled (1.0 or 1.00), and by the class of each numeric that is
// summed: its scale, or which special value it is. When the last NaN or the last value with five
// decimals leaves, its state row goes, and the group's total is added up again from the others.
type groupState struct {
	Table string
	// Columns name those of the ungrouped rows: the keys, then the arguments.
	Keys, Columns []string
	// Hash is the same for equal keys, however they are spelled.
	Hash string
	// Grain is what keeps rows apart beside the keys.
	Grain []namedSQL
	// Counts and Sums aggregate the rows of one grain.
	Counts, Sums []namedSQL
	// Totals compute the query's aggregates from one group's state rows, and Finish the result from those.
	Totals []namedSQL
	Finish string
}

type namedSQL struct{ Name, SQL string }

func (p *planner) layOutGroups(ctx context.Context, delta *plan.Delta) (*groupState, error) {
	columns, err := describeStatement(ctx, p.tx, delta.Rows)
	if err != nil {
		return nil, err
	}
	types, err := describeTypes(ctx, p.tx, columns)
	if err != nil {
		return nil, err
	}
	grouping := delta.Grouping
	state := &groupState{Keys: numbered("k", grouping.Keys), Finish: grouping.Finish, Counts: []namedSQL{{"members", "count(*)"}}}
	state.Columns = slices.Concat(state.Keys, numbered("x", grouping.Arguments))
	if err := p.layOutKeys(ctx, state, types); err != nil {
		return nil, err
	}
	for i, aggregate := range grouping.Aggregates {
		total, err := state.total(aggregate, types[grouping.Keys:])
		if err != nil {
			return nil, err
		}
		state.Totals = append(state.Totals, namedSQL{fmt.Sprintf("a%d", i+1), total})
	}
	return state, nil
}

// layOutKeys may leave a key out of the hash. That only makes more groups share one.
func (p *planner) layOutKeys(ctx context.Context, state *groupState, types []columnType) error {
	var hashed, spelled []string
	for i, key := range state.Keys {
		if !types[i].Enum && !oneSpellingType.MatchString(types[i].SQL) {
			spelled = append(spelled, key)
		}
		kind, err := p.kindOf(ctx, types[i])
		switch {
		case err != nil:
			return err
		case kind.OneSpelling:
			hashed = append(hashed, key+"::text")
		case kind.Hashable:
			hashed = append(hashed, key)
		}
	}
	state.Hash = "0::bigint"
	if len(hashed) > 0 {
		state.Hash = "hash_record_extended(ROW(" + commas(hashed) + "), 0)"
	}
	if len(spelled) > 0 {
		state.Grain = append(state.Grain, namedSQL{"spelling", "ROW(" + commas(spelled) + `)::text COLLATE "C"`})
	}
	return nil
}

func (p *planner) kindOf(ctx context.Context, t columnType) (plan.ColumnKind, error) {
	kind := plan.ColumnKind{Exact: slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, t.Base)}
	// An enum's own hash is of its oid, which a restore changes. The others have none.
	if kind.OneSpelling = t.Enum || slices.Contains([]string{"money", "bit", "bit varying", "tsvector"}, t.Base); kind.OneSpelling {
		return kind, nil
	}
	if kind.Hashable = kind.Exact || t.Base == "text"; kind.Hashable || t.Custom || t.Base == "record" {
		return kind, nil
	}
	err := try(ctx, p.tx, fmt.Sprintf("SELECT hash_record_extended(ROW(NULL::%s), 0)", t.SQL))
	if kind.Hashable = err == nil; isStatementFault(err) {
		err = nil
	}
	return kind, err
}

// stateTable returns the table of this state, for the ungrouped rows that a query gives.
func (s *groupState) stateTable(rows string) stateTable {
	return stateTable{table: s.Table, query: render("groups_select", map[string]any{"Groups": s, "Rows": rows}), hash: "hash"}
}

// wanted returns the query that gives every group's row from the state.
func (s *groupState) wanted() string {
	return render("groups_finish", map[string]any{"Groups": s, "From": s.Table})
}

// total adds the state that an aggregate needs, and returns the SQL that computes it as Postgres would.
func (s *groupState) total(aggregate plan.Aggregate, arguments []columnType) (string, error) {
	if aggregate.Argument < 0 {
		return "coalesce(sum(members), 0)::bigint", nil
	}
	argument, argumentType := fmt.Sprintf("x%d", aggregate.Argument+1), arguments[aggregate.Argument].Base
	count, sum := "count_"+argument, "sum_"+argument
	s.Counts = addOnce(s.Counts, namedSQL{count, "count(" + argument + ")"})
	if aggregate.Function == "count" {
		return fmt.Sprintf("coalesce(sum(%s), 0)::bigint", count), nil
	}
	sumType := "numeric"
	switch argumentType {
	case "smallint", "integer":
		sumType = "bigint"
	case "bigint":
	case "numeric":
		class := fmt.Sprintf("coalesce(scale(%[1]s), CASE %[1]s WHEN 'NaN' THEN -1 WHEN 'Infinity' THEN -2 WHEN '-Infinity' THEN -3 END)", argument)
		s.Grain = addOnce(s.Grain, namedSQL{"class_" + argument, class})
	default:
		return "", obstacle(fmt.Sprintf("%s of %s, where only integers and numerics can be taken back exactly", aggregate.Function, argumentType))
	}
	s.Sums = addOnce(s.Sums, namedSQL{sum, "sum(" + argument + ")::numeric"})
	if aggregate.Function == "avg" {
		return fmt.Sprintf("sum(%s) / nullif(sum(%s), 0)", sum, count), nil
	}
	return fmt.Sprintf("CASE WHEN sum(%s) > 0 THEN sum(%s)::%s END", count, sum, sumType), nil
}

func addOnce(list []namedSQL, item namedSQL) []namedSQL {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Apart lists what keeps state rows apart, for GROUP BY.
func (s *groupState) Apart() []string {
	return slices.Concat(s.Keys, mapped(s.Grain, func(g namedSQL) string { return g.Name }))
}
