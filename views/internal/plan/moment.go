package plan

import (
	"fmt"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

var clockKeywordTypes = map[pg.SQLValueFunctionOp]string{
	pg.SQLValueFunctionOp_SVFOP_CURRENT_DATE:        "date",
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME:        "timetz",
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME_N:      "timetz",
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP:   "timestamptz",
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP_N: "timestamptz",
	pg.SQLValueFunctionOp_SVFOP_LOCALTIME:           "time",
	pg.SQLValueFunctionOp_SVFOP_LOCALTIME_N:         "time",
	pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP:      "timestamp",
	pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N:    "timestamp",
}

// At returns the query as a transaction that began at a given moment ran it.
// exact is false if it reads the clock in a way that cannot be set back.
func (r *Resolved) At(moment time.Time) (_ *Resolved, exact bool) {
	root, exact := proto.CloneOf(r.root), !r.CastsClockWord()
	as := func(kind string) *pg.Node {
		// Unlike a bare cast, COALESCE may stand in FROM too.
		return expression(fmt.Sprintf("COALESCE('%s'::timestamptz::%s)", moment.UTC().Format(time.RFC3339Nano), kind))
	}
	eachNode(root, func(node *pg.Node) bool {
		call, keyword := node.GetFuncCall(), node.GetSqlvalueFunction()
		switch name := lastName(call.GetFuncname()); {
		case keyword != nil && keyword.Typmod >= 0:
			node.Node = as(fmt.Sprintf("%s(%d)", clockKeywordTypes[keyword.Op], keyword.Typmod)).Node
		case keyword != nil:
			node.Node = as(clockKeywordTypes[keyword.Op]).Node
		case name == "now" || name == "transaction_timestamp" || name == "statement_timestamp":
			node.Node, exact = as("timestamptz").Node, exact && name != "statement_timestamp"
		case call != nil && isAgeToday(call):
			call.Args = []*pg.Node{as("date"), call.Args[0]}
		}
		return true
	})
	return &Resolved{root: root}, exact
}
