// Package plan reads a view's SQL with Postgres's own parser.
//
// It refuses what is not one plain SELECT, finds the tables that a query names, and works out
// how a change to one of them changes the result. It never interprets an expression and
// never talks to a server.
package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
)

const (
	// MaxBytes is the length of the longest query.
	MaxBytes = 100_000
	// MaxDepth is how deep a query's expressions, joins and subqueries may nest.
	MaxDepth = 400
	// MaxParts is how many names, values and operators a query may have once Postgres has written it out.
	MaxParts = 1_000_000
)

// A Ref is a table's name as the SQL spells it.
type Ref struct{ Source, Table string }

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func (r Ref) String() string { return Spell(r.Source) + "." + Spell(r.Table) }

// Spell writes a name for a message, in quotes if it would lose its case or characters without them.
func Spell(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return Quote(name)
}

// A Query is one plain SELECT whose tables all name their source.
type Query struct {
	text      string // as the user wrote it, less any semicolons around it
	tokens    []*pg.ScanToken
	root      *pg.SelectStmt
	tables    []*pg.RangeVar // in the order of the text, without references to WITH queries
	canonical string
}

// Parse reads a query. Every error is a *Refusal.
func Parse(sql string) (*Query, error) {
	switch {
	case len(sql) > MaxBytes:
		return nil, &Refusal{Cause: fmt.Sprintf("the SQL is %d bytes long, and the limit is %d", len(sql), MaxBytes), Cure: "shorten it, or import long lists of values as a table"}
	case !utf8.ValidString(sql) || strings.ContainsRune(sql, 0):
		return nil, &Refusal{Cause: "the SQL is not UTF-8 text", Cure: "save it as UTF-8, with no NUL bytes"}
	}
	scanned, err := scanText(sql)
	if err != nil {
		return nil, refuseSyntax(sql, err)
	}
	query := &Query{text: sql, tokens: joinEscapes(slices.DeleteFunc(scanned.Tokens, isComment))}
	if runsTooDeep(query.tokens) {
		return nil, refuseDepth()
	}
	tree, err := parseText(sql)
	if err != nil {
		return nil, refuseSyntax(sql, err)
	}
	if depth(tree) > MaxDepth {
		return nil, refuseDepth()
	}
	if err := query.takeStatement(tree.Stmts); err != nil {
		return nil, err
	}
	if err := query.check(query.root, nil); err != nil {
		return nil, err
	}
	if total, _ := (&layer{uses: cteUses(query.root)}).weighSelect(query.root); total > MaxParts {
		return nil, refuseBulk()
	}
	slices.SortFunc(query.tables, func(a, b *pg.RangeVar) int { return int(a.Location - b.Location) })
	query.canonical = query.spellCanonically()
	return query, nil
}

