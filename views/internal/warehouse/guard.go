package warehouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/data-sponge/datasponge/views/internal/plan"
)

// Postgres stores a view's query as a tree in which every name has been resolved to an oid, so
// the functions behind operators, casts and aggregates are all there. Names in that tree have
// their spaces escaped, and so cannot pass for one of its fields.
var (
	functionField = regexp.MustCompile(`:(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)`)
	operatorField = regexp.MustCompile(`:(?:opno|sortop|opnos) (\d+|\(o [\d ]+\))`)
	typeField     = regexp.MustCompile(`:\w*type(?:s|id|Id)? (\d+|\(o [\d ]+\))`)
	relationField = regexp.MustCompile(`:relid (\d+)`)
	collateField  = regexp.MustCompile(`:coll(?:Oid|ation) (\d+)`)
	keywordField  = regexp.MustCompile(`\{SQLVALUEFUNCTION :op (\d+)`)
	// An operator on text has no input collation only if its operands' collations conflict.
	uncollatedField = regexp.MustCompile(`:opfuncid (\d+) :opresulttype 16 :opretset false :opcollid 0 :inputcollid 0 `)
	number          = regexp.MustCompile(`\d+`)
)

// lastClockKeyword is LOCALTIMESTAMP(n). The keywords after it are CURRENT_USER and the like.
const lastClockKeyword = 8

var (
	// harmlessStable functions depend only on their arguments and on settings that we pin.
	// Listing these, and not the harmful ones, keeps a newer Postgres's additions out.
	harmlessStable = regexp.MustCompile(`^(` +
		`date.*|time.*|interval_pl_timestamptz|extract|age|overlaps|in_range|generate_series|make_timestamptz|` +
		`to_(char|date|number|timestamp|jsonb?|tsvector|tsquery)|(plain|phrase|websearch_)to_tsquery|ts_(headline|match_t[tq])|` +
		`jsonb?_.*|(array|row)_to_json|array_to_string|concat(_ws)?|format|textanycat|anytextcat|quote_(literal|nullable)|` +
		`enum_(first|last|range)|convert(_from|_to)?|length|money|numeric|xml|xml_is_well_formed)$`)
	harmlessVolatile = []string{"random", "random_normal", "gen_random_uuid", "uuidv4", "uuidv7", "clock_timestamp", "timeofday", "array_shuffle", "array_sample"}
	// serverImmutable functions are marked immutable, but look at the server or at storage.
	serverImmutable = regexp.MustCompile(`^(pg_.*|satisfies_hash_partition|acl.*|makeaclitem)$`)
	pureServerNames = []string{"pg_size_pretty", "pg_size_bytes"}
	clockFunctions  = []string{"now", "transaction_timestamp", "statement_timestamp"}
	// These look up today's date, or today's offset from UTC.
	clockSignatures = []string{
		"age(timestamp with time zone)", "age(timestamp without time zone)", "timetz(time without time zone)",
		"timezone(text, time with time zone)", "timezone(time with time zone)",
	}
)

type function struct {
	Name, Signature string
	BuiltIn         bool
	Volatility      string
	Aggregate       bool
	ReturnsSet      bool
}

// facts are what a query's stored tree says about it.
type facts struct {
	readsClock               bool
	mixesCollations          bool
	roundsFloats             bool
	aggregates, setReturning []string
}

// A guard checks that a query reads nothing but its tables.
type guard struct {
	query *plan.Query
	// schemas may hold the query's tables and types. Our enums, composites and collations are allowed too.
	schemas       []string
	allowVolatile bool
}

