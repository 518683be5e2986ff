package warehouse

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator makes random queries whose answer does not depend on the order of rows.
// Every query has the columns i and j, which are integers, and s, which is text.
type generator struct {
	*rand.Rand
	aliases int
	// clock adds uses of tick.
	clock bool
}

// tick is a small integer, or NULL, that is new in each transaction.
const tick = "nullif(extract(microseconds FROM now())::integer % 6 - 1, 4)"

// A visible is a FROM item, as the expressions that give its integers and its text.
type visible struct {
	integers []string
	text     string
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *generator) sometimes(percent int, text func() string) string {
	if g.IntN(100) < percent {
		return text()
	}
	return ""
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprintf("r%d", g.aliases)
}

func (g *generator) column(items []visible) string {
	return g.pick(items[g.IntN(len(items))].integers...)
}

func (g *generator) integer(items []visible) string {
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("coalesce(%s, %s)", g.column(items), g.pick("0", g.column(items)))
	case 1:
		return fmt.Sprintf("(%s + %s) %% 4", g.column(items), g.column(items))
	}
	return g.column(items)
}

func (g *generator) text(items []visible) string { return items[g.IntN(len(items))].text }

func (g *generator) item(depth int) (string, visible) {
	alias := g.alias()
	if depth > 0 && g.IntN(4) == 0 {
		return fmt.Sprintf("(%s) %s", g.query(depth-1), alias), visible{[]string{alias + ".i", alias + ".j"}, alias + ".s"}
	}
	return "src." + g.pick("a", "b", "bag") + " " + alias, visible{[]string{alias + ".id", alias + ".g", alias + ".g", alias + ".x"}, alias + ".t"}
}

func (g *generator) from(depth, most int) (string, []visible) {
	sql, first := g.item(depth)
	items := []visible{first}
	for range g.IntN(most) {
		right, next := g.item(depth)
		added := []visible{next}
		switch g.IntN(12) {
		case 0:
			alias := g.alias()
			sql += fmt.Sprintf(" %s LATERAL (SELECT %s AS i, %s AS s FROM %s WHERE %s = %s ORDER BY 1, 2 LIMIT 2) %s ON true",
				g.pick("JOIN", "LEFT JOIN"), g.integer(added), next.text, right, g.column(added), g.integer(items), alias)
			items = append(items, visible{[]string{alias + ".i"}, alias + ".s"})
			continue
		case 1:
			inner, other := g.item(0)
			right = fmt.Sprintf("(%s %s %s ON %s = %s)", right, g.joinKind(), inner, g.column(added), g.column([]visible{other}))
			added = append(added, other)
		}
		sql += fmt.Sprintf(" %s %s ON %s = %s", g.joinKind(), right, g.integer(items), g.integer(added))
		items = append(items, added...)
		sql += g.sometimes(25, func() string { return " AND " + g.plainCondition(items) })
	}
	return sql, items
}

