package plan

import (
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

const maxTerms = 128

// deriveTerms multiplies out the query with (old + added - removed) in place of each use of a table,
// and leaves out the one product that has only old rows. For a self-join that is
//
//	added×old + old×added + added×added - removed×old - added×removed + removed×removed ...
//
// A term's sign is fixed, so no column has to carry it through subqueries, USING or whole-row values.
func deriveTerms(root *pg.SelectStmt, table string) ([]Term, error) {
	var terms []Term
	uses := usesOf(root, table)
	sets, err := joinedSets(root, uses)
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		for removals := range 1 << len(set) {
			term, err := buildTerm(root, table, set, removals)
			if err != nil {
				return nil, err
			}
			terms = append(terms, term)
		}
	}
	return terms, nil
}

func usesOf(root proto.Message, table string) []*pg.RangeVar {
	return slices.DeleteFunc(all[*pg.RangeVar](root), func(use *pg.RangeVar) bool { return use.Relname != table })
}

// joinedSets returns each set of uses, by index, that can meet in one row.
// Uses in different branches of a UNION ALL cannot.
func joinedSets(root *pg.SelectStmt, uses []*pg.RangeVar) ([][]int, error) {
	apart := map[[2]*pg.RangeVar]bool{}
	for _, union := range unions(root) {
		for _, left := range all[*pg.RangeVar](union.Larg) {
			for _, right := range all[*pg.RangeVar](union.Rarg) {
				apart[[2]*pg.RangeVar{left, right}] = true
			}
		}
	}
	sets, terms := [][]int{nil}, 0
	for i, use := range uses {
		for _, set := range sets {
			if slices.ContainsFunc(set, func(j int) bool { return apart[[2]*pg.RangeVar{uses[j], use}] }) {
				continue
			}
			if len(set) == maxSelfJoin {
				return nil, fmt.Errorf("a table that is in one join more than %d times", maxSelfJoin)
			}
			if terms += 2 << len(set); terms > maxTerms {
				return nil, errors.New("too many uses of one table")
			}
			sets = append(sets, append(slices.Clone(set), i))
		}
	}
	return sets[1:], nil
}

func unions(root *pg.SelectStmt) []*pg.SelectStmt {
	return slices.DeleteFunc(all[*pg.SelectStmt](root), func(statement *pg.SelectStmt) bool { return statement.Larg == nil })
}

// buildTerm reads changed rows for the uses in set: removed ones where removals has that bit, else added ones.
func buildTerm(original *pg.SelectStmt, table string, set []int, removals int) (Term, error) {
	root := proto.CloneOf(original)
	uses := usesOf(root, table)
	sign := 1
	for bit, i := range set {
		use := uses[i]
		if use.Alias == nil {
			use.Alias = &pg.Alias{Aliasname: use.Relname}
		}
		use.Schemaname, use.Relname = "", Added
		if removals&(1<<bit) != 0 {
			use.Relname, sign = Removed, -sign
		}
	}
	for _, union := range unions(root) {
		switch {
		case readsChange(union.Larg):
			silence(union.Rarg)
		case readsChange(union.Rarg):
			silence(union.Larg)
		}
	}
	sql, err := deparse(root)
	return Term{SQL: sql, Sign: sign, Changed: len(set)}, err
}

func readsChange(branch *pg.SelectStmt) bool {
	return slices.ContainsFunc(all[*pg.RangeVar](branch), func(use *pg.RangeVar) bool { return use.Schemaname == "" })
}

// silence empties a branch. Removing it instead could change the types and names of the union's columns.
func silence(branch *pg.SelectStmt) {
	switch {
	case branch.Larg != nil:
		silence(branch.Larg)
		silence(branch.Rarg)
	case len(branch.ValuesLists) > 0:
		branch.LimitCount, branch.LimitOption = pg.MakeAConstIntNode(0, 0), pg.LimitOption_LIMIT_OPTION_COUNT
	default:
		branch.WhereClause = &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Val: &pg.A_Const_Boolval{Boolval: &pg.Boolean{}}}}}
	}
}