func (g guard) check(ctx context.Context, tx pgx.Tx, view string) (facts, error) {
	var found facts
	var tree string
	if err := tx.QueryRow(ctx, "SELECT ev_action::text FROM pg_rewrite WHERE ev_class = $1::text::regclass", view).Scan(&tree); err != nil {
		return found, err
	}
	for _, keyword := range numbersIn(tree, keywordField) {
		if keyword > lastClockKeyword {
			return found, &plan.Refusal{Cause: "CURRENT_USER, CURRENT_SCHEMA and their kin read the warehouse, not the ledger", Cure: "write the value in their place"}
		}
		found.readsClock = true
	}
	functions, err := selectAll[function](ctx, tx, fixed("function_list"), numbersIn(tree, functionField), numbersIn(tree, operatorField))
	if err != nil {
		return found, err
	}
	for _, f := range functions {
		clock := slices.Contains(clockFunctions, f.Name) || slices.Contains(clockSignatures, f.Signature)
		if cause, cure := g.judge(f); cause != "" && (!clock || !f.BuiltIn) {
			return found, g.query.RefuseFunction(f.Name, cause, cure)
		}
		found.readsClock = found.readsClock || clock
		if f.Aggregate {
			found.aggregates = append(found.aggregates, f.Name)
			found.roundsFloats = found.roundsFloats || plan.Rounds(f.Name) && (strings.HasSuffix(f.Signature, "(real)") || strings.HasSuffix(f.Signature, "double precision)"))
		}
		if f.ReturnsSet {
			found.setReturning = append(found.setReturning, f.Name)
		}
	}
	foreign, err := selectColumn[string](ctx, tx, fixed("foreign_list"),
		numbersIn(tree, typeField), numbersIn(tree, relationField), g.schemas, numbersIn(tree, collateField))
	if err != nil {
		return found, err
	}
	if len(foreign) > 0 {
		return found, &plan.Refusal{Cause: foreign[0] + " reads the warehouse, not the ledger", Cure: "leave it out"}
	}
	err = tx.QueryRow(ctx, fixed("function_compares_text"), numbersIn(tree, uncollatedField)).Scan(&found.mixesCollations)
	return found, err
}

// judge returns why a function is refused, or "".
func (g guard) judge(f function) (cause, cure string) {
	name := "function " + f.Signature
	switch {
	case !f.BuiltIn:
		return name + " is not built into Postgres, so it could read anything", "use built-in functions"
	case f.Volatility == "v" && slices.Contains(harmlessVolatile, f.Name):
		if g.allowVolatile {
			return "", ""
		}
		return name + " is volatile: it gives another answer each time", "compute the value from the row, or use now() for the time"
	case f.Volatility == "v":
		return name + " is volatile, and reads or changes the server", "leave it out"
	case f.Volatility == "s" && (!harmlessStable.MatchString(f.Name) || f.Signature == "age(xid)"),
		serverImmutable.MatchString(f.Name) && !slices.Contains(pureServerNames, f.Name):
		return name + " reads the warehouse, not the ledger", "leave it out"
	}
	return "", ""
}

func numbersIn(tree string, field *regexp.Regexp) []uint32 {
	numbers := []uint32{}
	for _, match := range field.FindAllStringSubmatch(tree, -1) {
		for _, digits := range number.FindAllString(match[1], -1) {
			if value, err := strconv.ParseUint(digits, 10, 32); err == nil {
				numbers = append(numbers, uint32(value))
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// refuseQuery turns Postgres's rejection of a user's query into a refusal. Other errors pass through.
func refuseQuery(err error, query *plan.Rewritten, columns []string, tidy *strings.Replacer) error {
	if !isStatementFault(err) && !hasCode(err, insufficientPrivilege) {
		return err
	}
	rejection := serverError(err)
	position, cure := int(rejection.Position), "correct the query"
	if rejection.Hint != "" {
		cure = strings.ToLower(rejection.Hint[:1]) + strings.TrimSuffix(rejection.Hint[1:], ".")
	}
	if name := query.ColumnAt(position); rejection.Code == undefinedColumn && name != "" && len(columns) > 0 && !slices.Contains(columns, name) {
		cure = fmt.Sprintf("did you mean %s?", plan.Spell(plan.Nearest(name, columns)))
	}
	return query.Refuse(position, tidy.Replace(rejection.Message), tidy.Replace(cure))
}
