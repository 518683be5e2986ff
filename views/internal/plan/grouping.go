package plan

import (
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// A Grouping is the part of a query that turns Delta.Rows into the result.
type Grouping struct {
	// Keys and Arguments count the columns of Delta.Rows.
	Keys, Arguments int
	Aggregates      []Aggregate
	// Finish reads Totals, applies HAVING, and gives each group's hash and then the result's columns.
	Finish string
}

// An Aggregate is a call of count, sum or avg. Its FILTER has become part of its argument.
type Aggregate struct {
	Function string
	// Argument counts from 0 among the arguments. It is -1 for count(*).
	Argument int
}

type splitter struct {
	catalog    Catalog
	from       scope
	keys       []*pg.Node
	arguments  []*pg.Node
	aggregates []Aggregate
	err        error
}

// splitGrouping takes the grouping out of root, which then gives keys and arguments row by row.
func splitGrouping(root *pg.SelectStmt, catalog Catalog) (*Grouping, error) {
	if calls(slices.Concat(root.TargetList, root.GroupClause), catalog.SetReturning) {
		return nil, errors.New("a set-returning function beside an aggregate or in GROUP BY")
	}
	s := &splitter{catalog: catalog, from: findJoins(root, catalog).top, keys: slices.Clone(root.GroupClause)}
	finish := selectOf(columnNamed("hash"))
	finish.FromClause = []*pg.Node{pg.MakeSimpleRangeVarNode(Totals, 0)}
	finish.WhereClause = root.HavingClause
	for _, target := range root.TargetList {
		value := target.GetResTarget().Val
		s.substitute(value)
		finish.TargetList = append(finish.TargetList, pg.MakeResTargetNodeWithVal(value, 0))
	}
	if root.HavingClause != nil {
		s.substitute(root.HavingClause)
	}
	if s.err != nil {
		return nil, s.err
	}
	columns := slices.Concat(s.keys, s.arguments)
	if slices.ContainsFunc(columns, isWholeRow) {
		return nil, errors.New("a whole row as a group's key or an aggregate's argument")
	}
	root.TargetList, root.GroupClause, root.HavingClause = selectOf(columns...).TargetList, nil, nil
	root.GroupDistinct = false
	sql, err := deparse(finish)
	return &Grouping{Keys: len(s.keys), Arguments: len(s.arguments), Aggregates: s.aggregates, Finish: sql}, err
}

// substitute makes an expression read Totals in place of the query's tables.
func (s *splitter) substitute(expression *pg.Node) {
	walk(expression, func(message proto.Message) bool {
		node, ok := message.(*pg.Node)
		if !ok {
			return true
		}
		name := s.totalFor(node)
		if name != "" {
			node.Node = columnNamed(name).Node
		}
		return name == ""
	})
}

// totalFor returns the column of Totals that holds the node's value, or "" if there is none.
func (s *splitter) totalFor(node *pg.Node) string {
	if call := node.GetFuncCall(); call != nil && slices.Contains(s.catalog.Aggregates, lastName(call.Funcname)) {
		return fmt.Sprintf("a%d", 1+s.addAggregate(call))
	}
	if key := indexOf(s.keys, node); key >= 0 && len(all[*pg.ColumnRef](node)) > 0 {
		return fmt.Sprintf("k%d", 1+key)
	}
	if node.GetColumnRef() == nil {
		return ""
	}
	if !s.followsFromKeys(node.GetColumnRef()) {
		s.err = errors.New("an expression that repeats a GROUP BY key in another form")
	}
	s.keys = append(s.keys, proto.CloneOf(node))
	return fmt.Sprintf("k%d", len(s.keys))
}

// followsFromKeys reports whether the column's table has its whole primary key among the group's keys.
// Only then can the column become a key too without splitting a group.
func (s *splitter) followsFromKeys(column *pg.ColumnRef) bool {
	owner := s.from.owner(column)
	if owner == nil || len(owner.key) == 0 {
		return false
	}
	for _, part := range owner.key {
		grouped := slices.ContainsFunc(s.keys, func(key *pg.Node) bool {
			ref := key.GetColumnRef()
			return ref != nil && lastName(ref.Fields) == part && s.from.owner(ref) == owner
		})
		if !grouped {
			return false
		}
	}
	return true
}

func (s *splitter) addAggregate(call *pg.FuncCall) int {
	aggregate := Aggregate{Function: lastName(call.Funcname), Argument: -1}
	if argument := filteredArgument(call); argument != nil {
		if indexOf(s.arguments, argument) < 0 {
			s.arguments = append(s.arguments, argument)
		}
		aggregate.Argument = indexOf(s.arguments, argument)
	}
	if !slices.Contains(s.aggregates, aggregate) {
		s.aggregates = append(s.aggregates, aggregate)
	}
	return slices.Index(s.aggregates, aggregate)
}

// filteredArgument is NULL for the rows that FILTER rejects, which count, sum and avg all skip.
func filteredArgument(call *pg.FuncCall) *pg.Node {
	var argument *pg.Node
	if !call.AggStar {
		argument = call.Args[0]
	}
	if call.AggFilter == nil {
		return argument
	}
	if argument == nil {
		argument = pg.MakeAConstIntNode(1, 0)
	}
	return pg.MakeCaseExprNode(nil, []*pg.Node{pg.MakeCaseWhenNode(call.AggFilter, argument, 0)}, 0)
}

// isWholeRow reports whether a node would expand to several columns in a select list.
func isWholeRow(node *pg.Node) bool {
	return node.GetColumnRef() != nil && lastName(node.GetColumnRef().Fields) == ""
}

func indexOf(nodes []*pg.Node, node *pg.Node) int {
	return slices.IndexFunc(nodes, func(other *pg.Node) bool { return proto.Equal(other, node) })
}

func columnNamed(name string) *pg.Node {
	return pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(name)}, 0)
}

func selectOf(values ...*pg.Node) *pg.SelectStmt {
	statement := &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}
	for _, value := range values {
		statement.TargetList = append(statement.TargetList, pg.MakeResTargetNodeWithVal(value, 0))
	}
	return statement
}
