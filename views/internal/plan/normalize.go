package plan

import (
	"cmp"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// maxItems bounds how far WITH queries that use each other can multiply a query.
const maxItems = 400

// A normalizer rewrites a query so that its parts can be moved without a thought for scopes:
//
//   - Every FROM item has an alias that no other has, and every column is named by one.
//   - A FROM clause is one tree of joins, with ON in place of USING.
//   - WITH queries and named windows are written out where they are used.
type normalizer struct {
	inputs []Relation
	// items describes each alias.
	items map[string]*fromItem
	// writtenOut tells which subqueries are copies of which WITH query.
	writtenOut map[*pg.SelectStmt]*pg.CommonTableExpr
	err        error
}

type fromItem struct {
	columns []string
	// table is empty unless the item is an input or a stage.
	table string
}

// A frame is what one SELECT can name.
type frame struct {
	outer   *frame
	aliases map[string]string
	columns []namedColumn
	with    []*pg.CommonTableExpr
}

type namedColumn struct {
	name string
	// value has the type that SQL gives the column. A column merged by USING is compared by joined,
	// which an index can serve.
	value, joined *pg.Node
}

func normalize(root *pg.SelectStmt, catalog Catalog) (*normalizer, error) {
	n := &normalizer{inputs: catalog.Inputs, items: map[string]*fromItem{}, writtenOut: map[*pg.SelectStmt]*pg.CommonTableExpr{}}
	n.statement(root, nil)
	return n, n.err
}

func (n *normalizer) fail(construct string) {
	if n.err == nil {
		n.err = obstacle(construct)
	}
}

func (n *normalizer) newAlias(table string, columns []string) string {
	alias := fmt.Sprintf("t%d", len(n.items)+1)
	n.items[alias] = &fromItem{columns, table}
	return alias
}

// statement returns the names of the statement's columns.
func (n *normalizer) statement(s *pg.SelectStmt, outer *frame) (columns []string) {
	if s.WithClause.GetRecursive() {
		n.fail("a recursive WITH query")
	}
	if len(n.items) > maxItems {
		n.fail(fmt.Sprintf("more than %d tables and subqueries, once its WITH queries are written out", maxItems))
	}
	if n.err != nil {
		return nil
	}
	for _, query := range s.WithClause.GetCtes() {
		outer = &frame{outer: outer, with: []*pg.CommonTableExpr{query.GetCommonTableExpr()}}
	}
	if s.WithClause = nil; s.Larg != nil {
		columns = n.statement(s.Larg, outer)
		n.statement(s.Rarg, outer)
		n.expressions(outer, slices.Concat(s.SortClause, []*pg.Node{s.LimitCount, s.LimitOffset})...)
		return columns
	}
	f := &frame{outer: outer, aliases: map[string]string{}}
	var tree *pg.Node
	for _, item := range s.FromClause {
		f.columns = append(f.columns, n.from(item, f)...)
		if tree != nil {
			item = joinOf(pg.JoinType_JOIN_INNER, tree, item, nil)
		}
		tree = item
	}
	s.FromClause = list(tree).Items
	for _, node := range s.TargetList {
		target := node.GetResTarget()
		if target.Name == "" {
			target.Name = lastName(target.Val.GetColumnRef().GetFields())
		}
		columns = append(columns, cmp.Or(target.Name, "?column?"))
	}
	for i := range valuesWidth(s) {
		columns = append(columns, fmt.Sprintf("column%d", i+1))
	}
	writeOutWindows(s)
	n.expressions(f, slices.Concat(s.TargetList, s.ValuesLists, s.GroupClause, s.DistinctClause, s.SortClause,
		[]*pg.Node{s.WhereClause, s.HavingClause, s.LimitCount, s.LimitOffset})...)
	return columns
}

func writeOutWindows(s *pg.SelectStmt) {
	named := map[string]*pg.WindowDef{}
	inherit := func(window *pg.WindowDef) {
		if base := named[window.Refname]; base != nil {
			window.PartitionClause = cloneAll(base.PartitionClause)
			if len(window.OrderClause) == 0 {
				window.OrderClause = cloneAll(base.OrderClause)
			}
		}
		window.Name, window.Refname = "", ""
	}
	for _, node := range s.WindowClause {
		named[node.GetWindowDef().Name] = node.GetWindowDef()
		inherit(node.GetWindowDef())
	}
	for _, call := range windowsOf(s) {
		if whole := named[call.Over.Name]; whole != nil {
			call.Over = proto.CloneOf(whole)
		}
		inherit(call.Over)
	}
	s.WindowClause = nil
}

// from returns the columns that a FROM item offers.
func (n *normalizer) from(node *pg.Node, f *frame) []namedColumn {
	if table := node.GetRangeVar(); table != nil && table.Schemaname == "" {
		return n.withQuery(node, f)
	}
	switch item := node.Node.(type) {
	case *pg.Node_RangeVar:
		table := item.RangeVar
		if table.Alias = cmp.Or(table.Alias, &pg.Alias{Aliasname: table.Relname}); len(table.Alias.Colnames) > 0 {
			n.fail("a table whose columns are renamed in its alias")
		}
		input := n.inputs[slices.IndexFunc(n.inputs, func(r Relation) bool { return r.Name == table.Relname })]
		return n.define(table.Alias, table.Relname, input.Columns, f)
	case *pg.Node_RangeSubselect:
		visible := f.outer
		if item.RangeSubselect.Lateral {
			visible = f
		}
		item.RangeSubselect.Alias = cmp.Or(item.RangeSubselect.Alias, &pg.Alias{})
		return n.define(item.RangeSubselect.Alias, "", n.statement(item.RangeSubselect.Subquery.GetSelectStmt(), visible), f)
	case *pg.Node_RangeFunction:
		function := item.RangeFunction
		n.expressions(f, function.Functions...)
		var columns []string
		for _, definition := range function.Coldeflist {
			columns = append(columns, definition.GetColumnDef().Colname)
		}
		function.Alias = cmp.Or(function.Alias, &pg.Alias{})
		return n.define(function.Alias, "", columns, f)
	case *pg.Node_JoinExpr:
		return n.join(item.JoinExpr, f)
	}
	n.fail("XMLTABLE or JSON_TABLE beside constructs that need stages")
	return nil
}

func (n *normalizer) withQuery(node *pg.Node, f *frame) []namedColumn {
	use := node.GetRangeVar()
	for at := f; at != nil; at = at.outer {
		if len(at.with) == 0 || at.with[0].Ctename != use.Relname {
			continue
		}
		query := proto.CloneOf(at.with[0].Ctequery.GetSelectStmt())
		n.writtenOut[query] = at.with[0]
		columns := renamed(renamed(n.statement(query, at.outer), at.with[0].Aliascolnames), use.Alias.GetColnames())
		node.Node = derivedTable(query, visibleName(use), columns).Node
		return n.define(node.GetRangeSubselect().Alias, "", columns, f)
	}
	n.fail("a WITH query that cannot be found")
	return nil
}

func renamed(columns []string, aliases []*pg.Node) []string {
	return append(names(aliases), columns[min(len(aliases), len(columns)):]...)
}

func (n *normalizer) define(alias *pg.Alias, table string, columns []string, f *frame) []namedColumn {
	columns = renamed(columns, alias.Colnames)
	unique := n.newAlias(table, columns)
	f.aliases[alias.Aliasname], alias.Aliasname = unique, unique
	offered := make([]namedColumn, len(columns))
	for i, name := range columns {
		offered[i] = namedColumn{name, columnOf(unique, name), columnOf(unique, name)}
	}
	return offered
}

func (n *normalizer) join(join *pg.JoinExpr, f *frame) []namedColumn {
	if join.Alias != nil || join.JoinUsingAlias != nil || join.IsNatural {
		n.fail("a join that has an alias of its own")
	}
	before := f.columns
	left := n.from(join.Larg, f)
	f.columns = slices.Concat(before, left)
	right := n.from(join.Rarg, f)
	f.columns = slices.Concat(left, right)
	n.expressions(f, join.Quals)
	f.columns = before

	var merged []namedColumn
	var equalities []*pg.Node
	for _, name := range names(join.UsingClause) {
		named := func(column namedColumn) bool { return column.name == name }
		l, r := slices.IndexFunc(left, named), slices.IndexFunc(right, named)
		if l < 0 || r < 0 {
			n.fail("a USING column that cannot be found")
			return nil
		}
		first, second := left[l], right[r]
		equalities = append(equalities, expression("$1 = $2", first.joined, second.joined))
		if join.Jointype == pg.JoinType_JOIN_RIGHT {
			first, second = second, first
		}
		column := namedColumn{name, expression("COALESCE($1, $2)", first.value, second.value), first.joined}
		if join.Jointype == pg.JoinType_JOIN_FULL {
			column.joined = column.value
		}
		merged, left, right = append(merged, column), slices.Delete(left, l, l+1), slices.Delete(right, r, r+1)
	}
	if len(equalities) > 0 {
		join.Quals, join.UsingClause = conjunction(equalities), nil
	}
	return slices.Concat(merged, left, right)
}

func (n *normalizer) expressions(f *frame, nodes ...*pg.Node) {
	eachNode(list(nodes...), func(node *pg.Node) bool {
		if subquery := node.GetSelectStmt(); subquery != nil {
			n.statement(subquery, f)
			return false
		}
		if column := node.GetColumnRef(); column != nil {
			n.column(node, f)
			return false
		}
		return true
	})
}

func (n *normalizer) column(node *pg.Node, f *frame) {
	fields := node.GetColumnRef().Fields
	parts := names(fields)
	for at := f; at != nil; at = at.outer {
		if unique, found := at.aliases[parts[0]]; found && len(parts) == 2 {
			fields[0] = pg.MakeStrNode(unique)
			return
		}
		matches := slices.DeleteFunc(slices.Clone(at.columns), func(column namedColumn) bool { return len(parts) != 1 || column.name != parts[0] })
		if len(matches) == 1 {
			node.Node = proto.CloneOf(matches[0].value).Node
			return
		}
		if len(matches) > 1 {
			break
		}
	}
	n.fail("a column whose table cannot be told")
}
