package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// The strategies.
const (
	// Delta works out the result's change from the inputs' changes.
	Delta = plan.ByDelta
	// Keyed finds the keys that a change touches, and runs a part of the query again for those.
	Keyed = plan.ByKey
	// Full runs the query, or a stage of it, again and writes the difference.
	Full = plan.InFull
)

// A Plan says how one version of a view is kept. It does not change, and may be shared.
type Plan struct {
	Spec Spec
	// Strategy is that of the costliest stage, and Reason says why. Rewrite may say how to avoid Full.
	Strategy, Reason, Rewrite string
	Stages                    []Stage
	Warnings                  []string
	Columns                   []Column
	// ReadsClock is true if the result can change while the inputs do not.
	ReadsClock bool
	// Fingerprint differs between two plans if state made under one cannot serve the other.
	Fingerprint string
	Inputs      []Input

	definitions []definition
	program     *program
	facts       facts
	// printed is the query as Postgres prints it back, and reads has the columns that it depends on.
	printed string
	reads   []InputColumn
	// outbox is set by WithOutbox.
	outbox *[]string
}

// A Column is one column of a result.
type Column struct {
	Name string `json:"name"`
	// Type is spelled as format_type does.
	Type string `json:"type"`
	// Collation is empty for the type's default.
	Collation string `json:"collation,omitempty"`
}

// An Input is one table that a query reads, however many times and under whatever names.
type Input struct {
	// Ref is the first of the query's names for the table.
	Ref   plan.Ref
	Table schemas.Table
	// Columns are those to stage, in the table's order: the ones that the query uses, and the key.
	Columns []string

	fields []field // one for each of Columns
}

// A field is a column of an input as the warehouse holds it.
type field struct {
	source string // the source's name for it
	name   string // the name in SQL
	local  localType
}

var errMixedCollations = errors.New("the query compares text of different collations")

// Plan checks a view against the tables that its SQL names, and chooses a strategy. It changes nothing.
// What is wrong with the spec is a *plan.Refusal.
func (w *Warehouse) Plan(ctx context.Context, spec Spec, tables map[plan.Ref]schemas.Table) (*Plan, error) {
	if err := checkName(spec); err != nil {
		return nil, err
	}
	query, err := plan.Parse(spec.SQL)
	if err != nil {
		return nil, err
	}
	leave, err := w.plans.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	var planned *Plan
	planWith := func(ignoreCollations bool) error {
		p, err := newPlanner(ctx, w.control, query, statementLimit)
		if err != nil {
			return err
		}
		defer p.tx.Rollback(ctx)
		p.spec, p.types.ignoreCollations = spec, ignoreCollations
		planned, err = p.plan(ctx, tables)
		return err
	}
	err = w.healing(ctx, func() error { return planWith(false) })
	if errors.Is(err, errMixedCollations) {
		// Each source's default collation is an explicit one here, and Postgres compares no two of those.
		err = planWith(true)
	}
	return planned, explain("plan "+spec.objects().String(), err)
}

func (p *planner) plan(ctx context.Context, tables map[plan.Ref]schemas.Table) (*Plan, error) {
	if err := p.enterTimeZone(ctx); err != nil {
		return nil, err
	}
	result := &Plan{Spec: p.spec}
	if err := p.createShadows(ctx, tables, result); err != nil {
		return nil, err
	}
	names, found, err := p.vet(ctx, false)
	if err != nil {
		return nil, err
	}
	view := p.scratch + ".query"
	if err := p.createView(ctx, view, names, result); err != nil {
		return nil, err
	}
	sql, err := p.printView(ctx, view)
	if err != nil {
		return nil, err
	}
	resolved, err := plan.Resolve(sql)
	if err != nil {
		return nil, err
	}
	if word := frozenClockWord(p.query, resolved); word != "" {
		return nil, &plan.Refusal{Cause: fmt.Sprintf("Postgres reads '%s' once, and the view would keep that moment for ever", word), Cure: "use now() or current_date"}
	}
	result.facts, result.ReadsClock = found, found.readsClock || resolved.CastsClockWord()
	if err := p.keepUsedColumns(ctx, view, resolved, result); err != nil {
		return nil, err
	}
	if err := errors.Join(p.checkIndexes(ctx, result.Columns), checkRoles(ctx, p.tx, p.spec.Grants)); err != nil {
		return nil, err
	}
	if err := p.chooseStrategy(ctx, sql, found, result); err != nil {
		return nil, err
	}
	p.collectDefinitions(sql, result)
	result.printed, result.Fingerprint = sql, fingerprint(result)
	return result, nil
}

