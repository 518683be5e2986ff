package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// The relations that the SQL in a Delta reads, beside the query's own tables.
const (
	// Added and Removed hold one input's changed rows, under that input's column names.
	Added   = "added"
	Removed = "removed"
	// Totals has a row for each group: hash, its keys k1, k2, ... and its aggregates a1, a2, ...
	Totals = "totals"
)

// maxSelfJoin bounds the terms: a table that is joined n times gives 3^n - 1 of them.
const maxSelfJoin = 3

// A Catalog tells Derive what only the warehouse knows.
type Catalog struct {
	// Inputs are the tables that the query reads.
	Inputs []Relation
	// Aggregates and SetReturning name the query's functions of those kinds.
	Aggregates, SetReturning []string
}

// A Relation is an input as the resolved query sees it.
type Relation struct {
	Name string
	// Stored has the name under which each of Columns can be indexed.
	Columns, Stored []string
	// Varchar names the columns that Postgres relabels as text to compare them.
	Varchar []string
	Key     []string
}

// A Delta says how a query's result follows from changes to its inputs.
type Delta struct {
	// Rows is the query without its grouping. For a grouped query it gives the keys, then the arguments.
	Rows string
	// Terms add up, for each input, to the change in Rows. They read every table as it was before that change.
	Terms [][]Term
	// Grouping is nil if Rows is the result.
	Grouping *Grouping
	// Lookups are, for each input, the lists of expressions by which joins find its rows.
	Lookups [][][]string
	// Scanned lists the inputs that a join has no equality to find rows of.
	Scanned []int
}

// A Term is a query whose rows enter Rows (Sign 1) or leave it (Sign -1).
type Term struct {
	SQL  string
	Sign int
	// Changed counts the uses of the table that read changed rows.
	Changed int
}

// Derive works out the delta strategy. Its error names the construct that rules the strategy out.
func (r *Resolved) Derive(catalog Catalog) (*Delta, error) {
	root := proto.CloneOf(r.root)
	if err := checkLinear(root, catalog); err != nil {
		return nil, err
	}
	delta := &Delta{}
	joins := findJoins(root, catalog)
	delta.Lookups, delta.Scanned = joins.lookups(), joins.scanned()
	var err error
	if isGrouped(root, catalog) {
		if delta.Grouping, err = splitGrouping(root, catalog); err != nil {
			return nil, err
		}
	}
	for _, statement := range all[*pg.SelectStmt](root) {
		statement.SortClause = nil
	}
	if delta.Rows, err = deparse(root); err != nil {
		return nil, err
	}
	for _, input := range catalog.Inputs {
		terms, err := deriveTerms(root, input.Name)
		if err != nil {
			return nil, err
		}
		delta.Terms = append(delta.Terms, terms)
	}
	return delta, nil
}

// checkLinear accepts a query that, apart from grouping at the top, treats each row of each table by itself.
func checkLinear(root *pg.SelectStmt, catalog Catalog) error {
	construct := ""
	walk(root, func(message proto.Message) bool {
		if construct == "" {
			construct = nonlinear(message, root, catalog)
		}
		return construct == ""
	})
	if construct != "" {
		return errors.New(construct)
	}
	for _, name := range catalog.Aggregates {
		if name != "count" && name != "sum" && name != "avg" {
			return fmt.Errorf("the aggregate %s", name)
		}
	}
	return nil
}

func nonlinear(message proto.Message, root *pg.SelectStmt, catalog Catalog) string {
	switch node := message.(type) {
	case *pg.SelectStmt:
		return nonlinearClause(node, node == root, catalog)
	case *pg.JoinExpr:
		if node.Jointype != pg.JoinType_JOIN_INNER {
			return "a " + strings.TrimPrefix(node.Jointype.String(), "JOIN_") + " JOIN"
		}
	case *pg.SubLink:
		return "a subquery in an expression"
	case *pg.WindowDef:
		return "a window function"
	case *pg.GroupingSet, *pg.GroupingFunc:
		return "grouping sets"
	case *pg.FuncCall:
		if node.AggDistinct || len(node.AggOrder) > 0 {
			return fmt.Sprintf("DISTINCT or ORDER BY inside %s", lastName(node.Funcname))
		}
	}
	return ""
}

func nonlinearClause(statement *pg.SelectStmt, top bool, catalog Catalog) string {
	switch {
	case statement.WithClause != nil:
		return "a WITH query"
	case statement.LimitCount != nil || statement.LimitOffset != nil:
		return "LIMIT or OFFSET"
	case len(statement.DistinctClause) > 0:
		return "DISTINCT"
	case statement.Op == pg.SetOperation_SETOP_UNION && !statement.All:
		return "UNION without ALL"
	case statement.Op == pg.SetOperation_SETOP_INTERSECT || statement.Op == pg.SetOperation_SETOP_EXCEPT:
		return strings.TrimPrefix(statement.Op.String(), "SETOP_")
	case !top && isGrouped(statement, catalog):
		return "grouping inside a subquery or a UNION"
	case calls(statement.SortClause, catalog.SetReturning):
		return "a set-returning function in ORDER BY"
	}
	return ""
}

func isGrouped(statement *pg.SelectStmt, catalog Catalog) bool {
	return len(statement.GroupClause) > 0 || statement.HavingClause != nil ||
		calls(statement.TargetList, catalog.Aggregates) || calls(statement.SortClause, catalog.Aggregates)
}

func calls(expressions []*pg.Node, functions []string) bool {
	return slices.ContainsFunc(all[*pg.FuncCall](&pg.List{Items: expressions}), func(call *pg.FuncCall) bool {
		return slices.Contains(functions, lastName(call.Funcname))
	})
}
