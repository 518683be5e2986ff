package warehouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/schemas"
	"github.com/data-sponge/datasponge/views/internal/plan"
)

// A definition is an enum, a composite or a collation in the private schema.
// It is named after its content, so versions share it and it never changes under a result.
type definition struct {
	name, create string
}

func define(kind, sourceName, body string) definition {
	name := slug(sourceName) + "_" + digest(kind + body)[:16]
	return definition{name, fmt.Sprintf("CREATE %s %s.%s %s", kind, privateSchema, name, body)}
}

func (d definition) qualified() string { return privateSchema + "." + d.name }

func (d definition) exists(ctx context.Context, tx pgx.Tx) (found bool, err error) {
	err = tx.QueryRow(ctx, fixed("definition_find"), d.name).Scan(&found)
	return found, err
}

func (d definition) ensure(ctx context.Context, tx pgx.Tx) error {
	if found, err := d.exists(ctx, tx); found || err != nil {
		return err
	}
	// One lock for all, because two transactions that create the same pair in turn would deadlock.
	if err := lock(ctx, tx, "definitions"); err != nil {
		return err
	}
	if found, err := d.exists(ctx, tx); found || err != nil {
		return err
	}
	return try(ctx, tx, d.create)
}

// A localType is a ledger type as the warehouse holds it.
type localType struct {
	element   string
	array     bool
	collation string
	// oneSpelling is true if equal values always have the same text.
	oneSpelling bool
	needs       []definition
	// caveats say how it falls short of the source's type.
	caveats []string
}

func (t localType) sql() string {
	if t.array {
		return t.element + "[]"
	}
	return t.element
}

func (t localType) declaration() string { return collated(t.sql(), t.collation) }

func (t localType) cast(text string) string {
	return collated("CAST("+text+" AS "+t.sql()+")", t.collation)
}

func collated(sql, collation string) string {
	if collation == "" {
		return sql
	}
	return sql + " COLLATE " + collation
}

var (
	oneSpellingType = regexp.MustCompile(`^(smallint|integer|bigint|boolean|text|uuid|date|bytea|character varying.*|character\(\d+\)|numeric\(.*\)|timestamp.*|time(\(\d\))? without time zone)$`)
	collatableType  = regexp.MustCompile(`^(text|bpchar|character.*)$`)
)

// A typeMaker creates what ledger types need, inside the planning transaction.
type typeMaker struct {
	tx pgx.Tx
	// defaultCollation is the database's, spelled like Type.Collation.
	defaultCollation string
	ignoreCollations bool
	// scratch, if set, keeps what a long transaction defines apart from what views share.
	scratch string
	// made holds, for each definition tried, why it failed, or "".
	made map[string]string
}

func (m *typeMaker) make(ctx context.Context, d *definition) (failure string, err error) {
	create := d.ensure
	if m.scratch != "" {
		if found, err := d.exists(ctx, m.tx); found || err != nil {
			return "", err
		}
		// Under the shared name, every view that needs a new definition would wait until the transaction ends.
		name := "t" + digest(m.scratch+d.name)
		*d = definition{name, strings.Replace(d.create, d.qualified(), privateSchema+"."+name, 1)}
		create = func(ctx context.Context, tx pgx.Tx) error { return try(ctx, tx, d.create) }
	}
	failure, tried := m.made[d.name]
	if tried {
		return failure, nil
	}
	if err := create(ctx, m.tx); isStatementFault(err) && !isMissing(err) {
		failure = serverError(err).Message
	} else if err != nil {
		return "", err
	}
	m.made[d.name] = failure
	return failure, nil
}

