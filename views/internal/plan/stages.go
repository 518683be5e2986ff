package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// The strategies of a stage.
const (
	ByDelta = "delta"
	ByKey   = "keyed"
	InFull  = "full"
)

// What the SQL of a Stage reads, beside inputs and the tables of earlier stages.
const (
	// Moved holds one relation's added and removed rows together.
	Moved = "moved"
	// Driver holds the rows of a keyed stage's driver that have a touched key.
	Driver = "driver"
	// Hash is the first column of a stage's table. The others are c1, c2, ...
	Hash = "datasponge_hash"
)

// maxStages keeps a batch's fixed cost, and the time to plan, within bounds.
const maxStages = 64

// A Stage is a SELECT over inputs and earlier stages, whose rows are kept in a table.
type Stage struct {
	Strategy string
	// Does says what the stage is for, Key what it is split by, and Reason what makes it InFull.
	Does, Key, Reason string
	// SQL gives every row. If the stage has a Driver, the row's key comes first.
	SQL string
	// Reads names the relations that SQL reads.
	Reads []string
	// ReadsClock is true if the stage must be run again even when none of those has changed.
	ReadsClock bool
	// Lookups are the lists of expressions by which the stage finds a relation's rows.
	Lookups map[string][][]string

	// Delta is set under ByDelta. Its inputs are Reads.
	Delta *Delta

	// A stage with a Driver has rows only for that relation's keys, which are in KeyColumn. Rerun is
	// SQL for some of those, and Touches give the keys that a change to a relation may matter to.
	// Any other stage that is not ByDelta is run whole after every change.
	Driver, KeyColumn, Rerun string
	Touches                  map[string][]string
}

// A Builder makes the tables of stages as they are planned, so that Postgres can check each step.
type Builder interface {
	// Add makes an empty table for the stage's rows. It returns ErrClock for one that reads the clock and does not say so.
	Add(stage *Stage) (schema, table string, err error)
	// Describe returns what kind each of a query's columns is.
	Describe(sql string) ([]ColumnKind, error)
}

// A ColumnKind says what can be done with a column's values.
type ColumnKind struct {
	// Exact is true for integers and numerics, whose sums can be taken back.
	Exact bool
	// Equal values hash alike if Hashable, and have the same text if OneSpelling.
	Hashable, OneSpelling bool
}

// An Obstacle is the construct that keeps a query from being split.
type Obstacle struct {
	Construct string
	// Rewrite says how to do without it, where there is a way.
	Rewrite string
}

func (o *Obstacle) Error() string { return o.Construct }

func obstacle(construct string) error { return &Obstacle{Construct: construct} }

// A relation is an input, or the table of a stage.
type relation struct {
	Relation
	schema string
	staged bool
	// single is true if it never has more than one row, and reduced if its rows stand for groups.
	single, reduced bool
	// timed is true if its rows depend on the clock, and clockValue is set if it holds nothing but such a value.
	timed      bool
	clockValue *pg.Node
	// spelled has the query's own words for each of a stage's columns.
	spelled []string
}

// A compiler splits a query into stages, from the inside out.
type compiler struct {
	catalog Catalog
	builder Builder
	*normalizer
	relations map[string]*relation
	stages    []*Stage
	// shared has the stage of each WITH query that has one.
	shared map[*pg.CommonTableExpr]*relation
	// needsOrder is true if something in the query may depend on the order of a subquery's rows.
	needsOrder bool
	steps      int
}

// Split plans the query as stages, of which the last gives its result. An error that is an
// *Obstacle means that it must be run whole. Any other is the builder's.
func (r *Resolved) Split(catalog Catalog, builder Builder) ([]*Stage, error) {
	return r.split(catalog, builder, func(c *compiler, root *pg.SelectStmt) error {
		c.isolateClock(root)
		_, err := c.compile(root)
		return err
	})
}

