package warehouse

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

const shop = `
CREATE TABLE customers (id integer PRIMARY KEY, region text, notes json);
CREATE TABLE orders (id integer PRIMARY KEY, customer integer, cents integer, placed timestamptz, note text);
INSERT INTO customers VALUES (1, 'north'), (2, 'south');
INSERT INTO orders VALUES (1, 1, 500, '2024-01-01 23:30+00'), (2, 1, 200, NULL), (3, 2, 50, NULL)`

const regions = "SELECT region, count(*), sum(cents) FROM src.orders o JOIN src.customers c ON c.id = o.customer GROUP BY region"

func requireRefusal(t *testing.T, err error, want string) {
	t.Helper()
	var refusal *plan.Refusal
	require.ErrorAs(t, err, &refusal, want)
	require.ErrorContains(t, err, want)
	require.NotEmpty(t, refusal.Cure)
}

func (l *lab) planOf(sql string, tables map[plan.Ref]schemas.Table) *Plan {
	l.t.Helper()
	p, err := l.w.Plan(l.t.Context(), Spec{Name: "planned", Version: 1, SQL: sql}, tables)
	require.NoError(l.t, err, sql)
	return p
}

func TestPlanRefuses(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.exec(`CREATE FUNCTION public.peek(integer, integer) RETURNS integer IMMUTABLE RETURN 1;
		CREATE OPERATOR public.## (FUNCTION = public.peek, LEFTARG = integer, RIGHTARG = integer);
		CREATE AGGREGATE public.total(integer) (SFUNC = public.peek, STYPE = integer);
		CREATE FUNCTION public.to_day(integer) RETURNS date RETURN current_date;
		CREATE CAST (integer AS date) WITH FUNCTION public.to_day;
		CREATE COLLATION public.homemade FROM "C";
		CREATE DOMAIN public.checked AS integer CHECK (random() < 2)`)
	before := l.rows("SELECT relname FROM pg_class UNION ALL SELECT nspname FROM pg_namespace")
	for sql, want := range map[string]string{
		"SELECT id,\n  cnts FROM src.orders":                        `column "cnts" does not exist (line 2, column 3); did you mean cents?`,
		"SELECT o.custmer FROM src.orders o":                        "did you mean customer?",
		"TABLE src.order_lines":                                     "the ledger has no table src.order_lines (line 1, column 7)",
		"TABLE pg_catalog.pg_authid":                                "the ledger has no table",
		"SELECT cents + note FROM src.orders":                       "operator does not exist: integer + text (line 1, column 14)",
		"SELECT * FROM src.orders, src.customers":                   `two columns named "id"`,
		"SELECT FROM src.orders":                                    "no columns",
		"SELECT o FROM src.orders o":                                "holds whole rows",
		"SELECT (id, cents) FROM src.orders":                        "to_jsonb",
		"SELECT xmin::text FROM src.orders":                         "system column",
		"SELECT id FROM src.orders ORDER BY random()":               "function random() is volatile: it gives another answer each time (line 1, column 36)",
		"SELECT nextval('src.orders')":                              "permission denied",
		"SELECT pg_sleep(0)::text":                                  "volatile",
		"SELECT query_to_xml('TABLE pg_authid', true, true, '')":    "volatile",
		"SELECT table_to_xml('pg_class', true, true, '')":           "reads the warehouse",
		"SELECT current_setting('port')":                            "reads the warehouse",
		"SELECT * FROM pg_get_keywords()":                           "reads the warehouse",
		"SELECT version()":                                          "reads the warehouse",
		"SELECT current_user":                                       "CURRENT_USER",
		"SELECT id::regrole::text FROM src.orders":                  "type regrole reads the warehouse",
		"SELECT '{pg_class}'::regclass[]::text":                     "type regclass[]",
		"SELECT r::text FROM json_to_record('{}') AS x (r regtype)": "type regtype",
		"SELECT public.peek(id, id) FROM src.orders":                "not built into Postgres",
		"SELECT id OPERATOR(public.##) 1 FROM src.orders":           "function peek(integer, integer)",
		"SELECT public.total(id) FROM src.orders":                   "function total(integer)",
		"SELECT public.total(id) OVER () FROM src.orders":           "function total(integer)",
		"SELECT id::date FROM src.orders":                           "function to_day(integer)",
		"SELECT note COLLATE public.homemade FROM src.orders":       "collation public.homemade",
		"SELECT id::public.checked FROM src.orders":                 "type public.checked",
		"SELECT id FROM src.orders WHERE placed > 'yesterday'":      "use now() or current_date",
	} {
		_, err := l.w.Plan(t.Context(), Spec{Name: "bad", Version: 1, SQL: sql}, l.tables())
		requireRefusal(t, err, want)
	}
	_, err := l.w.Plan(t.Context(), Spec{Name: "bad", Version: 1, SQL: "SELECT (id > 1 AND cents > 1)::boolean AND count(*) > 1 FROM src.orders GROUP BY id > 1 AND cents > 1"}, l.tables())
	requireRefusal(t, err, "move the expression into a subquery")
	for want, spec := range map[string]Spec{
		"did you mean region?":  {Name: "bad", Indexes: [][]string{{"regin"}}},
		"cannot index notes":    {Name: "bad", Indexes: [][]string{{"id"}, {"notes"}}},
		`no role "nobody"`:      {Name: "bad", Grants: []string{"PUBLIC", "nobody"}},
		`no time zone "Narnia"`: {Name: "bad", TimeZone: "Narnia"},
		"ends like a version's": {Name: "bad_v2"},
	} {
		spec.SQL = "TABLE src.customers"
		_, err := l.w.Plan(t.Context(), spec, l.tables())
		requireRefusal(t, err, want)
	}
	l.planOf(regions, l.tables())
	require.Equal(t, before, l.rows("SELECT relname FROM pg_class UNION ALL SELECT nspname FROM pg_namespace"))
}