// Refs returns each table that the query names, once, in the order of the text.
func (q *Query) Refs() []Ref {
	var refs []Ref
	for _, table := range q.tables {
		if ref := q.ref(table); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Canonical is the same for two queries that differ only in spacing, comments and the case of keywords.
func (q *Query) Canonical() string { return q.canonical }

// RefuseTable returns a refusal that points at the first mention of a table.
func (q *Query) RefuseTable(ref Ref, cause, cure string) *Refusal {
	for _, table := range q.tables {
		if q.ref(table) == ref {
			return refuseAt(q.text, int(table.Location), cause, cure)
		}
	}
	return &Refusal{Cause: cause, Cure: cure}
}

// ref undoes the parser's cut at 63 bytes, which "<schema>.<table>" can exceed.
func (q *Query) ref(table *pg.RangeVar) Ref {
	ref := Ref{Source: table.Schemaname, Table: table.Relname}
	token := q.tokens[q.tokenAt(table.Location)+2]
	if spelled := q.text[token.Start:token.End]; strings.HasPrefix(spelled, `"`) {
		ref.Table = strings.ReplaceAll(spelled[1:len(spelled)-1], `""`, `"`)
	}
	return ref
}

func (q *Query) tokenAt(location int32) int {
	i, _ := slices.BinarySearchFunc(q.tokens, location, func(token *pg.ScanToken, at int32) int { return int(token.Start - at) })
	return i
}

func (q *Query) takeStatement(statements []*pg.RawStmt) error {
	if len(statements) == 0 {
		return &Refusal{Cause: "the SQL is empty", Cure: "give one SELECT"}
	}
	start := func(statement *pg.RawStmt) int { return int(q.tokens[q.tokenAt(statement.StmtLocation)].Start) }
	if len(statements) > 1 {
		return refuseAt(q.text, start(statements[1]), "the SQL has more than one statement", "give one SELECT")
	}
	only := statements[0]
	if q.root = only.Stmt.GetSelectStmt(); q.root == nil {
		return refuseAt(q.text, start(only), "the SQL is not a SELECT", "give one SELECT")
	}
	if only.StmtLen > 0 {
		q.text = q.text[:only.StmtLocation+only.StmtLen]
	}
	q.text = strings.ReplaceAll(q.text[:only.StmtLocation], ";", " ") + q.text[only.StmtLocation:]
	return nil
}

// spellCanonically falls back on the text where the deparser would change the meaning,
// since two different queries must never compare equal.
func (q *Query) spellCanonically() string {
	if root, err := parseSelect(q.text); err == nil {
		if sql, err := deparse(root); err == nil {
			return sql
		}
	}
	var words []string
	for _, token := range q.tokens {
		if token.Token == pg.Token_ASCII_59 {
			continue
		}
		word := q.text[token.Start:token.End]
		if token.KeywordKind != pg.KeywordKind_NO_KEYWORD {
			word = strings.ToLower(word)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func isComment(token *pg.ScanToken) bool {
	return token.Token == pg.Token_SQL_COMMENT || token.Token == pg.Token_C_COMMENT
}

// joinEscapes makes one token of U&"a" UESCAPE '!', so that each part of a dotted name is one.
func joinEscapes(tokens []*pg.ScanToken) (joined []*pg.ScanToken) {
	for i := 0; i < len(tokens); i++ {
		joined = append(joined, tokens[i])
		if tokens[i].Token == pg.Token_UIDENT && i+2 < len(tokens) && tokens[i+1].Token == pg.Token_UESCAPE {
			tokens[i].End = tokens[i+2].End
			i += 2
		}
	}
	return joined
}

// runsTooDeep spots a chain such as 1+1+1+... before the parser, which is recursive C, sees it.
func runsTooDeep(tokens []*pg.ScanToken) bool {
	var opened []int
	run, base, links := 0, 0, 0
	for _, token := range tokens {
		switch token.Token {
		case pg.Token_ASCII_40, pg.Token_ASCII_91:
			opened = append(opened, base, run)
			run++
			base = run
		case pg.Token_ASCII_41, pg.Token_ASCII_93:
			if n := len(opened); n > 0 {
				base, run, opened = opened[n-2], opened[n-1], opened[:n-2]
			}
		case pg.Token_ASCII_44, pg.Token_AND, pg.Token_OR, pg.Token_WHEN:
			run = base
		// These nest too, whatever commas and conditions stand between them.
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN:
			run, links = run+1, links+1
		default:
			run++
		}
		if run > 10*MaxDepth || links > 5*MaxDepth {
			return true
		}
	}
	return false
}

func refuseDepth() *Refusal {
	return &Refusal{Cause: fmt.Sprintf("the SQL nests more than %d levels deep", MaxDepth), Cure: "flatten it, for example with IN or concat"}
}

func refuseSyntax(sql string, err error) *Refusal {
	position, isSyntax := syntaxPosition(err)
	if !isSyntax {
		// The only other way to fail is a tree too deep to hand over from C.
		return refuseDepth()
	}
	return refuseAt(sql, byteOffset(sql, position), err.Error(), "write the query in Postgres's SQL")
}