func (g *generator) joinKind() string {
	return g.pick("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
}

func (g *generator) comparison() string { return g.pick("=", "<>", "<", "<=", ">", ">=") }

func (g *generator) plainCondition(items []visible) string {
	if g.clock && g.IntN(4) > 0 {
		return fmt.Sprintf(g.pick("%s %s %s", "%s %s %s", "%[3]s %[2]s %[1]s", "%[1]s %[2]s %[3]s + 1", "%[1]s - %[3]s %[2]s 1"), g.integer(items), g.comparison(), tick)
	}
	switch g.IntN(4) {
	case 0:
		return g.column(items) + g.pick(" IS NULL", " IS NOT NULL", " IS NOT NULL")
	case 1:
		return g.text(items) + g.pick(" <> ''", " IS DISTINCT FROM 'a'")
	}
	return fmt.Sprintf("%s %s %s", g.integer(items), g.comparison(), g.pick("1", "2", g.integer(items)))
}

// subquery returns a SELECT of one integer column, tied to the outer items if there are any.
func (g *generator) subquery(depth int, outer []visible, aggregated bool) string {
	from, items := g.from(depth-1, 2)
	value, conditions := g.integer(items), []string{"true"}
	if aggregated {
		value = g.aggregate(items)
	}
	if outer != nil {
		conditions = []string{g.column(items) + " = " + g.integer(outer)}
	}
	if g.IntN(3) == 0 {
		conditions = append(conditions, g.condition(depth-1, append(items, outer...)))
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", value, from, strings.Join(conditions, " AND "))
}

func (g *generator) condition(depth int, items []visible) string {
	if depth <= 0 || g.IntN(2) == 0 {
		return g.plainCondition(items)
	}
	outer := items
	if g.IntN(2) == 0 {
		outer = nil
	}
	switch g.IntN(8) {
	case 0, 1:
		return g.pick("", "NOT ") + "EXISTS " + g.subquery(depth, items, false)
	case 2, 3:
		return g.integer(items) + g.pick(" IN ", " NOT IN ") + g.subquery(depth, outer, false)
	case 4, 5:
		return fmt.Sprintf("%s %s %s", g.integer(items), g.comparison(), g.subquery(depth, outer, true))
	case 6:
		return fmt.Sprintf("%s %s %s %s", g.integer(items), g.comparison(), g.pick("ANY", "ALL"), g.subquery(depth, items, false))
	}
	return fmt.Sprintf("(%s(%s) %s %s)", g.pick("", "NOT "), g.condition(depth, items), g.pick("AND", "OR"), g.condition(depth-1, items))
}

func (g *generator) aggregate(items []visible) string {
	call := g.pick("count(%s)", "sum(%s)", "avg(%s)", "min(%s)", "max(%s)", "max(%s)", "count(DISTINCT %s)", "percentile_disc(0.5) WITHIN GROUP (ORDER BY %s)")
	return "(" + fmt.Sprintf(call, g.integer(items)) + g.sometimes(10, func() string { return " FILTER (WHERE " + g.plainCondition(items) + ")" }) + ")::integer"
}

func (g *generator) window(partition string, items []visible) string {
	call := g.pick("rank()", "dense_rank()", "count(*)", "sum("+g.column(items)+")", "min("+g.column(items)+")")
	return fmt.Sprintf("(%s OVER (PARTITION BY %s ORDER BY %s%s))::integer", call, partition, g.column(items), g.pick("", " DESC"))
}

func (g *generator) query(depth int) string {
	switch roll := g.IntN(100); {
	case roll < 12 && depth > 0:
		return fmt.Sprintf("(%s) %s%s (%s)", g.query(depth-1), g.pick("UNION", "UNION", "INTERSECT", "EXCEPT"), g.pick("", " ALL"), g.query(depth-1))
	case roll < 17 && depth > 0:
		name := g.alias()
		return fmt.Sprintf("WITH %[1]s AS (%[2]s) SELECT one.i, two.j, two.s FROM %[1]s one %[3]s %[1]s two USING (%[4]s)", name, g.query(depth-1), g.joinKind(), g.pick("i", "j", "s"))
	}
	from, items := g.from(depth, 3)
	filtered := 50
	if g.clock {
		filtered = 80
	}
	body := " FROM " + from + g.sometimes(filtered, func() string { return " WHERE " + g.condition(depth, items) })
	distinct, i, j, s, tail := "", g.integer(items), g.integer(items), g.text(items), ""
	switch roll := g.IntN(100); {
	case roll < 30:
		j, s = g.aggregate(items), fmt.Sprintf(g.pick("min(%s)", "string_agg(%[1]s, '-' ORDER BY %[1]s)", "count(%s)::text", "count(%s)::text"), s)
		keys := i
		if other := g.integer(items); g.IntN(4) == 0 {
			keys = fmt.Sprintf(g.pick("ROLLUP (%s, %s)", "CUBE (%s, %s)", "GROUPING SETS ((%s), (%s), ())", "%s, ROLLUP (%s)", "DISTINCT ROLLUP ((%s, %s)), ROLLUP (%[2]s)"), i, other)
			j = g.pick("count(*)::integer", "sum("+g.integer(items)+")::integer", j)
			s = g.pick(s, "count(*)::text", fmt.Sprintf("GROUPING(%s, %s) || '/' || coalesce(%[2]s, 9)", i, other))
		}
		body += " GROUP BY " + keys + g.sometimes(30, func() string {
			return fmt.Sprintf(" HAVING count(*) %s %s", g.comparison(), g.pick("1", "2", g.subquery(1, nil, true)))
		})
		if roll < 4 {
			j = fmt.Sprintf("(rank() OVER (PARTITION BY count(*) ORDER BY %s))::integer", j)
		}
	case roll < 34:
		i, j, s = "count(*)::integer", "sum("+j+")::integer", "count("+s+")::text"
	case roll < 46:
		j = g.window(g.pick(i, s), items)
	case roll < 54:
		distinct = "DISTINCT "
	case roll < 60:
		distinct, tail = "DISTINCT ON ("+i+") ", " ORDER BY 1, 2 DESC, 3"
	case roll < 70 && depth > 0:
		j = g.subquery(depth, items, true)
	}
	if g.IntN(10) == 0 {
		tail = cmp.Or(tail, " ORDER BY 2 DESC, 1 NULLS FIRST, 3") + g.pick(" LIMIT 1", " LIMIT 3", " LIMIT 3 OFFSET 2")
	}
	return fmt.Sprintf("SELECT %s%s AS i, %s AS j, (%s)::text AS s%s%s", distinct, i, j, s, body, tail)
}