func TestPlanExplainsFull(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	for sql, want := range map[string]string{
		"SELECT o.id FROM src.orders o LEFT JOIN src.customers c ON c.id < o.id": "no equality",
		"SELECT count(DISTINCT cents) FROM src.orders":                           "no GROUP BY",
		"SELECT sum(cents::float8) FROM src.orders":                              "no GROUP BY",
		"SELECT id FROM src.orders OFFSET 1":                                     "OFFSET without LIMIT",
		"SELECT rank() OVER (ORDER BY cents) FROM src.orders":                    "PARTITION BY",
		"SELECT id FROM src.orders WHERE now() - placed < '1 day'":               "the clock",
		"SELECT age(placed) FROM src.orders":                                     "the clock",
		"SELECT localtime":                                                       "the clock",
		"SELECT 'now'::text::date":                                               "the clock",
	} {
		p := l.planOf(sql, l.tables())
		require.Equal(t, Full, p.Strategy, sql)
		require.Contains(t, p.Reason, want)
		require.NotEmpty(t, p.Rewrite, sql)
		require.Equal(t, want == "the clock", p.ReadsClock, sql)
	}
	p := l.planOf("SELECT age(placed, placed), to_char(placed, 'YYYY'), concat(note, 'now'), to_tsvector('english', note) FROM src.orders", l.tables())
	require.Equal(t, Delta, p.Strategy, p.Reason)
}

// altered returns the lab's tables with one of them changed.
func (l *lab) altered(name string, change func(*schemas.Table)) map[plan.Ref]schemas.Table {
	tables, ref := l.tables(), plan.Ref{Source: "src", Table: name}
	table := tables[ref]
	table.Columns = slices.Clone(table.Columns)
	change(&table)
	tables[ref] = table
	return tables
}