func (r *Resolved) split(catalog Catalog, builder Builder, compile func(*compiler, *pg.SelectStmt) error) ([]*Stage, error) {
	c := &compiler{catalog: catalog, builder: builder, relations: map[string]*relation{}, shared: map[*pg.CommonTableExpr]*relation{}}
	for _, input := range catalog.Inputs {
		c.relations[input.Name] = &relation{Relation: input}
	}
	root := proto.CloneOf(r.root)
	var err error
	if c.normalizer, err = normalize(root, catalog); err != nil {
		return nil, err
	}
	if err := c.checkAggregates(root); err != nil {
		return nil, err
	}
	c.needsOrder = c.dependsOnOrder(root)
	if err = compile(c, root); errors.Is(err, errUnfaithful) {
		err = obstacle(err.Error())
	}
	return c.stages, err
}

// compile makes the stages of a query that has no outer reference, and takes its tree apart in doing so.
// It peels the query's clauses off in the reverse of the order in which SQL evaluates them.
func (c *compiler) compile(s *pg.SelectStmt) (*relation, error) {
	if c.steps++; c.steps > 4*maxStages {
		return nil, errTooManyStages
	}
	switch {
	case c.isClockQuery(s):
		return c.clock(s)
	case s.LimitCount != nil || s.LimitOffset != nil:
		return c.limit(s)
	case s.Larg != nil:
		return c.setOperation(s)
	case len(s.DistinctClause) > 0:
		return c.distinct(s)
	}
	grouped := c.isGrouped(s)
	if calls(s.SortClause, c.catalog.SetReturning) {
		return nil, obstacle("a set-returning function in ORDER BY")
	}
	if s.SortClause = nil; grouped != c.isGrouped(s) {
		return nil, obstacle("an aggregate that stands only in ORDER BY")
	}
	switch {
	case len(windowsOf(s)) > 0:
		return c.window(s)
	case grouped:
		return c.group(s)
	}
	return c.rows(s)
}

var errTooManyStages = &Obstacle{Construct: fmt.Sprintf("more than %d stages", maxStages), Rewrite: "split it into several views"}

// add completes a stage from its tree, and makes its table.
func (c *compiler) add(stage *Stage, s *pg.SelectStmt) (made *relation, err error) {
	if len(c.stages) == maxStages {
		return nil, errTooManyStages
	}
	if stage.SQL, err = deparse(s); err != nil {
		return nil, err
	}
	made = &relation{staged: true, reduced: true, timed: stage.ReadsClock, Relation: Relation{Columns: []string{Hash}}}
	for _, use := range all[*pg.RangeVar](s) {
		if !slices.Contains(stage.Reads, use.Relname) {
			stage.Reads = append(stage.Reads, use.Relname)
			made.reduced = made.reduced && c.relations[use.Relname].reduced
			made.timed = made.timed || c.relations[use.Relname].timed
		}
	}
	if made.timed && stage.Delta != nil && len(stage.Delta.Scanned) > 0 {
		// Each tick would read a whole table.
		return nil, ErrClock
	}
	if stage.Strategy == InFull && !made.reduced && !stage.ReadsClock {
		// The stages before it would only add their cost to that of a run over all the rows.
		return nil, &Obstacle{Construct: stage.Reason, Rewrite: rewrites[stage.Reason]}
	}
	targets := firstBranch(s).TargetList
	if stage.Driver != "" {
		targets = targets[1:]
	}
	for i := range max(len(targets), valuesWidth(s)) {
		made.Columns, made.spelled = append(made.Columns, position(i)), append(made.spelled, "")
		if i < len(targets) {
			made.spelled[i] = cmp.Or(targets[i].GetResTarget().Name, c.spell(targets[i]))
		}
	}
	made.Stored = made.Columns
	if made.schema, made.Name, err = c.builder.Add(stage); err != nil {
		return nil, err
	}
	c.relations[made.Name], c.stages = made, append(c.stages, stage)
	return made, nil
}

