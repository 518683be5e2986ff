package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// mostUses counts the uses of the table that a tree has most often.
func mostUses(root proto.Message) (most int) {
	for _, use := range all[*pg.RangeVar](root) {
		most = max(most, len(usesOf(root, use.Relname)))
	}
	return most
}

func joinsTooOften(s *pg.SelectStmt) bool {
	return slices.ContainsFunc(all[*pg.RangeVar](s), func(use *pg.RangeVar) bool {
		_, err := joinedSets(s, usesOf(s, use.Relname))
		return err != nil
	})
}

// stageSelfJoins moves the first tables of a linear statement into stages, until it has few enough uses of each for a delta.
func (c *compiler) stageSelfJoins(s *pg.SelectStmt) error {
	for len(s.FromClause) > 0 && joinsTooOften(s) {
		part := s.FromClause[0]
		for part.GetJoinExpr() != nil && mostUses(part) > maxSelfJoin {
			if join := part.GetJoinExpr(); mostUses(join.Rarg) > mostUses(join.Larg) {
				part = join.Rarg
			} else {
				part = join.Larg
			}
		}
		if uses := mostUses(part); uses < 2 || uses > maxSelfJoin {
			return nil
		}
		var own, rest []*pg.Node
		for _, condition := range conjuncts(s.WhereClause) {
			if refersOnlyTo(condition, definedIn(part)...) {
				own = append(own, condition)
			} else {
				rest = append(rest, condition)
			}
		}
		s.WhereClause = conjunction(rest)
		if err := c.extract(s, part, own); err != nil {
			return err
		}
		if len(c.stages[len(c.stages)-1].Delta.Scanned) > 0 {
			// That stage would hold every pair of their rows.
			return &Obstacle{Construct: "many uses of one table, of which the first have no equality between them", Rewrite: "list each table after one that it is joined to"}
		}
	}
	return nil
}
