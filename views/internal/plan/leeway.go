package plan

import (
	"fmt"
	"regexp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// The ways in which SQL leaves an answer open.
const (
	// Ties is which of the rows that sort alike are taken, or come first.
	Ties = "ties"
	// Order is that of the values within an aggregate or an array.
	Order = "order"
	// Rounding is the error of a sum of floating-point numbers, which depends on their order.
	Rounding = "rounding"
)

// A Variation takes one extreme of what SQL leaves open.
type Variation struct {
	Kind string
	High bool
	// Column is the output, of each SELECT, that breaks its ties first.
	Column int
	// Nudge is for Rounding. It names a function of an aggregate, its least and greatest input, their count, and how far to move it.
	Nudge string
}

var (
	orderedAggregate = regexp.MustCompile(`^(array_agg|string_agg|xmlagg|any_value|jsonb?_(object_)?agg.*)$`)
	roundedAggregate = regexp.MustCompile(`^(sum|avg|stddev.*|var_.*|variance|corr|covar_.*|regr_.*)$`)
	positionalWindow = regexp.MustCompile(`^(row_number|ntile|lag|lead|(first|last|nth)_value)$`)
)

// These are the FRAMEOPTION bits of Postgres's parsenodes.h.
const (
	frameRows = 0x4
	// wholeFrame is ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING.
	wholeFrame = 0x1 | frameRows | 0x10 | 0x20 | 0x100
)

// Rounds reports whether an aggregate's value depends on the order in which it adds up floating-point numbers.
func Rounds(aggregate string) bool { return roundedAggregate.MatchString(aggregate) }

// Merges reports whether the query may show one of several equal values, which can be spelled differently.
func (r *Resolved) Merges(catalog Catalog) bool {
	return len(catalog.Aggregates) > 0 || slices.ContainsFunc(all[*pg.SelectStmt](r.root), func(s *pg.SelectStmt) bool {
		return len(s.GroupClause)+len(s.DistinctClause) > 0 || s.Larg != nil && (!s.All || s.Op != pg.SetOperation_SETOP_UNION)
	})
}

// Vary returns the query with a variation made, or nil if it leaves nothing open in that way.
func (r *Resolved) Vary(catalog Catalog, variation Variation) *Resolved {
	v := varier{Variation: variation, catalog: catalog}
	root := proto.CloneOf(r.root)
	switch v.Kind {
	case Ties:
		// Inner ones come first, so that the copies which the outer ones sort by are the same as their outputs.
		for _, s := range slices.Backward(all[*pg.SelectStmt](root)) {
			v.breakWindowTies(s)
			picks := s.LimitCount != nil && s.LimitOption != pg.LimitOption_LIMIT_OPTION_WITH_TIES || s.LimitOffset != nil
			if picks || len(distinctOn(s)) > 0 {
				v.sortFully(s)
			}
		}
	case Order:
		v.orderAggregates(root)
	case Rounding:
		v.nudgeAggregates(root)
	}
	if !v.varied {
		return nil
	}
	return &Resolved{root: root}
}

// SQL prints the query.
func (r *Resolved) SQL() (string, error) { return deparse(r.root) }

type varier struct {
	Variation
	catalog Catalog
	varied  bool
}

func distinctOn(s *pg.SelectStmt) []*pg.Node {
	return slices.DeleteFunc(slices.Clone(s.DistinctClause), func(node *pg.Node) bool { return node.GetNode() == nil })
}

func asText(value *pg.Node) *pg.Node { return expression(`$1::text COLLATE "C"`, value) }

// sortedBy returns sort keys, starting with the variation's column.
func (v *varier) sortedBy(values []*pg.Node) (keys []*pg.Node) {
	direction := pg.SortByDir_SORTBY_ASC
	if v.High {
		direction = pg.SortByDir_SORTBY_DESC
	}
	v.varied = v.varied || v.Column < len(values)
	for i := range values {
		keys = append(keys, sortKey(values[(v.Column+i)%len(values)], direction))
	}
	return keys
}

func sortKey(value *pg.Node, direction pg.SortByDir) *pg.Node {
	return pg.MakeSortByNode(proto.CloneOf(value), direction, pg.SortByNulls_SORTBY_NULLS_DEFAULT, 0)
}

// sortFully has a statement sort by all its outputs, after what it sorts by already.
func (v *varier) sortFully(s *pg.SelectStmt) {
	values := make([]*pg.Node, widthOf(s))
	for i := range values {
		values[i] = expression(fmt.Sprint(i + 1))
		// Text can be sorted whatever the type, but not every statement may sort by an expression.
		if len(s.TargetList) > 0 && len(s.DistinctClause) == len(distinctOn(s)) && !calls(s.TargetList[i:i+1], v.catalog.SetReturning) {
			values[i] = asText(s.TargetList[i].GetResTarget().Val)
		}
	}
	for _, key := range distinctOn(s) {
		s.SortClause = append(s.SortClause, sortKey(key, pg.SortByDir_SORTBY_ASC))
	}
	s.SortClause = append(s.SortClause, v.sortedBy(values)...)
}

// breakWindowTies orders the windows whose functions tell peers apart, by all else that the statement shows.
func (v *varier) breakWindowTies(s *pg.SelectStmt) {
	windows := windowsOf(s)
	var values []*pg.Node
	for _, value := range valuesOf(s.TargetList) {
		if len(windowsOf(selectOf(value))) == 0 && !calls([]*pg.Node{value}, v.catalog.SetReturning) {
			values = append(values, asText(value))
		}
	}
	for _, call := range windows {
		for _, argument := range call.Args {
			values = append(values, asText(argument))
		}
	}
	for _, call := range windows {
		over, name := spelledOut(call.Over, s), lastName(call.Funcname)
		byRows := over.FrameOptions&frameRows != 0
		switch {
		case !byRows && !positionalWindow.MatchString(name) && !orderedAggregate.MatchString(name):
			continue
		case !byRows && len(over.OrderClause) == 0:
			over.FrameOptions, over.StartOffset, over.EndOffset = wholeFrame, nil, nil
		case !byRows && (over.StartOffset != nil || over.EndOffset != nil):
			// Such a frame allows only one sort key.
			continue
		}
		over.OrderClause, call.Over = append(over.OrderClause, v.sortedBy(values)...), over
	}
}

// spelledOut returns a copy of a window that refers to no named one.
func spelledOut(over *pg.WindowDef, s *pg.SelectStmt) *pg.WindowDef {
	// A window can only build on one before it.
	earlier := s.WindowClause
	named := func(name string) *pg.WindowDef {
		i := slices.IndexFunc(earlier, func(window *pg.Node) bool { return window.GetWindowDef().Name == name })
		if i < 0 {
			return &pg.WindowDef{}
		}
		earlier = earlier[:i]
		return proto.CloneOf(s.WindowClause[i].GetWindowDef())
	}
	if over = proto.CloneOf(over); over.Name != "" {
		over = named(over.Name)
	}
	for over.Name = ""; over.Refname != ""; {
		base := named(over.Refname)
		over.Refname, over.PartitionClause, over.OrderClause = base.Refname, base.PartitionClause, append(over.OrderClause, base.OrderClause...)
	}
	return over
}

func (v *varier) orderAggregates(root *pg.SelectStmt) {
	for _, call := range all[*pg.FuncCall](root) {
		if call.Over == nil && !call.AggDistinct && orderedAggregate.MatchString(lastName(call.Funcname)) {
			var values []*pg.Node
			for _, argument := range call.Args {
				values = append(values, asText(argument))
			}
			call.AggOrder = append(call.AggOrder, v.sortedBy(values)...)
		}
	}
	for _, call := range all[*pg.JsonArrayAgg](root) {
		if call.Constructor.Over == nil {
			call.Constructor.AggOrder = append(call.Constructor.AggOrder, v.sortedBy([]*pg.Node{asText(call.Arg.RawExpr)})...)
		}
	}
	for _, link := range all[*pg.SubLink](root) {
		if s := link.Subselect.GetSelectStmt(); link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK && s.LimitOption != pg.LimitOption_LIMIT_OPTION_WITH_TIES {
			v.sortFully(s)
		}
	}
}

// nudgeAggregates moves each aggregate by another amount, or the moves would cancel in a ratio.
func (v *varier) nudgeAggregates(root *pg.SelectStmt) {
	var seen []*pg.FuncCall
	eachNode(root, func(node *pg.Node) bool {
		call := node.GetFuncCall()
		if call == nil || len(call.Args) == 0 || !Rounds(lastName(call.Funcname)) {
			return true
		}
		number := slices.IndexFunc(seen, func(other *pg.FuncCall) bool { return proto.Equal(call, other) })
		if number < 0 {
			number, seen = len(seen), append(seen, call)
		}
		sibling := func(name string) *pg.Node {
			other := proto.CloneOf(call)
			other.Funcname, other.Args = []*pg.Node{pg.MakeStrNode(name)}, other.Args[:1]
			return &pg.Node{Node: &pg.Node_FuncCall{FuncCall: other}}
		}
		amount := 1 + 0.37*float64(number)
		if !v.High {
			amount = -amount
		}
		node.Node, v.varied = expression(fmt.Sprintf("%s($1, $2, $3, $4, %.2f)", v.Nudge, amount), node, sibling("min"), sibling("max"), sibling("count")).Node, true
		return false
	})
}
