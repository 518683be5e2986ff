package plan

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// check refuses what a plain SELECT may not hold, and collects the tables.
// ctes are the names of the WITH queries in scope.
func (q *Query) check(message proto.Message, ctes []string) error {
	var with *pg.WithClause
	switch node := message.(type) {
	case *pg.SelectStmt:
		if err := q.checkClauses(node); err != nil {
			return err
		}
		with = node.WithClause
		var err error
		if ctes, err = q.checkWith(with, ctes); err != nil {
			return err
		}
	case *pg.RangeVar:
		return q.checkTable(node, ctes)
	case *pg.ParamRef:
		return q.refuse(node.Location, "the SQL has a parameter", "write the value in its place")
	case *pg.RangeTableSample:
		return q.refuse(node.Location, "TABLESAMPLE picks rows by where they are stored", "filter on a column instead, such as id % 100 = 0")
	case *pg.ColumnRef:
		// xmin and its kin are also ordinary names in other databases, so only the table can tell.
		if name := lastName(node.Fields); name == "ctid" || name == "tableoid" {
			return q.refuse(node.Location, name+" is a system column, which the ledger does not carry", "use the table's key")
		}
	}
	var err error
	eachChild(message, func(child proto.Message) {
		if err == nil && child != proto.Message(with) {
			err = q.check(child, ctes)
		}
	})
	return err
}

func (q *Query) checkClauses(statement *pg.SelectStmt) error {
	if statement.IntoClause != nil {
		return q.refuse(statement.IntoClause.Rel.GetLocation(), "SELECT INTO creates a table", "leave out INTO")
	}
	if len(statement.LockingClause) == 0 {
		return nil
	}
	location := int32(-1)
	locks := []pg.Token{pg.Token_UPDATE, pg.Token_SHARE, pg.Token_NO, pg.Token_KEY}
	for i, token := range q.tokens[1:] {
		if q.tokens[i].Token == pg.Token_FOR && slices.Contains(locks, token.Token) {
			location = q.tokens[i].Start
		}
	}
	return q.refuse(location, "FOR UPDATE and FOR SHARE lock rows", "leave the clause out")
}

// checkWith returns the names in scope after the clause.
func (q *Query) checkWith(with *pg.WithClause, outer []string) ([]string, error) {
	scope := slices.Clone(outer)
	for _, node := range with.GetCtes() {
		scope = append(scope, node.GetCommonTableExpr().Ctename)
	}
	for i, node := range with.GetCtes() {
		cte := node.GetCommonTableExpr()
		if cte.Ctequery.GetSelectStmt() == nil {
			return nil, q.refuse(cte.Location, fmt.Sprintf("WITH query %s changes data", Spell(cte.Ctename)), "use only SELECT")
		}
		visible := scope
		if !with.Recursive {
			visible = scope[:len(outer)+i]
		}
		if err := q.check(cte, visible); err != nil {
			return nil, err
		}
	}
	return scope, nil
}

func (q *Query) checkTable(table *pg.RangeVar, ctes []string) error {
	switch {
	case table.Catalogname != "":
		ref := Ref{Source: table.Catalogname, Table: table.Schemaname + "." + table.Relname}
		return q.refuse(table.Location, "a table's name has two parts, not three", "write "+ref.String())
	case table.Schemaname != "":
		q.tables = append(q.tables, table)
	case !slices.Contains(ctes, table.Relname):
		name := Spell(table.Relname)
		return q.refuse(table.Location, fmt.Sprintf("table %s does not say where it is from", name),
			fmt.Sprintf("write <source>.%s for a source's table, or views.%s for a view", name, name))
	}
	return nil
}

func (q *Query) refuse(location int32, cause, cure string) *Refusal {
	return refuseAt(q.text, int(location), cause, cure)
}
