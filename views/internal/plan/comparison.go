package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// A comparison sets a value of each row against one that all rows share, such as an average of a table or the clock.
type comparison struct {
	// theirs is the shared value: link, or a cast of it that keeps its order.
	ours, theirs *pg.Node
	link         *pg.SubLink
}

// asComparison returns nil for any other expression.
func (c *compiler) asComparison(node *pg.Node) *comparison {
	test := node.GetAExpr()
	if test.GetKind() != pg.A_Expr_Kind_AEXPR_OP || test.Lexpr == nil || !slices.Contains([]string{"<", "<=", "=", "<>", ">=", ">"}, lastName(test.Name)) {
		return nil
	}
	ours, theirs := test.Lexpr, test.Rexpr
	if hasSubquery(ours) {
		ours, theirs = theirs, ours
	}
	value := theirs
	if cast := theirs.GetTypeCast(); cast != nil && slices.Contains([]string{"numeric", "float8"}, lastName(cast.TypeName.Names)) {
		value = cast.Arg
	}
	link, alone := value.GetSubLink(), selectOf(ours)
	if link.GetSubLinkType() != pg.SubLinkType_EXPR_SUBLINK || len(freeIn(link)) > 0 || !readsTables(link) ||
		hasSubquery(ours) || ours.GetRowExpr() != nil || len(freeIn(ours)) == 0 ||
		c.isGrouped(alone) || len(windowsOf(alone)) > 0 || calls(alone.TargetList, c.catalog.SetReturning) {
		return nil
	}
	return &comparison{ours, theirs, link}
}

// comparedIn returns the row's side of each comparison in a tree, but not of those in its subqueries.
func (c *compiler) comparedIn(root proto.Message) (values []*pg.Node) {
	eachNode(root, func(node *pg.Node) bool {
		if compared := c.asComparison(node); compared != nil {
			values = append(values, compared.ours)
		}
		return node.GetSelectStmt() == nil
	})
	return values
}

// comparison links a comparison of the driver with a single value.
// When that value moves, only the rows between the old and the new one can change their answer.
func (k *linker) comparison(node *pg.Node) (done bool, err error) {
	compared := k.asComparison(node)
	if compared == nil || !refersOnlyTo(compared.ours, visibleName(k.driver)) {
		return false, nil
	}
	ours, theirs, link := compared.ours, compared.theirs, compared.link
	subquery := link.Subselect.GetSelectStmt()
	made, err := k.stageBranch(subquery)
	if err != nil {
		return true, err
	}
	if !made.single {
		return true, k.link(subquery.FromClause[0].GetRangeVar(), nil, false)
	}
	moved := proto.CloneOf(theirs)
	eachNode(moved, func(node *pg.Node) bool {
		if node.GetSubLink() != nil {
			node.Node = columnNamed(position(0)).Node
		}
		return true
	})
	k.keys = append(k.keys, ours)
	k.stage.lookUp(k.driver.Relname, k.indexOn(nil, k.driver, ours)...)
	least, greatest := "(SELECT $2 FROM "+Moved+" ORDER BY 1 LIMIT 1)", "(SELECT $2 FROM "+Moved+" ORDER BY 1 DESC LIMIT 1)"
	for _, condition := range []string{
		"$1 >= " + least + " AND $1 <= " + greatest,
		// The comparison's collation may order the two the other way.
		"$1 >= " + greatest + " AND $1 <= " + least,
		// A value that comes from NULL, or goes to it, changes every answer.
		"(SELECT count(c1) FROM " + Moved + ") = 1",
	} {
		if err := k.touch(made.Name, []*pg.Node{expression(condition, ours, moved)}); err != nil {
			return true, err
		}
	}
	return true, nil
}