func TestFingerprint(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	retype := func(column string) func(*schemas.Table) {
		return func(table *schemas.Table) { table.Columns[table.Index(column)].Type = schemas.Type{SQL: "bigint"} }
	}
	add := func(table *schemas.Table) {
		table.Columns = slices.Insert(table.Columns, 0, schemas.Column{Name: "size", Type: schemas.Type{SQL: "text", Name: "size", Labels: []string{"s"}}})
	}
	const exists = "SELECT region FROM src.customers c WHERE EXISTS (SELECT * FROM src.orders WHERE customer = c.id)"
	for _, c := range []struct {
		sql     string
		change  func(*schemas.Table)
		differs bool
	}{
		{regions, add, false},
		{regions, retype("note"), false},
		{regions, func(table *schemas.Table) { table.Columns = table.Columns[:3] }, false},
		{exists, add, false},
		{regions, retype("cents"), true},
		{regions, retype("id"), true},
		{regions, func(table *schemas.Table) { table.Key = []string{"id", "customer"} }, true},
		{"TABLE src.orders", add, true},
		{"SELECT to_jsonb(o) FROM src.orders o", add, true},
	} {
		require.Equal(t, c.differs, l.planOf(c.sql, l.tables()).Fingerprint != l.planOf(c.sql, l.altered("orders", c.change)).Fingerprint, c.sql)
	}
	p := l.planOf(regions, l.tables())
	require.Equal(t, [][]string{{"id", "customer", "cents"}, {"id", "region"}}, mapped(p.Inputs, func(in Input) []string { return in.Columns }))
	require.Equal(t, []Column{{Name: "region", Type: "text"}, {Name: "count", Type: "bigint"}, {Name: "sum", Type: "bigint"}}, p.Columns)
}

func TestTwoNamesForOneTable(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	l.ledger["public.orders"] = l.ledger["orders"]
	v := l.view("pairs", `SELECT orders.cents, "public.orders".id FROM src.orders JOIN src."public.orders" USING (customer)`)
	require.Len(t, v.plan.Inputs, 1)
	v.sync()
	l.change("DELETE FROM orders WHERE id = 2")
	require.Equal(t, Result{Changes: 1, Strategy: Delta}, v.sync())
	require.Equal(t, []string{"(50,3)", "(500,1)"}, v.shown())
}

func TestPlanWarns(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	note := func(typ schemas.Type) map[plan.Ref]schemas.Table {
		return l.altered("orders", func(table *schemas.Table) { table.Columns[table.Index("note")].Type = typ })
	}
	for want, typ := range map[string]schemas.Type{
		"src.orders.note: its type citext is held as text": {SQL: "text", Name: "citext"},
		"in place of libc:xx_XX":                           {SQL: "text", Collation: "libc:xx_XX"},
		"Postgres cannot declare its type":                 {SQL: "text", Labels: []string{digest("a") + digest("b")}},
	} {
		warnings := l.planOf("SELECT note FROM src.orders", note(typ)).Warnings
		require.Len(t, warnings, 1)
		require.Contains(t, warnings[0], want)
		require.Empty(t, l.planOf(regions, note(typ)).Warnings)
	}
	require.Contains(t, l.planOf("SELECT cents FROM src.orders o JOIN src.customers c ON o.customer < c.id", l.tables()).Warnings[0], "without an equality")
}

func TestJoinAcrossCollations(t *testing.T) {
	t.Parallel()
	l := newLab(t, `CREATE TABLE a (name text COLLATE "de-x-icu"); CREATE TABLE b (name text COLLATE "sv-x-icu");
		INSERT INTO a VALUES ('ä'), ('z'); INSERT INTO b VALUES ('ä')`)
	for name, sql := range map[string]string{
		"joined": "SELECT a.name FROM src.a JOIN src.b ON a.name = b.name",
		"merged": "SELECT name FROM src.a INTERSECT SELECT name FROM src.b",
	} {
		v := l.view(name, sql)
		require.Contains(t, v.plan.Warnings[0], "different collations")
		require.Empty(t, v.sync().Failure)
		require.Equal(t, []string{"(ä)"}, v.shown())
	}
}

func TestTimeZone(t *testing.T) {
	t.Parallel()
	l := newLab(t, shop)
	v := l.start(Spec{Name: "days", Version: 1, SQL: "SELECT placed::date AS day, placed FROM src.orders WHERE id = 1", TimeZone: "Asia/Tokyo"})
	v.sync()
	require.Equal(t, []string{`(2024-01-02,"2024-01-01 23:30:00+00")`}, v.shown())
	l.change("UPDATE orders SET placed = placed + '1 day'")
	require.Equal(t, Result{Changes: 1, Strategy: Delta}, v.sync())
	require.Equal(t, []string{`(2024-01-03,"2024-01-02 23:30:00+00")`}, v.shown())
}