// addDelta makes a stage of a query that is linear, apart from counts and sums at its top.
func (c *compiler) addDelta(s *pg.SelectStmt, does string) (made *relation, err error) {
	if err := c.stageSelfJoins(s); err != nil {
		return nil, err
	}
	catalog := Catalog{SetReturning: c.catalog.SetReturning}
	for _, use := range all[*pg.RangeVar](s) {
		if !slices.ContainsFunc(catalog.Inputs, func(r Relation) bool { return r.Name == use.Relname }) {
			catalog.Inputs = append(catalog.Inputs, c.relations[use.Relname].Relation)
		}
	}
	for _, call := range all[*pg.FuncCall](s) {
		if c.isAggregate(call) {
			catalog.Aggregates = append(catalog.Aggregates, lastName(call.Funcname))
		}
	}
	stage := &Stage{Strategy: ByDelta, Does: does, Key: c.spell(s.GroupClause...), Lookups: map[string][][]string{}}
	if stage.Delta, err = (&Resolved{s}).Derive(catalog); err != nil {
		return nil, obstacle(err.Error())
	}
	for i, input := range catalog.Inputs {
		stage.Lookups[input.Name] = stage.Delta.Lookups[i]
	}
	return c.add(stage, s)
}

// addKeyed makes a stage whose rows follow from those of the driver with the same key.
func (c *compiler) addKeyed(stage *Stage, s *pg.SelectStmt, driver *pg.RangeVar, keyColumn string) (made *relation, err error) {
	alias := visibleName(driver)
	stage.Strategy, stage.Driver, stage.KeyColumn = ByKey, driver.Relname, keyColumn
	stage.touch(driver.Relname, fmt.Sprintf("SELECT %s FROM %s", keyColumn, Moved))
	if keyColumn != Hash {
		stage.lookUp(driver.Relname, keyColumn)
	}
	for _, branch := range branchesOf(s) {
		branch.TargetList = slices.Insert(branch.TargetList, 0, targetOf(columnOf(alias, keyColumn)))
	}
	rerun := proto.CloneOf(s)
	for _, use := range all[*pg.RangeVar](rerun) {
		if visibleName(use) == alias {
			use.Schemaname, use.Relname = "", Driver
		}
	}
	if stage.Rerun, err = deparse(rerun); err != nil {
		return nil, err
	}
	return c.add(stage, s)
}

func (s *Stage) touch(relation, sql string) {
	if s.Touches == nil {
		s.Touches = map[string][]string{}
	}
	s.Touches[relation] = append(s.Touches[relation], sql)
}

func (s *Stage) lookUp(relation string, expressions ...string) {
	if s.Lookups == nil {
		s.Lookups = map[string][][]string{}
	}
	if len(expressions) > 0 {
		s.Lookups[relation] = append(s.Lookups[relation], expressions)
	}
}

// What makes a stage InFull.
const (
	unpartitionedWindow = "a window with no PARTITION BY key that all its windows share"
	ungroupedAggregate  = "an aggregate with no GROUP BY that is no count, exact sum, min or max"
	unboundedOffset     = "OFFSET without LIMIT"
	unlinkedTable       = "an outer join or subquery that no equality ties to the outer row"
	clockReading        = "a reading of the clock that is no plain comparison with a row's value"
)

// RewriteFor says how to do without the Reason of a stage.
func RewriteFor(reason string) string { return rewrites[reason] }

var rewrites = map[string]string{
	unpartitionedWindow: "give every window a PARTITION BY column in common, or compute a grand total in a second view and join it when reading",
	ungroupedAggregate:  "add a GROUP BY; for count(DISTINCT x), count the rows of a SELECT DISTINCT x; for a sum of floats, cast them to numeric",
	clockReading:        "compare a column with the clock, as in placed > now() - interval '1 hour'; or keep the time as a column, and use now() when reading the view",
	unboundedOffset:     "add a LIMIT",
	unlinkedTable:       "add an equality between the two, or compute the shared value in a second view and join it when reading",
}