func (p *planner) enterTimeZone(ctx context.Context) error {
	_, err := p.tx.Exec(ctx, setTimeZone, p.spec.timeZone())
	if isStatementFault(err) {
		return &plan.Refusal{Cause: fmt.Sprintf("the warehouse knows no time zone %q", p.spec.TimeZone), Cure: "use a name such as Europe/Oslo"}
	}
	return err
}

const setTimeZone = "SELECT set_config('TimeZone', $1, true)"

func frozenClockWord(query *plan.Query, resolved *plan.Resolved) string {
	kept := resolved.ClockWords()
	for _, word := range query.ClockWords() {
		i := slices.Index(kept, word)
		if i < 0 {
			return word
		}
		kept = slices.Delete(kept, i, i+1)
	}
	return ""
}

func (p *planner) checkIndexes(ctx context.Context, columns []Column) error {
	names := mapped(columns, func(c Column) string { return c.Name })
	for _, index := range p.spec.Indexes {
		if len(index) == 0 {
			return &plan.Refusal{Cause: "an index has no columns", Cure: "name at least one column of the result"}
		}
		for _, name := range index {
			if !slices.Contains(names, name) {
				return &plan.Refusal{Cause: fmt.Sprintf("the result has no column %q to index", name), Cure: fmt.Sprintf("did you mean %s?", plan.Nearest(name, names))}
			}
		}
		table := p.scratch + ".indexed"
		err := try(ctx, p.tx, fmt.Sprintf("CREATE TABLE %s (%s)", table, commas(mapped(columns, Column.declaration))),
			fmt.Sprintf("CREATE INDEX ON %s (%s)", table, storedList(index)), "DROP TABLE "+table)
		if isStatementFault(err) {
			return &plan.Refusal{Cause: fmt.Sprintf("cannot index %s: %s", commas(index), serverError(err).Message), Cure: "cast the column in the query, or leave the index out"}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func checkRoles(ctx context.Context, tx pgx.Tx, grants []string) error {
	if len(grants) == 0 {
		return nil
	}
	roles, err := selectColumn[string](ctx, tx, "SELECT rolname::text FROM pg_roles ORDER BY 1")
	if err != nil {
		return err
	}
	for _, role := range grants {
		if role = roleName(role); role != everyone && !slices.Contains(roles, role) {
			return &plan.Refusal{
				Cause: fmt.Sprintf("the warehouse has no role %q (the nearest is %s)", role, plan.Nearest(role, roles)),
				Cure:  "correct the name, or run CREATE ROLE " + plan.Spell(role),
			}
		}
	}
	return nil
}

// collectDefinitions keeps those that the staged columns need, and those that the query casts to.
func (p *planner) collectDefinitions(sql string, result *Plan) {
	var needs []definition
	for _, input := range result.Inputs {
		for _, f := range input.fields {
			needs = append(needs, f.local.needs...)
		}
	}
	for _, named := range p.named {
		if strings.Contains(sql, named.local.element) {
			needs = append(needs, named.local.needs...)
		}
	}
	for _, need := range needs {
		if !slices.Contains(result.definitions, need) {
			result.definitions = append(result.definitions, need)
		}
	}
}
