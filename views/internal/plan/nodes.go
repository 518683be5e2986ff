package plan

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// position names the i-th column of a stage's table, counting from 0.
func position(i int) string { return fmt.Sprintf("c%d", i+1) }

func positions(count int) []string {
	columns := make([]string, count)
	for i := range columns {
		columns[i] = position(i)
	}
	return columns
}

func columnOf(alias, name string) *pg.Node {
	return pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(alias), pg.MakeStrNode(name)}, 0)
}

// columnsOf refers to the first columns of a stage's table.
func columnsOf(alias string, count int) []*pg.Node {
	columns := make([]*pg.Node, count)
	for i := range columns {
		columns[i] = columnOf(alias, position(i))
	}
	return columns
}

func targetOf(value *pg.Node) *pg.Node { return pg.MakeResTargetNodeWithVal(value, 0) }

func valuesOf(targets []*pg.Node) []*pg.Node {
	values := make([]*pg.Node, len(targets))
	for i, target := range targets {
		values[i] = target.GetResTarget().Val
	}
	return values
}

func list(nodes ...*pg.Node) *pg.List {
	return &pg.List{Items: slices.DeleteFunc(slices.Clone(nodes), func(node *pg.Node) bool { return node == nil })}
}

func cloneAll(nodes []*pg.Node) []*pg.Node { return proto.CloneOf(list(nodes...)).Items }

func selectFrom(from *pg.Node, values ...*pg.Node) *pg.SelectStmt {
	s := selectOf(values...)
	s.FromClause = []*pg.Node{from}
	return s
}

func derivedTable(s *pg.SelectStmt, alias string, columns []string) *pg.Node {
	table := &pg.RangeSubselect{Subquery: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: s}}, Alias: &pg.Alias{Aliasname: alias}}
	for _, name := range columns {
		table.Alias.Colnames = append(table.Alias.Colnames, pg.MakeStrNode(name))
	}
	return &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: table}}
}

func joinOf(kind pg.JoinType, left, right, condition *pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_JoinExpr{JoinExpr: &pg.JoinExpr{Jointype: kind, Larg: left, Rarg: right, Quals: condition}}}
}

func setOf(op pg.SetOperation, all bool, left, right *pg.SelectStmt) *pg.SelectStmt {
	return &pg.SelectStmt{Op: op, All: all, Larg: left, Rarg: right, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}
}

// become gives a statement another's contents, for those who point at it.
func become(s, other *pg.SelectStmt) {
	proto.Reset(s)
	proto.Merge(s, other)
}

// expression parses one of our own expressions, with copies of the parts in place of $1, $2, ...
func expression(sql string, parts ...*pg.Node) *pg.Node {
	s, err := parseSelect("SELECT " + sql)
	if err != nil {
		panic(err)
	}
	value := s.TargetList[0].GetResTarget().Val
	eachNode(value, func(node *pg.Node) bool {
		parameter := node.GetParamRef()
		if parameter != nil {
			node.Node = proto.CloneOf(parts[parameter.Number-1]).Node
		}
		return parameter == nil
	})
	return value
}

// eachNode visits the nodes of a tree, and what lies below those for which visit returns true.
func eachNode(root proto.Message, visit func(*pg.Node) bool) {
	walk(root, func(message proto.Message) bool {
		node, isNode := message.(*pg.Node)
		return !isNode || visit(node)
	})
}

func conjuncts(condition *pg.Node) []*pg.Node {
	switch logic := condition.GetBoolExpr(); {
	case condition == nil:
		return nil
	case logic.GetBoolop() == pg.BoolExprType_AND_EXPR:
		return operands(logic)
	}
	return []*pg.Node{condition}
}

func conjunction(parts []*pg.Node) *pg.Node {
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return pg.MakeBoolExprNode(pg.BoolExprType_AND_EXPR, parts, 0)
}

func branchesOf(s *pg.SelectStmt) []*pg.SelectStmt {
	if s.Larg == nil {
		return []*pg.SelectStmt{s}
	}
	return append(branchesOf(s.Larg), branchesOf(s.Rarg)...)
}

func firstBranch(s *pg.SelectStmt) *pg.SelectStmt { return branchesOf(s)[0] }

func valuesWidth(s *pg.SelectStmt) int {
	if rows := firstBranch(s).ValuesLists; len(rows) > 0 {
		return len(rows[0].GetList().Items)
	}
	return 0
}

func widthOf(s *pg.SelectStmt) int { return max(len(firstBranch(s).TargetList), valuesWidth(s)) }

func hasSubquery(root proto.Message) bool { return len(all[*pg.SubLink](root)) > 0 }

// readsTables counts the clock as a table.
func readsTables(root proto.Message) bool { return len(all[*pg.RangeVar](root)) > 0 || readsNow(root) }

// The functions below need a tree that has been normalized.

// definedIn returns the aliases of the FROM items in a tree.
func definedIn(root proto.Message) []string {
	var aliases []string
	for _, alias := range all[*pg.Alias](root) {
		aliases = append(aliases, alias.Aliasname)
	}
	return aliases
}

// freeIn returns the aliases that a tree refers to and does not define.
func freeIn(root proto.Message) []string {
	defined, free := definedIn(root), []string{}
	for _, column := range all[*pg.ColumnRef](root) {
		if alias := names(column.Fields)[0]; !slices.Contains(defined, alias) && !slices.Contains(free, alias) {
			free = append(free, alias)
		}
	}
	return free
}

func refersOnlyTo(root proto.Message, aliases ...string) bool {
	return !slices.ContainsFunc(freeIn(root), func(alias string) bool { return !slices.Contains(aliases, alias) })
}

func refersTo(root proto.Message, aliases []string) bool {
	return slices.ContainsFunc(freeIn(root), func(alias string) bool { return slices.Contains(aliases, alias) })
}