func (m *typeMaker) resolve(ctx context.Context, source schemas.Type) (localType, error) {
	local := localType{element: source.SQL, array: source.Array, oneSpelling: oneSpellingType.MatchString(source.SQL)}
	var body string
	switch {
	case len(source.Labels) > 0:
		body = "AS ENUM (" + commas(mapped(source.Labels, literal)) + ")"
	case len(source.Fields) > 0:
		var fields []string
		for i, name := range sqlNames(columnNames(source.Fields)) {
			field, err := m.resolve(ctx, source.Fields[i].Type)
			if err != nil {
				return local, err
			}
			fields = append(fields, quote(name)+" "+field.declaration())
			local.needs = append(local.needs, field.needs...)
			local.caveats = append(local.caveats, field.caveats...)
		}
		body, local.oneSpelling = "AS ("+commas(fields)+")", false
	default:
		if source.Name != "" && source.SQL == "text" {
			local.caveats = append(local.caveats, fmt.Sprintf("its type %s is held as text, so it compares and sorts as text does", source.Name))
		}
		err := m.collate(ctx, &local, source.Collation)
		return local, err
	}
	custom := define("TYPE", source.Name, body)
	failure, err := m.make(ctx, &custom)
	if failure != "" {
		local.caveats = append(local.caveats, fmt.Sprintf("it is held as text, because Postgres cannot declare its type (%s)", failure))
		return local, nil
	}
	local.element, local.needs = custom.qualified(), append(local.needs, custom)
	return local, err
}

func (m *typeMaker) collate(ctx context.Context, local *localType, collation string) error {
	provider, locale, _ := strings.Cut(collation, ":")
	if collation == "" || !collatableType.MatchString(local.element) || sameCollation(collation, m.defaultCollation) {
		return nil
	}
	fallBack := func(why string) {
		local.caveats = append(local.caveats, fmt.Sprintf("it sorts by the warehouse's collation %s in place of %s, because %s", m.defaultCollation, collation, why))
	}
	switch {
	case m.ignoreCollations:
		fallBack("the query compares text of different collations")
	case sameCollation(collation, "libc:C"):
		local.collation = `"C"`
	default:
		custom := define("COLLATION", locale, fmt.Sprintf("(provider = %s, locale = %s)", literal(provider), literal(locale)))
		failure, err := m.make(ctx, &custom)
		if failure != "" {
			fallBack("the warehouse does not have that one")
			return nil
		}
		local.collation, local.needs = custom.qualified(), append(local.needs, custom)
		return err
	}
	return nil
}

var collationSpellings = strings.NewReplacer("utf-8", "utf8", ":posix", ":c")

func sameCollation(a, b string) bool {
	normal := func(collation string) string {
		if collation == "builtin:C" {
			return "libc:c"
		}
		return collationSpellings.Replace(strings.ToLower(collation))
	}
	return normal(a) == normal(b)
}

// A namedType is a source's enum or composite, which a query may cast to.
type namedType struct {
	table        plan.Ref
	schema, name string
	local        localType
}

func nameType(table plan.Ref, spelled string, local localType) namedType {
	named := namedType{table: table, name: strings.ReplaceAll(spelled, `"`, ""), local: local}
	if schema, name, qualified := strings.Cut(named.name, "."); qualified {
		named.schema, named.name = schema, name
	}
	return named
}

// findType returns the warehouse's name for a type that the query spells name, schema.name or source.name,
// among those of the tables.
func findType(types []namedType, spelled []string, tables []plan.Ref) (string, *plan.Refusal) {
	found := ""
	for _, candidate := range types {
		if !slices.Contains(tables, candidate.table) {
			continue
		}
		qualifiers := []string{candidate.table.Source, candidate.schema}
		if candidate.schema == "" {
			qualifiers[1] = "public"
		}
		if candidate.name != spelled[len(spelled)-1] || len(spelled) > 1 && !slices.Contains(qualifiers, spelled[0]) {
			continue
		}
		if found != "" && found != candidate.local.element {
			return "", &plan.Refusal{
				Cause: "the query's tables have different types named " + candidate.name,
				Cure:  "write " + plan.Ref{Source: candidate.table.Source, Table: candidate.name}.String() + ", or compare as text",
			}
		}
		found = candidate.local.element
	}
	return found, nil
}

func columnNames(columns []schemas.Column) []string {
	return mapped(columns, func(c schemas.Column) string { return c.Name })
}
