package plan

import (
	"errors"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

var errUnfaithful = errors.New("an expression that cannot be rewritten without changing its meaning")

// treeVersion is the stamp that the deparser wants on a tree.
var treeVersion = sync.OnceValue(func() int32 {
	tree, _ := parseText("SELECT")
	return tree.GetVersion()
})

// deparse prints a tree that has no locations, and proves the text by parsing it again.
// The deparser is not Postgres's own, and one lost parenthesis would give wrong rows.
func deparse(statement *pg.SelectStmt) (string, error) {
	root := &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: statement}}
	sql, err := deparseTree(&pg.ParseResult{Version: treeVersion(), Stmts: []*pg.RawStmt{{Stmt: root}}})
	if err != nil {
		return "", errUnfaithful
	}
	again, err := parseSelect(sql)
	if err != nil || !proto.Equal(flattenLogic(again), flattenLogic(proto.CloneOf(statement))) {
		return "", errUnfaithful
	}
	return sql, nil
}

// flattenLogic turns a AND (b AND c) into a AND b AND c, and the same for OR.
func flattenLogic(statement *pg.SelectStmt) *pg.SelectStmt {
	for _, logic := range all[*pg.BoolExpr](statement) {
		if logic.Boolop != pg.BoolExprType_NOT_EXPR {
			logic.Args = operands(logic)
		}
	}
	return statement
}

func operands(logic *pg.BoolExpr) []*pg.Node {
	var flat []*pg.Node
	for _, arg := range logic.Args {
		if inner := arg.GetBoolExpr(); inner.GetBoolop() == logic.Boolop {
			flat = append(flat, operands(inner)...)
		} else {
			flat = append(flat, arg)
		}
	}
	return flat
}
